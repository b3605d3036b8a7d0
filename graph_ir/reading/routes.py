"""Where a router or a `Command` node can send a run."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from graph_ir.model import END, UNKNOWN, EdgeKind, Location, Origin
from graph_ir.reading.actions import Action, unwrap
from graph_ir.reading.annotations import Stated, stated_by
from graph_ir.reading.steps import BranchStep
from graph_ir.static import operators
from graph_ir.static.machine import Machine
from graph_ir.static.values import (
    ANY,
    MISSING,
    Choice,
    Function,
    Items,
    Maybe,
    Member,
    Symbol,
    Table,
    Thing,
    Value,
    as_text,
    made_by,
    options,
    present,
)

ON_ERROR = "on error"
_Outcome = tuple[Value, Location]
_MAX_OUTCOMES = 10_000


@dataclass(frozen=True, slots=True)
class Route:
    target: str
    kind: EdgeKind
    origin: Origin
    location: Location
    label: str = ""
    uncertain: bool = False
    leaves: bool = False
    """Whether the target is in the parent graph."""


def branch_routes(m: Machine, step: BranchStep) -> list[Route]:
    at = step.site.location
    routes: list[Route] = []
    for router, path_map in product(options(step.router), options(step.path_map)):
        m.budget.spend(1)
        decisive = step.path_map if _is_map(path_map) else step.router
        found = _branch(m, unwrap(m, router), path_map, at)
        routes += (
            [replace(r, uncertain=True) for r in found] if isinstance(decisive, Choice) else found
        )
    return list(dict.fromkeys(routes))


def node_routes(m: Machine, action: Action, destinations: Value, at: Location) -> list[Route]:
    if isinstance(action.core, Choice) and not action.subgraph:
        actions = [unwrap(m, option) for option in action.core.options]
        plain = [one for one in actions if not isinstance(one.core, Choice)]
        return [route for one in plain for route in node_routes(m, one, destinations, at)]
    function = action.function
    stated = stated_by(m, function) if function else Stated()
    if destinations in (MISSING, None):
        where = function.location if function else at
        routes = [Route(name, "command", "declared", where) for name in stated.gotos]
    else:
        routes = list(_destinations(destinations, at))
    if function and not _may_command(function):
        return _settled(routes) if routes else []
    for value, line in _outcomes(m, action, at) if function else _of_tools(m, action, at):
        routes += _command(value, line)
        if value is ANY and stated.command:
            routes.append(stub("command", line))
    return _settled(routes)


def error_routes(m: Machine, handler: Value, at: Location) -> list[Route]:
    """Where a node's `error_handler` can send a run."""
    routes = node_routes(m, unwrap(m, handler), None, at)
    return [replace(route, label=ON_ERROR) for route in routes]


def _is_map(path_map: Value) -> bool:
    # LangGraph takes a dict or a list, and passes over a tuple or a set without a word.
    return isinstance(path_map, Table) or (isinstance(path_map, Items) and path_map.kind == "list")


def _branch(m: Machine, router: Action, path_map: Value, at: Location) -> list[Route]:
    outcomes = _outcomes(m, router, at)
    sends = [
        r for value, line in outcomes if made_by(value, "langgraph.Send") for r in _go(value, line)
    ]
    if _is_map(path_map):
        mapped = list(_mapped(path_map, at))
        closed = [route for route in sends if route.origin != "unknown"]
        return _settled([*mapped, *closed], keep_stub=True)
    if path_map is not None and not isinstance(path_map, Items):
        # What the router returns are keys of a map that can't be read, not names of nodes.
        return _settled([stub("conditional", at), *sends], keep_stub=True)
    if isinstance(router.core, Symbol) and router.core.known == "langgraph.tools_condition":
        return [Route(name, "conditional", "declared", at) for name in ("tools", END)]
    stated = stated_by(m, router.function) if router.function else Stated(open=True)
    routes = [Route(name, "conditional", "declared", at) for name in stated.names]
    if routes and not stated.open and not (stated.sends and not sends):
        return _settled([*routes, *sends], keep_stub=True)
    routes += [route for value, line in outcomes for route in _go(value, line)]
    return _settled(routes or [stub("conditional", at)], keep_stub=True)


def _mapped(path_map: Value, at: Location) -> Iterator[Route]:
    if isinstance(path_map, Table):
        pairs = [*path_map.entries.items(), *((ANY, value) for value in path_map.others)]
    else:
        pairs = [(present(element), element) for element in operators.elements(path_map)]
    for key, value in pairs:
        uncertain = isinstance(value, Maybe | Choice)
        for option in options(present(value)):
            if (target := as_text(option)) is None:
                yield stub("conditional", at)
            else:
                label = "" if key == option else _label(key)
                yield Route(target, "conditional", "declared", at, label, uncertain)


def _label(key: Value) -> str:
    if isinstance(key, Member):
        return key.text or key.name
    return "" if isinstance(key, Thing) else as_text(operators.to_text(key)) or ""


def _destinations(destinations: Value, at: Location) -> Iterator[Route]:
    labels = destinations.entries if isinstance(destinations, Table) else {}
    for element in operators.elements(destinations):
        for option in options(present(element)):
            if (target := as_text(option)) is None:
                yield stub("command", at)
            else:
                label = as_text(labels.get(option)) or ""
                yield Route(target, "command", "declared", at, label, isinstance(element, Maybe))


def _command(value: Value, at: Location) -> Iterator[Route]:
    if made_by(value, "langgraph.Send"):
        yield from _go(value, at)
    if not (arguments := made_by(value, "langgraph.Command")):
        return
    at = arguments.site.location if arguments.site else at
    graph = arguments.keywords.get("graph")
    leaves = graph == "__parent__" or (isinstance(graph, Symbol) and graph.parts[-1] == "PARENT")
    goto = arguments.keywords.get("goto", ANY if arguments.open else None)
    for target in _flattened(goto if leaves or graph is None else ANY):
        yield from (replace(route, leaves=leaves) for route in _go(target, at, "command"))


def _go(value: Value, at: Location, kind: EdgeKind = "conditional") -> Iterator[Route]:
    targets: Sequence[Value] = [value]
    if send := made_by(value, "langgraph.Send"):
        kind, targets = "send", options(send.get(0, "node"))
        at = send.site.location if send.site else at
    for target in targets:
        if name := as_text(target):
            yield Route(name, kind, "inferred", at)
        elif isinstance(target, Thing):
            yield stub(kind, at)


def stub(kind: EdgeKind, at: Location) -> Route:
    return Route(UNKNOWN, kind, "unknown", at)


def _settled(routes: list[Route], *, keep_stub: bool = False) -> list[Route]:
    """One route to each target. What is declared wins, and accounts for what isn't known."""
    declared = any(route.origin == "declared" for route in routes)
    found: dict[tuple[str, bool], Route] = {}
    for route in routes:
        if route.origin == "unknown" and declared and not (keep_stub or route.leaves):
            continue
        first = found.setdefault((route.target, route.leaves), route)
        if first is not route and route.target != UNKNOWN:
            same = route.origin == first.origin
            labels = dict.fromkeys([first.label, route.label] if same else [first.label])
            found[route.target, route.leaves] = replace(
                first,
                kind="send" if route.kind == "send" else first.kind,
                label=", ".join(label or route.target for label in labels) if any(labels) else "",
                uncertain=first.uncertain and (route.uncertain or not same),
            )
    return list(found.values())


def _outcomes(m: Machine, action: Action, at: Location) -> list[_Outcome]:
    """Everything that the function may return, with lists taken apart."""
    frame = m.enter(action.function, action.arguments()) if action.function else None
    if frame is None:
        return [(ANY, at)]
    returns = list(frame.returns)
    if frame.yields and frame.yields.values:
        returns.append((frame.yields, at))
    return [(value, line) for returned, line in returns for value in _flattened(returned)]


def _of_tools(m: Machine, action: Action, at: Location) -> list[_Outcome]:
    tools = made_by(action.core, "langgraph.ToolNode")
    return [
        outcome
        for tool in (_flattened(tools.get(0, "tools")) if tools else ())
        if isinstance(tool, Function) and "Command" in tool.scope.source.text
        for outcome in _outcomes(m, Action(tool, function=tool), at)
    ]


def _flattened(value: Value) -> list[Value]:
    found: list[Value] = []
    pending = [value]
    seen: set[Value] = set()
    while pending and len(seen) < _MAX_OUTCOMES:
        value = present(pending.pop())
        if not isinstance(value, Choice | Items):
            found.append(value)
        elif value not in seen:
            seen.add(value)
            pending += reversed(value.options if isinstance(value, Choice) else value.values)
    return [*found, ANY] if pending else found


def _may_command(function: Function) -> bool:
    """Most nodes return a dict or their state, and what they call needn't be read at all."""
    node = function.node
    if isinstance(node, ast.Lambda):
        return not isinstance(node.body, ast.Dict)
    returned: set[str] = set()
    computed: set[str] = set()
    pending: list[ast.AST] = list(node.body)
    while pending:
        statement = pending.pop()
        value = getattr(statement, "value", None)
        if isinstance(statement, ast.Return) and isinstance(value, ast.Name):
            returned.add(value.id)
        elif isinstance(statement, ast.Return) or isinstance(value, ast.Yield):
            if not isinstance(value, ast.Dict | ast.Constant | None):
                return True
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and not isinstance(value, ast.Dict):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            parts = (part for target in targets for part in getattr(target, "elts", [target]))
            computed.update(part.id for part in parts if isinstance(part, ast.Name))
        elif value is None:
            for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                pending += getattr(statement, part, ())
    return bool(returned & computed or (returned and "Command" in function.scope.source.text))
