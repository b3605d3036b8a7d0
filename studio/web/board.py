"""The canvas's content: a graph's IR with what runs have shown laid over it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from graph_ir import END, START, UNKNOWN, Catalog, Edge, Graph, Node
from studio.playground.protocol import Score
from studio.playground.runs import Run, Visit
from studio.web.view import Focus, join_path
from studio.workspace.editing import end_name

_ORIGINS = ("declared", "inferred", "unknown")


@dataclass(frozen=True, slots=True)
class Badge:
    name: str
    score: Score | None
    earlier: bool
    """Whether the evaluator has been edited since it gave this score."""


@dataclass(frozen=True, slots=True)
class Card:
    id: str
    path: str
    kind: str
    """A node's kind, or `start`, `end`, `unknown`, `missing`, `unread`, or `seen` in a run."""
    node: Node | None
    status: str
    visits: int
    selected: bool
    unsaved: bool
    badges: tuple[Badge, ...]
    board: Board | None


@dataclass(frozen=True, slots=True)
class Link:
    """Every edge from one node to another, drawn as one line."""

    source: str
    target: str
    target_card: str
    style: str
    """`direct`, `conditional`, `inferred`, `unknown`, `seen` or `proposed`."""
    label: str
    taken: bool
    selected: bool


@dataclass(frozen=True, slots=True)
class Board:
    scope: str
    cards: tuple[Card, ...]
    links: tuple[Link, ...]

    @property
    def styles(self) -> set[str]:
        inner = (card.board.styles for card in self.cards if card.board)
        return {link.style for link in self.links}.union(*inner)


@dataclass(frozen=True, slots=True)
class Overlay:
    catalog: Catalog
    scores: Mapping[tuple[str, str], Score]
    is_earlier: Callable[[Score], bool]
    run: Run | None
    run_is_current: bool
    """Whether `run` was of the code as it is now."""
    routes: frozenset[tuple[str, str]]
    opened: frozenset[str]
    drafted: frozenset[tuple[str, str]]
    focus: Focus | None


def every_node(graph: Graph, scope: str = "") -> Iterator[tuple[str, Node]]:
    """Each node, those of subgraphs too, with the path of the subgraph that it is in."""
    for node in graph.nodes:
        yield scope, node
        if node.subgraph:
            yield from every_node(node.subgraph, join_path(scope, node.id))


def score_places(graph: Graph, catalog: Catalog) -> Iterator[tuple[str, str]]:
    """The node path and the score name of each attached evaluator."""
    for scope, node in every_node(graph):
        for ref in node.wiring.evaluators:
            yield join_path(scope, node.id), catalog.score_name(ref)


def draw(graph: Graph, overlay: Overlay, scope: str = "") -> Board:
    nodes = {node.id: node for node in graph.nodes}
    pairs: dict[tuple[str, str], list[Edge]] = {}
    for edge in graph.edges:
        pairs.setdefault((edge.source, edge.target), []).append(edge)
    kinds: dict[str, str] = {START: "start", **{id: node.kind for id, node in nodes.items()}}
    absent = "unread" if graph.partial else "missing"
    kinds |= {name: absent for pair in pairs for name in pair if name not in kinds}
    kinds.pop(UNKNOWN, None)
    kinds[END] = "end"
    links = [_link(pair, edges, overlay, scope) for pair, edges in pairs.items()]
    for pair in _unstated_routes(graph, overlay, scope):
        if pair not in pairs and (graph.partial or kinds.keys() >= set(pair)):
            kinds |= {name: "seen" for name in pair if kinds.get(name, absent) == absent}
            links.append(_link(pair, [], overlay, scope))
    focus = overlay.focus
    if focus and (focus.kind, focus.scope) == ("connect", scope):
        proposal = (focus.node, focus.target)
        if proposal not in pairs and kinds.keys() >= set(proposal):
            links.append(Link(*proposal, focus.target, "proposed", "", taken=False, selected=True))
    kinds |= {link.target_card: "unknown" for link in links if link.target == UNKNOWN}
    cards = [_card(id, kind, nodes.get(id), overlay, scope) for id, kind in kinds.items()]
    return Board(scope, tuple(cards), tuple(links))


def _unstated_routes(graph: Graph, overlay: Overlay, scope: str) -> list[tuple[str, str]]:
    """An older run's route counts only where the source leaves it open: it may be gone by now."""
    open_ended = {edge.source for edge in graph.edges if edge.origin != "declared"}
    current = overlay.run.routes if overlay.run and overlay.run_is_current else frozenset()
    known = {node.id for node in graph.nodes}
    prefix = join_path(scope, "")
    routes = []
    for route in sorted(overlay.routes):
        source, target = (name.removeprefix(prefix) for name in route)
        inside = route[0].startswith(prefix) and ("/" not in source or source in known)
        is_open = graph.partial or source in open_ended
        if inside and (is_open or (route in current and target != END)):
            routes.append((source, target))
    return routes


def _link(pair: tuple[str, str], edges: Sequence[Edge], overlay: Overlay, scope: str) -> Link:
    source, target = pair
    style: str = min((edge.origin for edge in edges), key=_ORIGINS.index, default="seen")
    if style == "declared":
        is_sure = any(edge.kind == "direct" and not edge.uncertain for edge in edges)
        style = "direct" if is_sure else "conditional"
    focus, run = overlay.focus, overlay.run
    return Link(
        source,
        target,
        f"{UNKNOWN}:{source}" if target == UNKNOWN else target,
        style,
        ", ".join(dict.fromkeys(filter(None, map(_label, edges)))),
        taken=bool(run and (join_path(scope, source), join_path(scope, target)) in run.routes),
        selected=bool(
            focus
            and focus.kind in ("edge", "disconnect")
            and (focus.scope, focus.node, focus.target) == (scope, source, target)
        ),
    )


def _label(edge: Edge) -> str:
    label = "" if edge.label == edge.target else end_name(edge.label)
    return label or ("Send" if edge.kind == "send" else "")


def _card(id: str, kind: str, node: Node | None, overlay: Overlay, scope: str) -> Card:
    path = join_path(scope, id)
    visits = [visit for visit in overlay.run.visits if visit.node == path] if overlay.run else []
    refs = node.wiring.evaluators if node else ()
    names = [overlay.catalog.score_name(ref) for ref in refs]
    scores = [overlay.scores.get((path, name)) for name in names]
    focus = overlay.focus
    subgraph = node.subgraph if node and path in overlay.opened else None
    return Card(
        id,
        path,
        kind,
        node,
        _status(visits, overlay) if node or kind == "seen" else "",
        len(visits),
        selected=bool(focus and focus.kind in ("node", "delete") and focus.path == path),
        unsaved=(scope, id) in overlay.drafted,
        badges=tuple(
            Badge(name, score, earlier=bool(score and overlay.is_earlier(score)))
            for name, score in zip(names, scores, strict=True)
        ),
        board=draw(subgraph, overlay, path) if subgraph else None,
    )


def _status(visits: Sequence[Visit], overlay: Overlay) -> str:
    if visits:
        return "running" if any(v.status == "running" for v in visits) else visits[-1].status
    finished = overlay.run and overlay.run.status == "completed" and overlay.run_is_current
    return "unreached" if finished else ""
