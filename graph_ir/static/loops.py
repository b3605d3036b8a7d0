"""Loops: unrolled over what is known, and read once with unknown values for the rest."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import partial
from types import UnionType
from typing import TYPE_CHECKING

from graph_ir.static import operators
from graph_ir.static.bindings import assign, bind
from graph_ir.static.budget import LOOP_STEPS
from graph_ir.static.values import (
    ANY,
    MAX_ITEMS,
    MISSING,
    REST,
    Exit,
    Guard,
    Items,
    Maybe,
    Scope,
    Table,
    Value,
    Watched,
    join,
    options,
    present,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine

_Loop = ast.For | ast.AsyncFor | ast.While
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda
MAX_SOURCES = 8
"""A loop over one of several collections is read once for each, up to this many."""


def for_loop(m: Machine, node: ast.For | ast.AsyncFor, scope: Scope) -> Exit | None:
    source = m.evaluate(node.iter, scope)
    sources = options(source) if len(options(source)) <= MAX_SOURCES else (source,)
    return m.fork([partial(_over, m, node, each, scope) for each in sources], scope)


def _over(m: Machine, node: ast.For | ast.AsyncFor, source: Value, scope: Scope) -> Exit | None:
    elements = operators.elements(source)
    merged = any(isinstance(e, Maybe) and e.repeats and e.value is not ANY for e in elements)
    if operators.is_ordered(source) and (m.later or not merged):
        return _loop(m, node, elements, scope)
    carried, stops_early = _carried(node, scope), _stops_early(node)

    def shuffled() -> Iterator[Value]:
        """No round can know what the one before it left behind."""
        for element in elements:
            for name in carried:
                bind(m, name, ANY, scope)
            yield Maybe(element) if stops_early and not isinstance(element, Maybe) else element
        for name in carried:
            bind(m, name, ANY, scope)

    with m.looping_over(source):
        return _loop(m, node, shuffled(), scope)


def _carried(loop: _Loop, scope: Scope) -> set[str]:
    """The names that a round leaves to the next, but for a builder or a collection that grows."""
    parts = list(_parts(loop, _SCOPES))
    grown = {part.target for part in parts if isinstance(part, ast.AugAssign)}
    return {
        part.id
        for part in parts
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
        if not isinstance(scope.variables.get(part.id), Items | Table if part in grown else Watched)
    }


def _stops_early(loop: _Loop) -> bool:
    returns = any(isinstance(part, ast.Return) for part in _parts(loop, _SCOPES))
    return returns or any(isinstance(part, ast.Break) for part in _parts(loop, _SCOPES | _Loop))


def _parts(code: ast.AST, skipped: UnionType) -> Iterator[ast.AST]:
    pending = list(ast.iter_child_nodes(code))
    while pending:
        yield (part := pending.pop())
        pending += () if isinstance(part, skipped) else ast.iter_child_nodes(part)


def while_loop(m: Machine, node: ast.While, scope: Scope) -> Exit | None:
    def rounds() -> Iterator[Value]:
        guards = m.guards
        for _ in range(MAX_ITEMS):
            verdict = m.decide(node.test, scope)
            if verdict is False:
                return
            if verdict is None or m.guards != guards:
                break
            yield None
        yield REST

    return _loop(m, node, rounds(), scope)


def jump(m: Machine, kind: Exit, scope: Scope) -> Exit:
    m.budget.spend(len(scope.variables) // 4)
    scope.jumps.append((kind, dict(scope.variables)))
    return kind


def _loop(m: Machine, node: _Loop, elements: Iterable[Value], scope: Scope) -> Exit | None:
    outer_jumps, scope.jumps = scope.jumps, []
    depth, deadline = len(m.guards), m.budget.steps + LOOP_STEPS
    stop = None
    m.loops += 1
    for element in elements:
        spent = m.budget.steps > deadline
        stop = _element(m, node, REST if spent else element, scope)
        _land(m, Exit.CONTINUE, depth, scope)
        if spent or stop not in (None, Exit.CONTINUE):
            break
    m.loops -= 1
    breaks, scope.jumps = scope.jumps, outer_jumps
    if stop in (None, Exit.CONTINUE):
        stop = m.run(node.orelse, scope)
    elif stop is Exit.BREAK:
        stop = None
    outer_jumps, scope.jumps = scope.jumps, breaks
    _land(m, Exit.BREAK, depth, scope)
    scope.jumps = outer_jumps
    if stop and breaks:
        m.guards += (Guard(stop),)
        return None
    return stop


def _element(m: Machine, node: _Loop, element: Value, scope: Scope) -> Exit | None:
    once = partial(_round, m, node, present(element), scope)
    if not isinstance(element, Maybe):
        return once()
    # A second round meets what the first assigned, which a router may then return.
    for _ in range(2 if m.later and element.repeats else 1):
        m.fork([once, lambda: None], scope, repeats=element.repeats)
    return None


def _round(m: Machine, node: _Loop, value: Value, scope: Scope) -> Exit | None:
    if not isinstance(node, ast.While):
        assign(m, node.target, value, scope)
    return m.run(node.body, scope)


def _land(m: Machine, kind: Exit, depth: int, scope: Scope) -> None:
    """Merge in the paths that jumped to this point, and drop the doubt that they caused."""
    landing = [variables for taken, variables in scope.jumps if taken is kind]
    if not landing:
        return
    scope.jumps = [entry for entry in scope.jumps if entry[0] is not kind]
    m.guards = (*m.guards[:depth], *(g for g in m.guards[depth:] if g.skips is not kind))
    for name, value in list(scope.variables.items()):
        others = [variables.get(name, MISSING) for variables in landing]
        if any(other is not value for other in others):
            m.store(scope, name, join([*others, value]))
