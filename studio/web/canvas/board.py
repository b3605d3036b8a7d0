"""The canvas's content: a graph's IR with what runs have shown laid over it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from graph_ir import END, START, UNKNOWN, Catalog, Edge, Graph, Node
from studio.playground.records.footprints import Reach, Route, Trail
from studio.web.canvas.attempts import Attempts, RunAttempts
from studio.web.canvas.badges import Badge
from studio.web.view import Focus
from studio.workspace.flow import every_node, join_path
from studio.workspace.orchestration.facts import Workflow
from studio.workspace.writing.editing import end_name

Part = str | Route
"""A node's path, or an edge's two."""

_ORIGINS = ("declared", "inferred", "unknown")


@dataclass(frozen=True, slots=True)
class Card:
    id: str
    path: str
    kind: str
    """A node's kind, or `start`, `end`, `unknown`, `missing`, `unread`, or `seen` in a run."""
    node: Node | None
    status: str
    visits: int
    visit: int | None
    """The one whose status and scores are shown, if one was chosen."""
    dimmed: bool
    new: bool
    """Whether it is known to have been added since the runs that are shown."""
    unsaved: bool
    badges: tuple[Badge, ...]
    board: Board | None
    fixed: bool = False
    """Whether it is part of a server's drawing, which has no shape to edit."""
    workflow: Workflow | None = None
    judges: bool = False
    """Whether it is an agent that gives verification decisions."""
    attempts: Attempts | None = None
    """A harness's, if the run that is shown reached it."""


@dataclass(frozen=True, slots=True)
class Link:
    """Every edge from one node to another, drawn as one line."""

    source: str
    target: str
    target_card: str
    style: str
    """`direct`, `conditional`, `inferred`, `unknown`, `seen` or `proposed`."""
    label: str
    taken: bool = False
    dimmed: bool = False
    removable: Edge | None = None
    """The edge that a key may delete, if the line stands for just one."""


@dataclass(frozen=True, slots=True)
class Board:
    scope: str
    cards: tuple[Card, ...]
    links: tuple[Link, ...]

    @property
    def marks(self) -> set[str]:
        """What a legend may have to explain."""
        marks = {link.style for link in self.links}
        if any(link.taken for link in self.links):
            marks.add("taken")
        if any(part.dimmed for parts in (self.cards, self.links) for part in parts):
            marks.add("dimmed")
        return marks.union(*(card.board.marks for card in self.cards if card.board))


@dataclass(frozen=True)
class Footing:
    """Where runs went, in the terms of a drawing."""

    reach: Reach

    def has_card(self, path: str) -> bool:
        return path in self._cards

    def has_link(self, route: Route, style: str) -> bool:
        # A direct edge to the end leaves no record when its node also leads elsewhere.
        always = style == "unknown" or (style == "direct" and route[1].endswith(END))
        return route in self.reach.routes or (always and route[0] in self._sources)

    @cached_property
    def _sources(self) -> set[str]:
        return {source for source, _ in self.reach.routes}

    @cached_property
    def _cards(self) -> frozenset[str]:
        ends = (target for _, target in self.reach.routes if target.endswith(END))
        return self.reach.nodes.union(self._sources, ends)


@dataclass(frozen=True, slots=True)
class Overlay:
    badge: Callable[[str, str], Badge]
    """Given a node's path and an evaluator's reference."""
    run: Trail | None
    """The chosen run, else the latest."""
    run_is_chosen: bool
    run_is_current: bool
    """Whether `run` was of the code as it is now."""
    visit: tuple[str, int] | None
    path: Footing
    """Of `run`."""
    lit: Footing | None
    """What isn't dimmed: the chosen run's path, else the recent runs', and `None` before any."""
    added: frozenset[Part] | None
    """What the flow has gained since those runs, if that is known."""
    recent_runs: int
    routes: frozenset[Route]
    opened: frozenset[str]
    drafted: frozenset[tuple[str, str]]
    focus: Focus | None
    attempts: RunAttempts
    """Of `run`."""

    def is_new(self, part: Part) -> bool:
        return part in (self.added or ())

    def dims(self, part: Part, *, reached: bool) -> bool:
        """No recent run could have reached what is new, so only a chosen run dims that."""
        return bool(self.lit) and not reached and (self.run_is_chosen or not self.is_new(part))


def score_names(catalog: Catalog) -> dict[str, str]:
    """By reference, where they are known."""
    return {entry.ref: entry.name for entry in catalog.evaluators if entry.name}


def score_places(graph: Graph, catalog: Catalog) -> Iterator[tuple[str, str]]:
    """The node path and the score name of each attached evaluator."""
    names = score_names(catalog)
    for scope, node in every_node(graph):
        for ref in node.wiring.evaluators:
            yield join_path(scope, node.id), names.get(ref, ref)


def every_part(graph: Graph, scope: str = "") -> Iterator[tuple[Part, str]]:
    """Each node, end and edge, those of subgraphs too, with the file that states it."""
    for end in (START, END):
        yield join_path(scope, end), graph.location.file
    for edge in graph.edges:
        yield (join_path(scope, edge.source), join_path(scope, edge.target)), edge.location.file
    for node in graph.nodes:
        yield join_path(scope, node.id), node.location.file
        if node.subgraph:
            yield from every_part(node.subgraph, join_path(scope, node.id))


def search_index(
    graph: Graph, names: Mapping[str, str], within: tuple[str, ...] = ()
) -> Iterator[dict[str, object]]:
    """Each node, its evaluators' references and `names`, and the subgraphs around it."""
    for node in graph.nodes:
        path, refs = join_path(within[-1] if within else "", node.id), node.uses
        evaluators = dict.fromkeys([*refs, *(names.get(ref, ref) for ref in refs)])
        yield {"path": path, "name": node.id, "evaluators": list(evaluators), "within": within}
        if node.subgraph:
            yield from search_index(node.subgraph, names, (*within, path))


def draw(
    graph: Graph, overlay: Overlay, scope: str = "", workflow: Workflow | None = None
) -> Board:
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
            links.append(Link(*proposal, focus.target, "proposed", ""))
    kinds |= {link.target_card: "unknown" for link in links if link.target == UNKNOWN}
    cards = [_card(id, kind, nodes.get(id), overlay, scope) for id, kind in kinds.items()]
    if graph.is_server:
        judges = graph.adapter is not None
        cards = [replace(card, fixed=True, workflow=workflow, judges=judges) for card in cards]
        links = [replace(link, removable=None) for link in links]
    return Board(scope, tuple(cards), tuple(links))


def _unstated_routes(graph: Graph, overlay: Overlay, scope: str) -> list[tuple[str, str]]:
    """An older run's route counts only where the source leaves it open: it may be gone by now."""
    open_ended = {edge.source for edge in graph.edges if edge.origin != "declared"}
    current = overlay.path.reach.routes if overlay.run_is_current else frozenset()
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
    route = (join_path(scope, source), join_path(scope, target))
    reached = bool(overlay.lit and overlay.lit.has_link(route, style))
    return Link(
        source,
        target,
        f"{UNKNOWN}:{source}" if target == UNKNOWN else target,
        style,
        ", ".join(dict.fromkeys(filter(None, map(_label, edges)))),
        taken=target != UNKNOWN and overlay.path.has_link(route, style),
        dimmed=overlay.dims(route, reached=reached),
        removable=edges[0] if [edge.origin for edge in edges] == ["declared"] else None,
    )


def _label(edge: Edge) -> str:
    label = "" if edge.label == edge.target else end_name(edge.label)
    return label or ("Send" if edge.kind == "send" else "")


def _card(id: str, kind: str, node: Node | None, overlay: Overlay, scope: str) -> Card:
    path = join_path(scope, id)
    visits = overlay.run.visits.get(path, {}) if overlay.run else {}
    chosen = overlay.visit
    visit = chosen[1] if chosen and chosen[0] == path and chosen[1] in visits else None
    # The `?` that an unknown edge leads to stands or falls with the edge's source.
    owner = join_path(scope, id.removeprefix(f"{UNKNOWN}:"))
    reached = bool(overlay.lit and overlay.lit.has_card(owner))
    subgraph = node.subgraph if node and path in overlay.opened else None
    # A harness keeps its generator's steps out of the run, so none is known to be unreached.
    inside = replace(overlay, lit=None) if subgraph and node and node.harness else overlay
    return Card(
        id,
        path,
        kind,
        node,
        _status(list(visits.values())) if visit is None else visits[visit],
        len(visits),
        visit,
        dimmed=overlay.dims(owner, reached=reached),
        new=not reached and overlay.is_new(path),
        unsaved=(scope, id) in overlay.drafted,
        badges=tuple(overlay.badge(path, ref) for ref in (node.wiring.evaluators if node else ())),
        board=draw(subgraph, inside, path) if subgraph else None,
        attempts=overlay.attempts.at(path, visits, visit) if node and node.harness else None,
    )


def _status(visits: Sequence[str]) -> str:
    return "running" if "running" in visits else visits[-1] if visits else ""
