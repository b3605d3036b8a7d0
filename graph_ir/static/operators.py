"""Operators on known values. Results are bounded, so no source can make them huge."""

import ast
import operator
import re
from collections.abc import Callable
from itertools import product
from typing import Any

from graph_ir.static.paths import PathValue, joined
from graph_ir.static.values import (
    ANY,
    MAX_ITEMS,
    MAX_OPTIONS,
    MISSING,
    REST,
    Choice,
    Class,
    Function,
    Items,
    Maybe,
    Member,
    Subscripted,
    Symbol,
    Table,
    Thing,
    Value,
    Watched,
    as_text,
    join,
    options,
    present,
)

MAX_TEXT = 2_000
_MAX_NUMBER = 10**12
_ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


def truth(value: Value) -> bool | None:
    if not isinstance(value, Thing):
        return bool(value)
    if isinstance(value, Choice):
        verdicts = {truth(option) for option in value.options}
        return verdicts.pop() if len(verdicts) == 1 else None
    if isinstance(value, Items | Table):
        found = elements(value)
        return any(not isinstance(item, Maybe) for item in found) or (None if found else False)
    return True if isinstance(value, Function | Class | Watched) else None


def elements(value: Value) -> list[Value]:
    """What a loop over the value meets."""
    if isinstance(value, Items):
        return list(value.values)
    if isinstance(value, Table):
        return table_view(value, lambda key, _: key)
    if isinstance(value, Class) and (members := enum_members(value)):
        return list(members)
    if isinstance(value, Choice):
        # Joining the alternatives end to end would make neighbours of items that never meet.
        rounds = [present(item) for option in value.options for item in elements(option)]
        return [Maybe(join(rounds), repeats=True)] if rounds else []
    return [] if value is None else [REST]


def is_ordered(value: Value) -> bool:
    return not isinstance(value, Items | Table) or value.ordered or len(elements(value)) < 2


def in_order(value: Value) -> list[Value]:
    """The elements, for code that depends on which comes next to which."""
    return elements(value) if is_ordered(value) else [REST]


def distinct(values: list[Value]) -> list[Value]:
    """What a set keeps of these. An unknown value may be equal to any other."""
    if len(values) < 2:
        return values
    kept = dict.fromkeys(REST if value is ANY else value for value in values)
    return [value for value in kept if not (isinstance(value, Maybe) and value.value in kept)]


def enum_members(cls: Class) -> list[Member]:
    found = (v for v in cls.variables.values() if isinstance(v, Member) and v.cls is cls)
    return list(dict.fromkeys(found))


def table_view(table: Table, pick: Callable[[Value, Value], Value]) -> list[Value]:
    found = [
        Maybe(pick(key, value.value)) if isinstance(value, Maybe) else pick(key, value)
        for key, value in table.entries.items()
    ]
    return [*found, *(Maybe(pick(ANY, present(other)), repeats=True) for other in table.others)]


def bounded(values: list[Value]) -> list[Value]:
    return values if len(values) <= MAX_ITEMS else [*values[:MAX_ITEMS], REST]


def is_key(value: Value) -> bool:
    return not isinstance(value, Thing) or isinstance(value, Member)


def across(rule: Callable[[Value, Value], Value], left: Value, right: Value) -> Value:
    """Apply a rule to each alternative of one side. Two undecided sides may be linked."""
    if isinstance(left, Choice) and isinstance(right, Choice):
        return ANY
    return join(rule(a, b) for a, b in product(options(left), options(right)))


def binary(op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(op, ast.BitOr) and not isinstance(left, Table | Items):
        is_type = any(isinstance(side, Subscripted | Symbol | Class) for side in (left, right))
        return Subscripted("typing.Union", (left, right)) if is_type else ANY
    return across(lambda a, b: _binary(op, a, b), left, right)


def _binary(op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(left, int | float) and isinstance(right, int | float):
        rule = _ARITHMETIC.get(type(op))
        small = max(abs(left), abs(right)) < _MAX_NUMBER
        can_apply = small and (right or isinstance(op, ast.Add | ast.Sub | ast.Mult))
        return rule(left, right) if rule and can_apply else ANY
    if isinstance(op, ast.Div) and (isinstance(left, PathValue) or isinstance(right, PathValue)):
        return joined([left, right])
    if isinstance(op, ast.Add):
        if isinstance(left, Items) or isinstance(right, Items):
            kind = left.kind if isinstance(left, Items) else "list"
            ordered = is_ordered(left) and is_ordered(right)
            return Items(bounded(elements(left) + elements(right)), kind, ordered=ordered)
        return concatenate(left, right)
    if isinstance(left, Items) and isinstance(op, ast.BitOr | ast.BitAnd | ast.Sub):
        return Items(_set_operation(op, left.values, elements(right)), "set", ordered=False)
    if isinstance(op, ast.BitOr) and isinstance(left, Table):
        merged = Table(dict(left.entries), left.others, ordered=left.ordered)
        update(merged, right)
        return merged
    if isinstance(op, ast.Mod) and isinstance(left, str):
        parts = right.values if isinstance(right, Items) else [right]
        plain = not any(isinstance(part, Thing) for part in parts)
        if plain and not re.search(r"%(?!s|0?\d?d)", left) and len(parts) < 10:
            try:
                return short(left % tuple(parts))
            except (TypeError, ValueError, OverflowError):
                return ANY
    return ANY


def _set_operation(op: ast.operator, left: list[Value], right: list[Value]) -> list[Value]:
    if isinstance(op, ast.BitOr):
        return bounded(distinct(left + right))
    certain = set(filter(is_key, right))
    is_closed = all(map(is_key, right))
    kept: list[Value] = []
    for value in left:
        member = present(value)
        if not (member in certain or (is_closed and is_key(member))):
            kept.append(value if isinstance(value, Maybe) else Maybe(value))
        elif (member in certain) == isinstance(op, ast.BitAnd):
            kept.append(value)
    return kept


def concatenate(left: Value, right: Value) -> Value:
    first, second = as_text(left), as_text(right)
    return ANY if first is None or second is None else short(first + second)


def short(text: str) -> Value:
    return text if len(text) <= MAX_TEXT else ANY


def to_text(value: Value) -> Value:
    """What `str` gives."""
    if isinstance(value, Member):
        if value.cls.find("__str__") is not MISSING:
            return ANY
        if "enum.StrEnum" in value.cls.foreign_bases:
            return value.value
        return f"{value.cls.node.name}.{value.name}" if value.text is not None else ANY
    return ANY if isinstance(value, Thing) else str(value)


def update(table: Table, other: Value, *, doubtful: bool = False) -> None:
    if not isinstance(other, Table):
        put(table, ANY, ANY)
        return
    table.ordered &= is_ordered(other)
    for value in other.others:
        put(table, ANY, value)
    for key, value in list(other.entries.items()):
        put(table, key, present(value), doubtful=doubtful or isinstance(value, Maybe))


def put(table: Table, key: Value, value: Value, *, doubtful: bool = False) -> None:
    if not is_key(key) or len(table.entries) >= MAX_ITEMS:
        crowded = len(table.others) >= MAX_OPTIONS
        table.others = (ANY,) if crowded else tuple(dict.fromkeys((*table.others, value)))
    elif not doubtful:
        table.entries[key] = value
    else:
        old = table.entries.get(key, Maybe(MISSING))
        merged = join([old, value])
        table.entries[key] = Maybe(merged) if isinstance(old, Maybe) else merged


def item(owner: Value, key: Value, default: Value = MISSING) -> Value:
    """`owner[key]`. With an unknown key it is any one of the values."""
    return across(lambda a, b: _item(a, b, default), owner, key)


def _item(owner: Value, key: Value, default: Value) -> Value:
    if isinstance(owner, Table):
        if not is_key(key):
            return join([*owner.entries.values(), *owner.others, default])
        found = owner.entries[key] if key in owner.entries else join([*owner.others, default])
        return join([found, default]) if isinstance(found, Maybe) else found
    if isinstance(owner, Items):
        if not isinstance(key, int) or not is_ordered(owner):
            return join(owner.values)
        before = owner.values[: key + 1] if key >= 0 else owner.values[key:]
        if any(isinstance(value, Maybe) for value in before):
            return ANY
        return owner.values[key] if -len(owner.values) <= key < len(owner.values) else ANY
    if isinstance(owner, Class) and isinstance(key, str) and enum_members(owner):
        return owner.variables.get(key, ANY)
    return ANY


def sliced(owner: Value, bounds: list[Value]) -> Value:
    known = [bound for bound in bounds if isinstance(bound, int | None)]
    if known == bounds and known[2] != 0:
        if isinstance(owner, str):
            return owner[known[0] : known[1] : known[2]]
        if isinstance(owner, Items) and owner.exact and is_ordered(owner):
            return Items(owner.values[known[0] : known[1] : known[2]], owner.kind)
    return ANY
