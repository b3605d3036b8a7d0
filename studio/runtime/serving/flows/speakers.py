"""The nodes whose tokens reach the caller: a router's or a planner's are not the answer."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from langgraph.constants import END
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel

from studio.runtime.langchain_run import node_path


class Speakers:
    def __init__(
        self, graph: Pregel[Any, Any, Any, Any], stream_from: Sequence[str] | None
    ) -> None:
        if stream_from is None:
            inner = [
                (f"{node_path(name)}/", each) for name, each in graph.get_subgraphs(recurse=True)
            ]
            self._silent = {
                scope + name
                for scope, flow in [("", graph), *inner]
                for name in getattr(flow, "nodes", ())
                if not _may_be_last(flow, name)
            }
        else:
            names = [stream_from] if isinstance(stream_from, str) else list(stream_from)
            if unknown := ", ".join(repr(name) for name in names if name not in graph.nodes):
                raise ValueError(f"stream_from names {unknown}: no node of the flow.")
            self._silent = set(graph.nodes) - set(names)
        self._nodes = set(graph.nodes)

    def include(self, namespace: str) -> bool:
        steps = node_path(namespace).split("/")
        paths = accumulate(steps, lambda outer, inner: f"{outer}/{inner}")
        return steps[0] in self._nodes and self._silent.isdisjoint(paths)


def _may_be_last(graph: object, name: str) -> bool:
    if not isinstance(graph, CompiledStateGraph) or name not in graph.builder.nodes:
        return True
    builder = graph.builder
    if any(end != END for end in _plain_targets(graph, name)):
        return False
    choices = [
        list(branch.ends.values()) if branch.ends else [END]
        for branch in builder.branches.get(name, {}).values()
    ]
    return all(END in ends for ends in [*choices, list(builder.nodes[name].ends or [END])])


def _plain_targets(graph: CompiledStateGraph[Any, Any, Any, Any], name: str) -> Iterator[str]:
    yield from (end for start, end in graph.builder.edges if start == name)
    yield from (end for starts, end in graph.builder.waiting_edges if name in starts)
