"""One of a project's flows, with where it was read from."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from graph_ir import Catalog, Diagnostic, Graph, Node
from studio.workspace.discovery import Home
from studio.workspace.orchestration.facts import Workflow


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
    workflow: Workflow | None = None
    """Of an orchestrator, unless its `run_turn` is known to be a plain function."""

    @property
    def name(self) -> str:
        return self.graph.name

    @property
    def essential_files(self) -> set[str]:
        return {self.graph.location.file, self.catalog.file}

    def serves(self, other: "Flow") -> bool:
        """Whether this is a server whose agent is that flow."""
        inner = self.graph.nodes[0].subgraph if self.graph.is_server else None
        return inner is not None and inner.location == other.graph.location


def join_path(scope: str, node: str) -> str:
    return f"{scope}/{node}" if scope else node


def every_node(graph: Graph, scope: str = "") -> Iterator[tuple[str, Node]]:
    """Each node, those of subgraphs too, with the path of the subgraph that it is in."""
    for node in graph.nodes:
        yield scope, node
        if node.subgraph:
            yield from every_node(node.subgraph, join_path(scope, node.id))


def told_apart(flows: list[Flow]) -> list[Flow]:
    """The flows of one project, then its servers, each with a name and problems of its own.

    Scores are kept under a flow's name, so a server never makes a flow change it.
    """
    own = _with_distinct_names([flow for flow in flows if not flow.graph.is_server], ())
    servers = [flow for flow in flows if flow.graph.is_server]
    # A setting or a manifest may name the very function that makes a server.
    own = [flow for flow in own if flow.graph.nodes or not _shares_entry(flow, servers)]
    named = [*own, *_with_distinct_names(servers, [flow.name for flow in own])]
    return [_without_false_alarms(flow, own) for flow in named]


def _shares_entry(flow: Flow, others: list[Flow]) -> bool:
    return any(other.graph.entry and other.graph.entry == flow.graph.entry for other in others)


def _without_false_alarms(flow: Flow, flows: list[Flow]) -> Flow:
    """A subgraph that is also a flow of its own is judged by its own policy file."""
    others = {other.graph.location.file for other in flows} - {flow.graph.location.file}
    kept = (
        d for d in flow.diagnostics if d.code != "evaluator_not_editable" or d.file not in others
    )
    return replace(flow, diagnostics=tuple(kept))


def _with_distinct_names(flows: list[Flow], taken: Iterable[str]) -> list[Flow]:
    counts = Counter([*taken, *(flow.name for flow in flows)])

    def qualified(flow: Flow) -> Flow:
        file = flow.graph.entry.file if flow.graph.entry else flow.graph.location.file
        return replace(flow, graph=replace(flow.graph, name=f"{file}:{flow.name}"))

    return [qualified(flow) if counts[flow.name] > 1 else flow for flow in flows]
