"""Functions and classes, as their definitions and decorators make them."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING

from graph_ir.static.values import (
    ANY,
    Arguments,
    Class,
    Function,
    FunctionNode,
    Made,
    Member,
    Native,
    Scope,
    Subscripted,
    Symbol,
    Value,
    as_text,
    made_by,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine

ENUMS = {"enum.Enum", "enum.StrEnum", "enum.IntEnum"}


def function(m: Machine, node: FunctionNode, scope: Scope) -> Function:
    defaults: dict[str, Value] = {}
    if node.args.defaults or node.args.kw_defaults:
        positional = reversed([*node.args.posonlyargs, *node.args.args])
        pairs = [
            *zip(positional, reversed(node.args.defaults), strict=False),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        defaults = {name.arg: m.evaluate(value, scope) for name, value in pairs if value}
    return Function(node, scope.parent if scope.is_class and scope.parent else scope, defaults)


def decorated(m: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> Function:
    """A decorator that can't be followed is taken to keep the function's name and behaviour."""
    result = function(m, node, scope)
    for expression in reversed(node.decorator_list):
        decorator = m.evaluate(expression, scope)
        if isinstance(decorator, Function) or made_by(decorator, "functools.wraps"):
            returned = m.call(decorator, Arguments([result]))
            result = returned if isinstance(returned, Function) else result
        elif name := _library_name(decorator):
            result = replace(result, marks=result.marks | {name.rpartition(".")[2]})
    return result


def klass(m: Machine, node: ast.ClassDef, scope: Scope) -> Class:
    ancestors: list[Class] = []
    foreign = {_library_name(m.evaluate(mark, scope)) for mark in node.decorator_list}
    for expression in node.bases:
        base = m.evaluate(expression, scope)
        if isinstance(base, Class):
            ancestors += base.lineage
            foreign |= base.foreign_bases
        elif isinstance(base, Native):
            foreign.update(name for name, value in m.modules.library.items() if value is base)
        else:
            foreign.add(_library_name(base))
    body = Scope({}, m.budget.steps, scope.source, scope, is_class=True)
    m.run(node.body, body)
    # Keeping each shared ancestor's last place approximates Python's method resolution order.
    order = tuple(reversed(dict.fromkeys(reversed(ancestors))))
    m.budget.spend(len(order))
    cls = Class(body.variables, m.budget.steps, node, scope, order, frozenset(foreign))
    if foreign & ENUMS:
        _make_members(cls)
    return cls


def _make_members(cls: Class) -> None:
    is_str_enum = "enum.StrEnum" in cls.foreign_bases
    is_text = is_str_enum or "builtins.str" in cls.foreign_bases
    for name, value in cls.variables.items():
        if not name.startswith("_") and not isinstance(value, Function | Member):
            if made_by(value, "enum.auto"):
                value = name.lower() if is_str_enum else ANY
            text = as_text(value) if is_text else None
            unknown = is_text and text is None
            cls.variables[name] = ANY if unknown else Member(cls, name, value, text)


def _library_name(value: Value) -> str:
    if isinstance(value, Made):
        return value.callee.known
    if isinstance(value, Subscripted):
        return value.origin
    return value.known if isinstance(value, Symbol) else ""
