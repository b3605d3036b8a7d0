"""From what a builder was told to the nodes and edges of the IR."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from graph_ir.errors import SourceError, error, info, warning
from graph_ir.harness import Harness
from graph_ir.model import UNKNOWN, Diagnostic, Edge, Graph, Location, Node, Origin, Provenance
from graph_ir.parsing import too_complex
from graph_ir.reading.actions import GENERATOR, Action, unwrap
from graph_ir.reading.builder import Blueprint
from graph_ir.reading.evaluation import Evaluation, read_evaluation
from graph_ir.reading.harness import read_harness
from graph_ir.reading.inputs import input_fields
from graph_ir.reading.routes import Route, branch_routes, error_routes, node_routes, stub
from graph_ir.reading.state import state_fields
from graph_ir.reading.steps import (
    BranchStep,
    EdgeStep,
    Gap,
    NodeStep,
    SequenceStep,
    Step,
    argument_code,
)
from graph_ir.static.values import (
    MISSING,
    Choice,
    Maybe,
    Site,
    Value,
    as_text,
    implied,
    made_by,
    options,
    present,
)

MAX_NODES = 10_000
MAX_NESTING = 16


@dataclass(slots=True)
class Placed:
    """A node, with the code that it was read from."""

    node: Node
    step: NodeStep
    evaluation: Evaluation
    inner: Drawing | None
    harness_site: Site | None = None
    shared: Diagnostic | None = None
    """Why its action can't be changed apart from other nodes', when it can't."""

    def lock_harness(self, reason: Diagnostic) -> None:
        self.shared = reason
        if harness := self.node.harness:
            locked = replace(reason, code="harness_not_editable")
            self.node = replace(self.node, harness=replace(harness, locked=locked))


@dataclass(slots=True)
class Drawing:
    graph: Graph
    blueprint: Blueprint
    placed: dict[str, Placed]
    origins: dict[Edge, list[Step]]
    """The calls that make each edge."""
    exits: list[Route] = field(default_factory=list)
    """The routes that lead into the parent graph."""

    def descendants(self) -> Iterator[Drawing]:
        for placed in self.placed.values():
            if placed.inner:
                yield placed.inner
                yield from placed.inner.descendants()


class Drafter:
    def __init__(self, blueprint: Blueprint, provenance: Provenance, outer: Drafter | None = None):
        self._blueprint = blueprint
        self._builder = blueprint.builder
        self._m = blueprint.builder.recorder.machine
        self._provenance = provenance
        self._root: Drafter = outer._root if outer else self
        self._node_count = 0
        self._placed: dict[str, Placed] = {}
        self._names: dict[NodeStep, list[str]] = {}
        self._edges: dict[tuple[str, str, bool], tuple[Edge, list[Step]]] = {}
        self._exits: list[Route] = []
        self._problems: list[Diagnostic] = []
        self._partial = False
        self._uses = Counter(s.action_code for s in blueprint.steps if isinstance(s, NodeStep))
        self._holders: dict[ast.Call, str] = {}

    def draw(self, name: str) -> Drawing:
        for step in self._blueprint.steps:
            if isinstance(step, NodeStep):
                self._add_node(step)
            elif isinstance(step, EdgeStep):
                self._connect(step, step.sources, step.target)
            elif isinstance(step, SequenceStep):
                self._add_sequence(step)
            elif isinstance(step, BranchStep):
                self._add_branch(step)
            else:
                self._gap(step.site.location, step.reason)
        self._note_doubts()
        graph = Graph(
            name,
            self._builder.site.location,
            tuple(placed.node for placed in self._placed.values()),
            tuple(edge for edge, _ in self._edges.values()),
            state_fields=state_fields(self._builder.state),
            input_fields=input_fields(self._m, self._builder.input),
            diagnostics=tuple(dict.fromkeys(self._problems)),
            partial=self._partial,
            provenance=self._provenance,
        )
        return Drawing(
            graph, self._blueprint, self._placed, dict(self._edges.values()), self._exits
        )

    def _add_node(self, step: NodeStep) -> None:
        action = unwrap(self._m, step.action)
        names = self._names[step] = self._node_names(step, action)
        for name in names:
            if name in self._placed:
                self._add_again(name, step)
            else:
                self._place(name, step, action, uncertain=isinstance(step.name, Choice))
            self._add_commands(name, step, action)

    def _node_names(self, step: NodeStep, action: Action) -> list[str]:
        if step.name is not MISSING:
            names = [as_text(option) for option in options(step.name)]
        elif action.name is None and action.likely_name in self._mentioned:
            names = [action.likely_name]
        else:
            names = [action.name]
        if None in names:
            self._gap(step.site.location, "a node's name is decided at run time")
        return [name for name in names if name is not None]

    @cached_property
    def _mentioned(self) -> set[str]:
        values: list[Value] = []
        for step in self._blueprint.steps:
            values += [*step.sources, step.target] if isinstance(step, EdgeStep) else []
            values += [step.source] if isinstance(step, BranchStep) else []
        return {name for name in map(as_text, values) if name}

    def _place(self, name: str, step: NodeStep, action: Action, *, uncertain: bool) -> None:
        at = step.site.location
        self._root._node_count += 1
        if self._root._node_count > MAX_NODES or len(self._provenance.inside) > MAX_NESTING:
            raise too_complex(f"it has over {MAX_NODES:,} nodes or {MAX_NESTING} levels", at)
        evaluation = read_evaluation(self._m, step, action, self._builder.takes_evaluators)
        self._problems += evaluation.problems
        inner = None
        if action.subgraph:
            inside = replace(self._provenance, inside=(*self._provenance.inside, name))
            inner = Drafter(action.subgraph, inside, self).draw(name)
        code, source = step.action_code, step.scope.source
        if evaluation.wrapped and evaluation.holder:
            code = argument_code(evaluation.holder.call, 0, "action")
            source = evaluation.holder.source
        if step.in_sequence and code and not evaluation.wrapped:
            at = source.at(code)
        harness, site = self._harness(action)
        if site and not action.is_evaluated_inside:
            code, source = argument_code(site.call, 0, GENERATOR), site.source
        shared = self._why_locked(name, step, evaluation)
        node = Node(
            name,
            at,
            action.kind,
            source.segment(code) if code else action.name or "",
            action.definition,
            evaluation.wiring,
            tuple(evaluation.unknown),
            evaluation.locked or shared,
            self._is_uncertain(step.site) or uncertain,
            inner.graph if inner else None,
            tuple(evaluation.undefined),
            _seconds(step.arguments.keywords.get("timeout") or self._builder.default_timeout),
            evaluation.background,
            evaluation.sample_rate,
            harness,
            action.tools,
        )
        self._placed[name] = Placed(node, step, evaluation, inner, site, shared)
        if site and (other := self._holders.setdefault(site.call, name)) != name:
            for one, another in ((name, other), (other, name)):
                reason = _not_editable(f"shares its harnessed(...) call with {another!r}", site)
                self._placed[one].lock_harness(reason)

    def _harness(self, action: Action) -> tuple[Harness | None, Site | None]:
        site = action.harnesses[0].site if action.harnesses else None
        if site is None:
            return None, None
        harness, problems = read_harness(self._m, action.harnesses[0], site)
        self._problems += problems
        if len(action.harnesses) > 1:
            message = (
                "This harness has another inside it, which isn't shown. Edit them in the code."
            )
            harness = replace(
                harness, locked=warning("harness_not_editable", message, site.location)
            )
        return harness, site

    def _why_locked(self, name: str, step: NodeStep, evaluation: Evaluation) -> Diagnostic | None:
        holder = evaluation.holder if evaluation.wrapped else None
        if holder and (other := self._holders.setdefault(holder.call, name)) != name:
            reason = _not_editable(f"shares its evaluated(...) call with {other!r}", holder)
            self._placed[other].node = replace(self._placed[other].node, locked=reason)
            self._placed[other].shared = reason
            return reason
        if step.site.loops > self._builder.site.loops and not holder:
            return _not_editable("is added in a loop", step.site)
        if step.action_code is None and not holder:
            return _not_editable("has no argument of its own in this call", step.site)
        if (self._uses[step.action_code] > 1 or isinstance(step.name, Choice)) and not holder:
            return _not_editable("is added by a call that also adds others", step.site)
        return None

    def _add_again(self, name: str, step: NodeStep) -> None:
        first = self._placed[name]
        guards = first.step.site.guards, step.site.guards
        overlaps = implied(*guards) or implied(*reversed(guards))
        instead = any(guard.failed and guard not in guards[0] for guard in guards[1])
        if overlaps and not instead and not isinstance(step.name, Choice):
            message = (
                f"The node {name!r} was already added on line {first.node.location.line}, and "
                "LangGraph refuses a second. Rename or remove one."
            )
            report = error if guards[0] == guards[1] else warning
            self._problems.append(report("duplicate_node", message, step.site.location))
        reason = _not_editable("is added twice", step.site)
        first.node = replace(first.node, locked=reason)
        first.lock_harness(reason)

    def _add_commands(self, name: str, step: NodeStep, action: Action) -> None:
        at, destinations = step.site.location, step.arguments.keywords.get("destinations")
        routes = self._routes(lambda: node_routes(self._m, action, destinations, at), at)
        if inner := self._placed[name].inner:
            stated = {route.target for route in routes}
            exits = [
                r
                for r in inner.exits
                if r.target not in stated and not (stated and r.target == UNKNOWN)
            ]
            routes += [replace(route, leaves=False) for route in exits]
        handler = (
            step.arguments.keywords.get("error_handler") or self._builder.default_error_handler
        )
        if handler:
            routes += self._routes(lambda: error_routes(self._m, handler, at), at)
        for route in routes:
            if route.leaves:
                self._exits.append(route)
            else:
                self._add_route(step, name, route)

    def _add_branch(self, step: BranchStep) -> None:
        at = step.site.location
        if (source := as_text(step.source)) is None and not isinstance(step.source, Choice):
            self._gap(at, "the source of a conditional edge is decided at run time")
            return
        routes = self._routes(lambda: branch_routes(self._m, step), at)
        if source is None and (
            isinstance(step.router, Choice) or isinstance(step.path_map, Choice)
        ):
            routes = [stub("conditional", at)]
        for name in self._texts(step.source, at):
            for route in routes:
                self._add_route(step, name, route, uncertain=source is None)

    def _routes(self, read: Callable[[], list[Route]], at: Location) -> list[Route]:
        try:
            with self._m.within_limits(at.file):
                return read()
        except SourceError:
            return [stub("conditional", at)]

    def _add_sequence(self, step: SequenceStep) -> None:
        names = [self._names[node] if node else [] for node in step.nodes]
        for sources, targets in pairwise(names):
            if len(sources) == 1:
                self._connect(step, (sources[0],), targets[0] if len(targets) == 1 else MISSING)
        if any(len(found) != 1 for found in names):
            self._gap(step.site.location, "part of this sequence is decided at run time")

    def _connect(self, step: Step, sources: tuple[Value, ...], target: Value) -> None:
        at = step.site.location
        for source in sources:
            doubtful = isinstance(source, Choice | Maybe) or isinstance(target, Choice)
            # Two undecided ends may depend on each other, so not every pair of them is an edge.
            tangled = isinstance(present(source), Choice) and isinstance(target, Choice)
            for name in self._texts(present(source), at):
                for end in [None] if tangled else map(as_text, options(target)):
                    origin: Origin = "unknown" if end is None else "declared"
                    route = Route(UNKNOWN if end is None else end, "direct", origin, at)
                    self._add_route(step, name, route, uncertain=doubtful)

    def _texts(self, value: Value, at: Location) -> list[str]:
        names = [as_text(option) for option in options(value) if option is not None]
        if None in names:
            self._gap(at, "the source of an edge is decided at run time")
        return [name for name in names if name is not None]

    def _add_route(self, step: Step, source: str, route: Route, *, uncertain: bool = False) -> None:
        uncertain = self._is_uncertain(step.site) or uncertain or route.uncertain
        edge = Edge(
            source, route.target, route.kind, route.origin, route.location, route.label, uncertain
        )
        key = source, route.target, route.kind == "direct" and route.target != UNKNOWN
        first, steps = self._edges.get(key, (edge, []))
        self._edges[key] = (edge if first.uncertain and not uncertain else first), [*steps, step]

    def _is_uncertain(self, site: Site) -> bool:
        if implied(site.guards, self._builder.site.guards):
            return False
        if any(guard.repeats and guard not in self._builder.site.guards for guard in site.guards):
            self._gap(site.location, "this loop runs over values that are decided at run time")
        return True

    def _gap(self, at: Location, reason: str) -> None:
        if not any(
            p.code == "partial_graph" and (p.file, p.line) == (at.file, at.line)
            for p in self._problems
        ):
            message = f"The flow is drawn in part: {reason}. Use literal names to see all of it."
            self._problems.append(warning("partial_graph", message, at))
        self._partial = True

    def _note_doubts(self) -> None:
        edges = [edge for edge, _ in self._edges.values()]
        for edge in edges:
            if edge.target == UNKNOWN:
                self._partial = True
                message = (
                    f"Where {edge.source!r} leads is decided at run time. State its destinations "
                    "in a path map, a Literal or destinations= to see them."
                )
                self._problems.append(info("unknown_destination", message, edge.location))
        parts: list[Node | Edge] = [*(placed.node for placed in self._placed.values()), *edges]
        if doubtful := next((part for part in parts if part.uncertain), None):
            message = (
                "Some nodes or edges exist only under a condition that is decided at run time."
            )
            self._problems.append(info("conditional_wiring", message, doubtful.location))
        late = self._builder.steps[len(self._blueprint.steps) :]
        late = [step for step in late if not isinstance(step, Gap)]
        if late and len(self._blueprint.steps) == self._builder.compiled_steps:
            message = "This comes after compile(), so the flow doesn't have it. Move it above."
            self._problems.append(warning("changed_after_compile", message, late[0].site.location))


def _not_editable(reason: str, site: Site) -> Diagnostic:
    message = f"This node {reason}, so it can't be changed on its own. Edit it in the code."
    return warning("wiring_not_editable", message, site.location)


def _seconds(timeout: Value) -> float | None:
    if policy := made_by(timeout, "langgraph.TimeoutPolicy"):
        timeout = policy.keywords.get("run_timeout")
    if delta := made_by(timeout, "datetime.timedelta"):
        units = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
        parts = [(units.get(unit), _seconds(count)) for unit, count in delta.keywords.items()]
        known = [unit * count for unit, count in parts if unit and count]
        return sum(known) if len(known) == len(parts) and known and not delta.positional else None
    return float(timeout) if isinstance(timeout, int | float) and 0 < timeout < 1e300 else None
