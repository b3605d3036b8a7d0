"""One of a project's flows, with where it was read from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from graph_ir import Catalog, Diagnostic, Graph, Node
from studio.workspace.discovery import Home


@dataclass(frozen=True, slots=True)
class Flow:
    graph: Graph
    catalog: Catalog
    home: Home
    roots: tuple[str, ...]
    files: frozenset[str]
    """The files that the graph and the catalog were read from."""
    unreadable: frozenset[str] = frozenset()
    """Those of the files that don't parse. What comes from them is unknown."""
    diagnostics: tuple[Diagnostic, ...] = ()
    stale: Diagnostic | None = None
    """The error in one of those files, when this is the last good reading of them."""

    @property
    def name(self) -> str:
        return self.graph.name

    @property
    def essential_files(self) -> set[str]:
        return {self.graph.location.file, self.catalog.file}


def join_path(scope: str, node: str) -> str:
    return f"{scope}/{node}" if scope else node


def every_node(graph: Graph, scope: str = "") -> Iterator[tuple[str, Node]]:
    """Each node, those of subgraphs too, with the path of the subgraph that it is in."""
    for node in graph.nodes:
        yield scope, node
        if node.subgraph:
            yield from every_node(node.subgraph, join_path(scope, node.id))


def told_apart(flows: list[Flow]) -> list[Flow]:
    """The flows of one project, each with a name and with problems that are its own."""
    return [_without_false_alarms(flow, flows) for flow in _with_distinct_names(flows)]


def _without_false_alarms(flow: Flow, flows: list[Flow]) -> Flow:
    """A subgraph that is also a flow of its own is judged by its own policy file."""
    others = {other.graph.location.file for other in flows} - {flow.graph.location.file}
    kept = (
        d for d in flow.diagnostics if d.code != "evaluator_not_editable" or d.file not in others
    )
    return replace(flow, diagnostics=tuple(kept))


def _with_distinct_names(flows: list[Flow]) -> list[Flow]:
    counts = Counter(flow.name for flow in flows)

    def qualified(flow: Flow) -> Flow:
        file = flow.graph.entry.file if flow.graph.entry else flow.graph.location.file
        return replace(flow, graph=replace(flow.graph, name=f"{file}:{flow.name}"))

    return [qualified(flow) if counts[flow.name] > 1 else flow for flow in flows]
