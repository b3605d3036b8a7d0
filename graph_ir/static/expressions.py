"""The value of each kind of expression. A kind without a rule is unknown."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from graph_ir.static import bindings, comparisons, definitions, operators
from graph_ir.static.budget import LOOP_STEPS
from graph_ir.static.values import (
    ANY,
    MAX_ITEMS,
    REST,
    Arguments,
    Class,
    Guard,
    Items,
    Maybe,
    Native,
    Scope,
    Site,
    Subscripted,
    Symbol,
    Table,
    Value,
    implied,
    join,
    options,
    present,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def _constant(m: Machine, node: ast.Constant, scope: Scope) -> Value:
    value = node.value
    if isinstance(value, int):
        return value if value.bit_length() < 64 else ANY
    return value if value is None or isinstance(value, str | float) else ANY


def _call(m: Machine, node: ast.Call, scope: Scope) -> Value:
    # A chain of hundreds of calls is a tree that deep, so it is walked without recursion.
    links = [node]
    while isinstance(func := links[-1].func, ast.Attribute) and isinstance(func.value, ast.Call):
        links.append(func.value)
    result: Value = ANY
    for link in reversed(links):
        if link is not links[-1] and isinstance(link.func, ast.Attribute):
            callee = m.attribute(result, link.func.attr)
        else:
            callee = m.evaluate(link.func, scope)
        result = m.call(callee, _arguments(m, link, scope))
    return result


def _arguments(m: Machine, node: ast.Call, scope: Scope) -> Arguments:
    arguments = Arguments(site=Site(node, scope, scope.statement, m.guards, m.loops))
    # Most calls spread nothing, and needn't pay for it.
    if len(node.args) > MAX_ITEMS or ast.Starred in map(type, node.args):
        values = operators.in_order(_spread(m, node.args, scope))
    else:
        values = [m.evaluate(given, scope) for given in node.args]
    for value in values:
        arguments.open |= isinstance(value, Maybe)
        if not arguments.open:
            arguments.positional.append(value)
    for keyword in node.keywords:
        value = m.evaluate(keyword.value, scope)
        if keyword.arg:
            arguments.keywords[keyword.arg] = value
        elif isinstance(value, Table):
            arguments.open |= bool(value.others)
            for key, entry in value.entries.items():
                doubtful = isinstance(entry, Maybe)
                arguments.keywords[str(key)] = join([entry, ANY]) if doubtful else entry
        else:
            arguments.open = True
    return arguments


def _spread(m: Machine, nodes: Sequence[ast.expr], scope: Scope) -> Items:
    values: list[Value] = []
    ordered = True
    for node in nodes:
        if isinstance(node, ast.Starred):
            source = m.evaluate(node.value, scope)
            found = operators.elements(source)
            m.budget.spend(len(found))
            values += found
            ordered &= operators.is_ordered(source)
        else:
            values.append(m.evaluate(node, scope))
    return Items(operators.bounded(values), ordered=ordered)


def _display(m: Machine, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> Value:
    found = _spread(m, node.elts, scope)
    if isinstance(node, ast.Set):
        return Items(operators.distinct(found.values), "set", m.guards, (node, scope), False)
    kind = "list" if isinstance(node, ast.List) else "tuple"
    return Items(found.values, kind, m.guards, (node, scope), found.ordered)


def _dict(m: Machine, node: ast.Dict, scope: Scope) -> Value:
    table = Table({}, guards=m.guards)
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            operators.update(table, m.evaluate(value, scope))
            m.budget.spend(len(table.entries))
        else:
            operators.put(table, m.evaluate(key, scope), m.evaluate(value, scope))
    return table


def _comprehension(m: Machine, node: _Comprehension, scope: Scope) -> Value:
    inner = Scope({}, m.budget.steps, scope.source, scope, statement=scope.statement)
    items, table, outer = Items([], guards=m.guards), Table({}, guards=m.guards), m.guards
    deadline = m.budget.steps + LOOP_STEPS

    def produce() -> None:
        doubts = m.guards[len(outer) :]
        if isinstance(node, ast.DictComp):
            key, value = m.evaluate(node.key, inner), m.evaluate(node.value, inner)
            operators.put(table, key, value, doubtful=bool(doubts))
        else:
            value = m.evaluate(node.elt, inner)
            repeats = any(doubt.repeats for doubt in doubts)
            items.values.append(Maybe(value, repeats) if doubts else value)

    def generate(depth: int) -> None:
        if depth == len(node.generators):
            produce()
            return
        generator, guards = node.generators[depth], m.guards
        source = m.evaluate(generator.iter, inner)
        items.ordered &= operators.is_ordered(source)
        for element in operators.elements(source):
            spent = m.budget.steps > deadline or len(items.values) >= MAX_ITEMS
            element = REST if spent else element
            bindings.assign(m, generator.target, present(element), inner)
            verdicts = [m.decide(test, inner) for test in generator.ifs]
            if False not in verdicts:
                if isinstance(element, Maybe) or None in verdicts:
                    m.guards += (Guard(repeats=isinstance(element, Maybe) and element.repeats),)
                with m.looping_over(source):
                    generate(depth + 1)
                m.guards = guards
            if spent:
                break

    m.loops += 1
    generate(0)
    m.loops -= 1
    if isinstance(node, ast.SetComp):
        return Items(operators.distinct(items.values), "set", outer, ordered=False)
    table.ordered = items.ordered
    items.kind = "view" if isinstance(node, ast.GeneratorExp) else "list"
    return table if isinstance(node, ast.DictComp) else items


def _formatted(m: Machine, node: ast.FormattedValue, scope: Scope) -> Value:
    value = m.evaluate(node.value, scope)
    if node.conversion not in (-1, ord("s")):
        return ANY
    if node.format_spec is None:
        return join(map(operators.to_text, options(value)))
    spec = m.evaluate(node.format_spec, scope)
    if type(value) is int and isinstance(spec, str) and re.fullmatch(r"0?\dd?|d", spec):
        return format(value, spec)
    return ANY


def _f_string(m: Machine, node: ast.JoinedStr, scope: Scope) -> Value:
    text: Value = ""
    for part in node.values:
        text = operators.across(operators.concatenate, text, m.evaluate(part, scope))
    return text


def _subscript(m: Machine, node: ast.Subscript, scope: Scope) -> Value:
    owner = m.evaluate(node.value, scope)
    if isinstance(node.slice, ast.Slice):
        bounds = (node.slice.lower, node.slice.upper, node.slice.step)
        return operators.sliced(owner, [m.evaluate(b, scope) if b else None for b in bounds])
    key = m.evaluate(node.slice, scope)
    if isinstance(owner, Native) or (
        isinstance(owner, Class) and not operators.enum_members(owner)
    ):
        return owner  # A generic class with type arguments is still that class.
    if isinstance(owner, Symbol):
        several = isinstance(key, Items) and key.kind == "tuple"
        return Subscripted(owner.known, tuple(operators.elements(key) if several else [key]))
    found = operators.item(owner, key)
    m.budget.spend(len(options(found)))
    return found


def _binary(m: Machine, node: ast.BinOp, scope: Scope) -> Value:
    rights: list[tuple[ast.operator, ast.expr]] = []
    left: ast.expr = node
    while isinstance(left, ast.BinOp):
        rights.append((left.op, left.right))
        left = left.left
    value = m.evaluate(left, scope)
    for op, right in reversed(rights):
        value = operators.binary(op, value, m.evaluate(right, scope))
        m.budget.spend(len(value.values) if isinstance(value, Items) else len(options(value)))
    return value


def _unary(m: Machine, node: ast.UnaryOp, scope: Scope) -> Value:
    value = m.evaluate(node.operand, scope)
    if isinstance(node.op, ast.Not):
        verdict = operators.truth(value)
        return ANY if verdict is None else not verdict
    return -value if isinstance(node.op, ast.USub) and isinstance(value, int | float) else ANY


def _boolean(m: Machine, node: ast.BoolOp, scope: Scope) -> Value:
    stops_on, guards = isinstance(node.op, ast.Or), m.guards
    found: list[Value] = []
    for operand in node.values:
        value = m.evaluate(operand, scope)
        verdict = m.verdict(value, operand, scope)
        if verdict is stops_on or operand is node.values[-1]:
            found.append(value)
            break
        if verdict is None:
            kept = [v for v in options(value) if operators.truth(v) in (None, stops_on)]
            # Whatever stops an `and` is false, and that is all that a test needs to know of it.
            found += kept if stops_on else [False]
            m.guards += (Guard(),)
    m.guards = guards
    return join(found)


def _compare(m: Machine, node: ast.Compare, scope: Scope) -> Value:
    values = [m.evaluate(operand, scope) for operand in (node.left, *node.comparators)]
    m.budget.spend(sum(len(value.values) // 8 for value in values if isinstance(value, Items)))
    verdicts = [
        operators.truth(comparisons.compare(op, left, right))
        for op, left, right in zip(node.ops, values, values[1:], strict=False)
    ]
    return False if False in verdicts else (ANY if None in verdicts else True)


def _conditional(m: Machine, node: ast.IfExp, scope: Scope) -> Value:
    verdict = m.decide(node.test, scope)
    if verdict is not None:
        return m.evaluate(node.body if verdict else node.orelse, scope)
    found: list[Value] = []
    m.fork(
        [
            lambda: found.append(m.evaluate(node.body, scope)),
            lambda: found.append(m.evaluate(node.orelse, scope)),
        ],
        scope,
    )
    return join(found)


def _walrus(m: Machine, node: ast.NamedExpr, scope: Scope) -> Value:
    value = m.evaluate(node.value, scope)
    bindings.assign(m, node.target, value, scope)
    return value


def _yield(m: Machine, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Value:
    value = m.evaluate(node.value, scope) if node.value else None
    if scope.yields:
        source = value if isinstance(node, ast.YieldFrom) else Items([value])
        scope.yields.ordered &= m.ordered and operators.is_ordered(source)
        for element in operators.elements(source):
            certain = isinstance(element, Maybe) or implied(m.guards, scope.yields.guards)
            repeats = any(guard.repeats for guard in m.guards)
            scope.yields.values.append(element if certain else Maybe(element, repeats))
        scope.yields.values = operators.bounded(scope.yields.values)
    return ANY


RULES: dict[type[ast.expr], Callable[[Machine, Any, Scope], Value]] = {
    ast.Attribute: lambda m, node, scope: m.attribute(m.evaluate(node.value, scope), node.attr),
    ast.Await: lambda m, node, scope: m.evaluate(node.value, scope),
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.DictComp: _comprehension,
    ast.FormattedValue: _formatted,
    ast.GeneratorExp: _comprehension,
    ast.IfExp: _conditional,
    ast.JoinedStr: _f_string,
    ast.Lambda: definitions.function,
    ast.List: _display,
    ast.ListComp: _comprehension,
    ast.Name: lambda m, node, scope: m.modules.lookup(node.id, scope),
    ast.NamedExpr: _walrus,
    ast.Set: _display,
    ast.SetComp: _comprehension,
    ast.Subscript: _subscript,
    ast.Tuple: _display,
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
