"""Comparisons and tests of type. `None` is a verdict that only a run would give."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from graph_ir.static.operators import across, elements, is_key
from graph_ir.static.values import (
    ANY,
    MISSING,
    Class,
    Function,
    Instance,
    Items,
    Member,
    Subscripted,
    Symbol,
    Table,
    Thing,
    Value,
    Watched,
    made_by,
    present,
)

_ORDER: dict[type[ast.AST], Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OBJECTS = (Items, Table, Function, Class, Instance, Member, Watched)
_TYPES = {f"builtins.{t.__name__}": t for t in (bool, dict, float, int, list, str, tuple)}


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    return across(lambda a, b: _known(_compare(op, a, b)), left, right)


def is_instance(value: Value, wanted: Value) -> Value:
    return across(lambda a, b: _known(_is_instance(a, b)), value, wanted)


def is_callable(value: Value) -> Value:
    if isinstance(value, Function | Class):
        return True
    return False if _is_data(value) else ANY


def _known(verdict: bool | None) -> Value:
    return ANY if verdict is None else verdict


def _compare(op: ast.cmpop, left: Value, right: Value) -> bool | None:
    if rule := _ORDER.get(type(op)):
        numbers = isinstance(left, int | float) and isinstance(right, int | float)
        return rule(left, right) if numbers else None
    if isinstance(op, ast.In | ast.NotIn):
        found = _contains(right, left)
    elif isinstance(op, ast.Is | ast.IsNot) and is_key(left) and is_key(right):
        found = left is right or (type(left) is type(right) is not Member and left == right)
    else:
        found = _equal(left, right)
    return None if found is None else found == isinstance(op, ast.In | ast.Is | ast.Eq)


def _equal(left: Value, right: Value) -> bool | None:
    if is_key(left) and is_key(right):
        return left == right
    if left is right and isinstance(left, _OBJECTS):
        return True
    for one, other in ((left, right), (right, left)):
        if one is None and isinstance(other, _OBJECTS):
            return False
        if _is_unique(one) and (_is_unique(other) or _is_data(other)):
            return one is other
    return None


def _is_unique(value: Value) -> bool:
    """Whether it is equal to nothing but itself. A method is made anew at each look-up."""
    if isinstance(value, Function):
        return value.receiver is MISSING
    return isinstance(value, Class) or made_by(value, "builtins.object") is not None


def _is_data(value: Value) -> bool:
    return not isinstance(value, Thing) or isinstance(value, Items | Table)


def _contains(container: Value, item: Value) -> bool | None:
    if isinstance(container, str) and isinstance(item, str):
        return item in container
    if not isinstance(container, Items | Table) or not (is_key(item) or _is_unique(item)):
        return None
    found = elements(container)
    if item in found:
        return True
    return False if all(_equal(present(each), item) is False for each in found) else None


def _is_instance(value: Value, wanted: Value) -> bool | None:
    if isinstance(wanted, Items | Subscripted):
        kinds = wanted.values if isinstance(wanted, Items) else wanted.arguments
        verdicts = [_is_instance(value, kind) for kind in kinds]
        return True if True in verdicts else (None if None in verdicts else False)
    if isinstance(wanted, Class) and isinstance(value, Instance):
        return wanted in value.cls.lineage or (None if wanted.foreign_bases else False)
    cls = _TYPES.get(wanted.known) if isinstance(wanted, Symbol) else None
    actual = _type_of(value)
    return issubclass(actual, cls) if cls and actual else None


def _type_of(value: Value) -> type | None:
    if isinstance(value, Items):
        return {"list": list, "tuple": tuple, "set": set}.get(value.kind)
    if isinstance(value, Table):
        return dict
    return type(value) if isinstance(value, Function) or not isinstance(value, Thing) else None
