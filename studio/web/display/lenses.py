"""The links that the code editor shows above a line: to nodes, evaluators and their scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from graph_ir import CatalogEntry, Location
from studio.workspace.flow import Flow, every_node, join_path


@dataclass(frozen=True, slots=True)
class NodeLink:
    flow: str
    scope: str
    id: str
    is_server: bool = False

    @property
    def path(self) -> str:
        return join_path(self.scope, self.id)


@dataclass(slots=True)
class Lens:
    nodes: dict[NodeLink, None] = field(default_factory=dict)
    """The nodes that the line defines or adds or, for an evaluator, that it scores."""
    functions: dict[Location, None] = field(default_factory=dict)
    evaluators: dict[CatalogEntry, None] = field(default_factory=dict)
    """Those nodes' functions, where the line adds them, and their evaluators."""
    defines: CatalogEntry | None = None


def lenses_of(
    path: str, flows: Sequence[Flow], evaluators: Sequence[CatalogEntry]
) -> dict[int, Lens]:
    """By line of the saved file. `evaluators` are those that the file defines."""
    lenses: defaultdict[int, Lens] = defaultdict(Lens)
    for entry in evaluators:
        lenses[entry.location.line].defines = entry
    for flow in flows:
        # The nodes of a flow that it serves have their links already.
        repeats = any(map(flow.serves, flows))
        for scope, node in every_node(flow.graph):
            if scope and repeats:
                break
            link = NodeLink(flow.name, scope, node.id, flow.graph.is_server and not scope)
            attached = list(filter(None, map(flow.catalog.get, node.uses)))
            for at in (node.location, node.definition):
                if at and at.file == path:
                    lens = lenses[at.line]
                    lens.nodes[link] = None
                    lens.evaluators |= dict.fromkeys(attached)
                    if node.definition and node.definition != at:
                        lens.functions[node.definition] = None
            for entry in attached:
                if entry.location.file == path:
                    lenses[entry.location.line].nodes[link] = None
    return dict(lenses)
