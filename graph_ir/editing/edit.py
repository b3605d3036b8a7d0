"""What every edit shares: reading the flow as it is, and proving the result before returning it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from graph_ir.editing.style import Style, style_of
from graph_ir.editing.text import Change, apply
from graph_ir.editing.unused import without_unused
from graph_ir.errors import EditRefused, SourceError, refusal
from graph_ir.model import Graph, Location, Patch
from graph_ir.parsing import Source, parse
from graph_ir.reading.drawing import Drawing, Placed
from graph_ir.reading.flows import redraw
from graph_ir.sources import Sources

Rewrite = Callable[[Graph], Graph]


def unchanged(graph: Graph) -> Graph:
    return graph


class Edit:
    """An edit of one graph, which may be a subgraph of the flow that it was read with."""

    def __init__(self, sources: Sources, graph: Graph) -> None:
        if graph.provenance is None:
            message = "This flow wasn't read from a builder, so it can't be edited here."
            raise refusal("unsafe_edit", message, graph.location)
        self.sources = sources
        self._provenance = replace(graph.provenance, inside=())
        self._inside = graph.provenance.inside
        root = redraw(sources, self._provenance)
        drawing = _descend(root, self._inside)
        if root is None or drawing is None or _shape(drawing.graph) != _shape(graph):
            message = "The code has changed since this flow was read. Reload it and try again."
            raise refusal("stale_graph", message, graph.location)
        self._root = root
        self.drawing = drawing
        self.machine = drawing.blueprint.builder.recorder.machine

    @property
    def graph(self) -> Graph:
        return self.drawing.graph

    def go_to(self, path: str) -> Placed:
        """Find a node by `outer/inner`, and make the graph that holds it the one being edited."""
        while path not in self.drawing.placed:
            for name, placed in self.drawing.placed.items():
                if placed.inner and path.startswith(f"{name}/"):
                    self.drawing, self._inside = placed.inner, (*self._inside, name)
                    path = path.removeprefix(f"{name}/")
                    break
            else:
                raise self.no_such_node(path)
        return self.drawing.placed[path]

    def with_every_branch(self) -> Drawing:
        """The graph with the wiring that its flags and arguments skip, if that is readable."""
        try:
            found = _descend(
                redraw(self.sources, self._provenance, every_branch=True), self._inside
            )
        except SourceError:
            found = None
        return found if found and found.graph.location == self.graph.location else self.drawing

    def require_flow(self) -> None:
        if self.graph.is_server:
            message = (
                f"An {self.graph.kind} is one step from request to answer, with no nodes or edges "
                "to change. Edit its code instead."
            )
            raise refusal("unsafe_edit", message, self.graph.location)

    def no_such_node(self, name: str) -> EditRefused:
        message = f"The flow has no node {name!r}. Choose one of its nodes."
        return refusal("no_such_node", message, self.graph.location)

    def style(self, source: Source) -> Style:
        return style_of(self.sources, source)

    def patch(
        self,
        source: Source,
        changes: Iterable[Change],
        at: Location,
        *,
        intended: Rewrite = unchanged,
        observed: Rewrite = unchanged,
        dropped: Iterable[str] = (),
    ) -> Patch:
        """Apply the changes, and refuse unless the flow then reads as `intended` makes it.

        `observed` takes out of the new reading what the edit can't foretell. The imports of the
        `dropped` names are removed if nothing else uses them.
        """
        text = apply(source.text, changes)
        try:
            if names := set(dropped):
                text = without_unused(parse(source.path, text), names, self.style(source))
            parse(source.path, text)
            after = redraw(self.sources.with_text(source.path, text), self._provenance)
        except SourceError:
            after = None
        inner = _descend(after, self._inside)
        if after and inner:
            wanted = _rewritten(self._root, self.drawing, intended)
            if _shape(_rewritten(after, inner, observed)) == _shape(wanted):
                return Patch(source.path, source.text, text)
        raise not_as_intended(at)


def not_as_intended(at: Location) -> EditRefused:
    message = (
        "Written here, this change would not give exactly the flow that you asked for, so nothing "
        "was changed. Make it in the code."
    )
    return refusal("unsafe_edit", message, at)


def _descend(drawing: Drawing | None, names: tuple[str, ...]) -> Drawing | None:
    for name in names:
        drawing = drawing.placed[name].inner if drawing and name in drawing.placed else None
    return drawing


def _rewritten(drawing: Drawing, target: Drawing, rewrite: Rewrite) -> Graph:
    """One subgraph may be several nodes, and a change to its code then shows in each."""
    graph, edited = drawing.graph, target.graph
    if graph is edited or (graph.location == edited.location and _shape(graph) == _shape(edited)):
        return rewrite(graph)
    nodes = tuple(
        replace(placed.node, subgraph=_rewritten(placed.inner, target, rewrite))
        if placed.inner
        else placed.node
        for placed in drawing.placed.values()
    )
    return replace(drawing.graph, nodes=nodes)


def _shape(graph: Graph) -> Hashable:
    """All that a graph says, apart from where its code stands."""
    nodes = frozenset(
        (
            (node.id, node.kind, node.action, node.uncertain, node.own_timeout_seconds),
            (node.wiring, node.background, node.sample_rate, node.harness),
            (frozenset(node.unknown), frozenset(node.undefined)),
            _shape(node.subgraph) if node.subgraph else None,
        )
        for node in graph.nodes
    )
    edges = frozenset(
        (e.source, e.target, e.kind, e.origin, e.label, e.uncertain) for e in graph.edges
    )
    return nodes, edges, graph.state_fields
