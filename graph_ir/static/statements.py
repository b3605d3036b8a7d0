"""The effect of each kind of statement. A kind without a rule has none."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from graph_ir.static import comparisons, definitions, loops, methods, operators
from graph_ir.static.bindings import assign, bind, forget
from graph_ir.static.modules import bound_by
from graph_ir.static.values import ANY, Arguments, Exit, Guard, Items, Scope, Table, Value

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine


def _expression(m: Machine, node: ast.Expr, scope: Scope) -> None:
    m.evaluate(node.value, scope)


def _assign(m: Machine, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
    if node.value:
        value = m.evaluate(node.value, scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(m, target, value, scope)


def _augment(m: Machine, node: ast.AugAssign, scope: Scope) -> None:
    old, value = m.evaluate(node.target, scope), m.evaluate(node.value, scope)
    if isinstance(old, Items) and old.kind == "list" and isinstance(node.op, ast.Add):
        methods.extend(m, old, value)
    else:
        new = operators.binary(node.op, old, value)
        if isinstance(new, Items | Table):
            new.ordered &= m.ordered
        assign(m, node.target, new, scope)


def _delete(m: Machine, node: ast.Delete, scope: Scope) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            owner, key = m.evaluate(target.value, scope), m.evaluate(target.slice, scope)
            if isinstance(owner, Table):
                m.call(m.attribute(owner, "pop"), Arguments([key]))
            else:
                forget(owner)
        else:
            assign(m, target, ANY, scope)


def _import(m: Machine, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    for name, symbol in bound_by(m.modules.sources, scope.source.path, node):
        if name == "*":
            scope.stars.append(symbol)
        else:
            bind(m, name, symbol, scope)


def _declare(m: Machine, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
    for name in node.names:
        owners = (outer for outer in scope.chain() if name in outer.variables)
        is_global = isinstance(node, ast.Global)
        scope.outer_names[name] = scope.module if is_global else next(owners, scope)


def _return(m: Machine, node: ast.Return, scope: Scope) -> Exit:
    value = m.evaluate(node.value, scope) if node.value else None
    scope.returns.append((value, scope.source.at(node)))
    return Exit.RETURN


def _either(m: Machine, blocks: list[list[ast.stmt]], scope: Scope) -> Exit | None:
    # A branch that only leads to an exception puts no doubt on the others.
    viable = [block for block in blocks if not _only_raises(block)] or blocks
    return m.fork([partial(m.run, block, scope) for block in viable], scope)


def _only_raises(block: list[ast.stmt]) -> bool:
    simple = all(isinstance(statement, ast.Expr | ast.Assign) for statement in block[:-1])
    return bool(block) and simple and isinstance(block[-1], ast.Raise)


def _if(m: Machine, node: ast.If, scope: Scope) -> Exit | None:
    blocks: list[list[ast.stmt]] = []
    rest: list[ast.stmt] = [node]
    while len(rest) == 1 and isinstance(branch := rest[0], ast.If):
        verdict = m.decide(branch.test, scope)
        if verdict:
            return _either(m, [*blocks, branch.body], scope)
        if verdict is None:
            blocks.append(branch.body)
        rest = branch.orelse
    return _either(m, [*blocks, rest], scope)


def _match(m: Machine, node: ast.Match, scope: Scope) -> Exit | None:
    subject = m.evaluate(node.subject, scope)
    subject = ANY if m.later else subject
    blocks: list[list[ast.stmt]] = []
    for case in node.cases:
        for part in ast.walk(case.pattern):
            if name := getattr(part, "name", None) or getattr(part, "rest", None):
                bind(m, name, ANY, scope)
        verdict = _matches(m, case.pattern, subject, scope)
        if verdict and not case.guard:
            return _either(m, [*blocks, case.body], scope)
        if verdict is not False:
            blocks.append(case.body)
    return _either(m, [*blocks, []], scope)


def _matches(m: Machine, pattern: ast.pattern, subject: Value, scope: Scope) -> bool | None:
    if isinstance(pattern, ast.MatchAs):
        return _matches(m, pattern.pattern, subject, scope) if pattern.pattern else True
    if isinstance(pattern, ast.MatchOr):
        verdicts = [_matches(m, option, subject, scope) for option in pattern.patterns]
        return True if True in verdicts else (None if None in verdicts else False)
    if isinstance(pattern, ast.MatchValue):
        wanted = m.evaluate(pattern.value, scope)
        return operators.truth(comparisons.compare(ast.Eq(), subject, wanted))
    return None


def _with(m: Machine, node: ast.With | ast.AsyncWith, scope: Scope) -> Exit | None:
    for item in node.items:
        value = m.evaluate(item.context_expr, scope)
        if item.optional_vars:
            assign(m, item.optional_vars, value, scope)
    return m.run(node.body, scope)


def _try(m: Machine, node: ast.Try | ast.TryStar, scope: Scope) -> Exit | None:
    """The body is taken to succeed, and each handler to be something that may follow it."""
    stop = m.run([*node.body, *node.orelse], scope)
    guards = m.guards
    for handler in node.handlers:
        if handler.name:
            bind(m, handler.name, ANY, scope)
    arms = [partial(_handle, m, handler, scope) for handler in node.handlers]
    if arms:
        outcome = stop
        stop = m.fork([lambda: outcome, *arms], scope)
        if outcome is None:
            m.guards = guards
            # A stand-in for a failed import would hide what the real name means.
            m.run([s for s in node.body if isinstance(s, ast.Import | ast.ImportFrom)], scope)
    return m.run(node.finalbody, scope) or stop


def _handle(m: Machine, handler: ast.ExceptHandler, scope: Scope) -> Exit | None:
    m.guards += (Guard(failed=True),)
    return m.run(handler.body, scope)


def _function(m: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
    bind(m, node.name, definitions.decorated(m, node, scope), scope)


RULES: dict[type[ast.stmt], Callable[[Machine, Any, Scope], Exit | None]] = {
    ast.AnnAssign: _assign,
    ast.Assign: _assign,
    ast.AsyncFor: loops.for_loop,
    ast.AsyncFunctionDef: _function,
    ast.AsyncWith: _with,
    ast.AugAssign: _augment,
    ast.Break: lambda m, node, scope: loops.jump(m, Exit.BREAK, scope),
    ast.ClassDef: lambda m, n, scope: bind(m, n.name, definitions.klass(m, n, scope), scope),
    ast.Continue: lambda m, node, scope: loops.jump(m, Exit.CONTINUE, scope),
    ast.Delete: _delete,
    ast.Expr: _expression,
    ast.For: loops.for_loop,
    ast.FunctionDef: _function,
    ast.Global: _declare,
    ast.If: _if,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Match: _match,
    ast.Nonlocal: _declare,
    ast.Raise: lambda m, node, scope: Exit.RAISE,
    ast.Return: _return,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.While: loops.while_loop,
    ast.With: _with,
}

if sys.version_info >= (3, 12):
    RULES[ast.TypeAlias] = lambda m, n, scope: assign(m, n.name, m.evaluate(n.value, scope), scope)
