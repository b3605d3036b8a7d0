"""Assignment to names, attributes, items and patterns."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from graph_ir.static import operators
from graph_ir.static.values import (
    ANY,
    REST,
    Choice,
    Class,
    Instance,
    Items,
    Namespace,
    Scope,
    Table,
    Value,
    implied,
    join,
    options,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine


def bind(m: Machine, name: str, value: Value, scope: Scope) -> None:
    m.store(scope.outer_names.get(name, scope), name, value)


def assign(m: Machine, target: ast.expr, value: Value, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        bind(m, target.id, value, scope)
    elif isinstance(target, ast.Tuple | ast.List):
        rows = [_unpack(target.elts, option) for option in options(value)]
        for element, column in zip(target.elts, zip(*rows, strict=True), strict=True):
            assign(m, element, join(column), scope)
    elif isinstance(target, ast.Starred):
        assign(m, target.value, value, scope)
    elif isinstance(target, ast.Attribute):
        owners = m.evaluate(target.value, scope)
        for owner in options(owners):
            if isinstance(owner, Namespace):
                old = owner.variables.get(target.attr, value)
                new = join([old, value]) if isinstance(owners, Choice) else value
                m.store(owner, target.attr, new)
    elif isinstance(target, ast.Subscript):
        key = m.evaluate(target.slice, scope)
        for owner in options(m.evaluate(target.value, scope)):
            if isinstance(owner, Table):
                owner.ordered &= m.ordered or key in owner.entries
                operators.put(owner, key, value, doubtful=not implied(m.guards, owner.guards))
            else:
                forget(owner)


def forget(collection: Value) -> None:
    """After a change that isn't modelled, nothing is known of what a collection holds."""
    if isinstance(collection, Items):
        collection.values, collection.display = [REST], None
    elif isinstance(collection, Table):
        collection.entries, collection.others = {}, (ANY,)


def _unpack(targets: list[ast.expr], value: Value) -> list[Value]:
    if isinstance(value, Instance) and _is_named_tuple(value.cls):
        value = Items([value.variables.get(name, ANY) for name in value.cls.annotations()])
    if isinstance(value, Items) and value.exact and operators.is_ordered(value):
        values = value.values
        star = next((i for i, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        if star is not None and (end := len(values) - len(targets) + star + 1) >= star:
            values = [*values[:star], Items(values[star:end]), *values[end:]]
        if len(values) == len(targets):
            return values
    return [ANY] * len(targets)


def _is_named_tuple(cls: Class) -> bool:
    return "typing.NamedTuple" in cls.foreign_bases
