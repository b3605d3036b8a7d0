"""The methods of strings, lists and dicts that wiring code uses."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from graph_ir.static import operators, ordering
from graph_ir.static.bindings import forget
from graph_ir.static.values import (
    ANY,
    MISSING,
    Arguments,
    Items,
    Maybe,
    Native,
    Table,
    Thing,
    Value,
    as_text,
    implied,
    keyword_table,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine

_TEXT_METHODS = {
    *("capitalize", "casefold", "lower", "title", "upper", "replace", "format"),
    *("lstrip", "rstrip", "strip", "removeprefix", "removesuffix"),
    *("startswith", "endswith", "split", "rsplit", "partition", "rpartition"),
}
_MUTATORS = {"clear", "discard", "insert", "pop", "popitem", "remove", "reverse", "sort"}
_VIEWS: dict[str, Callable[[Value, Value], Value]] = {
    "items": lambda key, value: Items([key, value], "tuple"),
    "keys": lambda key, value: key,
    "values": lambda key, value: value,
}
# Widths could ask for any amount of memory, and dotted fields reach into objects.
_UNSAFE_FIELD = re.compile(r"\{(?!\w*(?::0?\dd?)?\})")


def method(m: Machine, owner: str | Items | Table, name: str) -> Value:
    def run(arguments: Arguments) -> Value:
        if isinstance(owner, str):
            return _of_text(owner, name, arguments)
        if isinstance(owner, Items):
            return _of_items(m, owner, name, arguments)
        return _of_table(m, owner, name, arguments)

    return Native(run)


def extend(m: Machine, items: Items, source: Value) -> None:
    values = operators.elements(source)
    items.ordered &= m.ordered and operators.is_ordered(source)
    m.budget.spend(len(values))
    if not implied(m.guards, items.guards):
        repeats = any(guard.repeats for guard in m.guards)
        values = [v if isinstance(v, Maybe) else Maybe(v, repeats) for v in values]
    values = items.values + values
    values = operators.distinct(values) if items.kind == "set" else values
    items.values, items.display = operators.bounded(values), None


def _of_text(text: str, name: str, arguments: Arguments) -> Value:
    if name == "join":
        parts = [as_text(part) for part in operators.in_order(arguments.get(0))]
        if None in parts or len(text) > 16:
            return ANY
        return operators.short(text.join(part or "" for part in parts))
    if name not in _TEXT_METHODS or arguments.open or len(text) > operators.MAX_TEXT:
        return ANY
    if any(
        isinstance(v, Thing) or len(str(operators.to_text(v))) > 200 for v in arguments.values()
    ):
        return ANY
    if name == "format" and _UNSAFE_FIELD.search(text):
        return ANY
    try:
        found = getattr(text, name)(*arguments.positional, **arguments.keywords)
    except (TypeError, ValueError, LookupError, OverflowError):
        return ANY
    if isinstance(found, list | tuple):
        return Items(list(found))
    return operators.short(found) if isinstance(found, str) else bool(found)


def _of_items(m: Machine, items: Items, name: str, arguments: Arguments) -> Value:
    first = arguments.positional[0] if arguments.positional else ANY
    m.budget.spend(len(items.values) // 16)
    if name in ("append", "add"):
        extend(m, items, Items([first]))
    elif name in ("extend", "update"):
        extend(m, items, first)
    elif name == "copy":
        m.budget.spend(len(items.values))
        return Items(list(items.values), items.kind, m.guards, ordered=items.ordered)
    elif name == "index" and first in items.values and _has_known_places(items):
        return items.values.index(first)
    elif name == "insert" and type(first) is int and _can_reorder(m, items, arguments):
        items.values = [*items.values[:first], arguments.get(1), *items.values[first:]]
        items.values, items.display = operators.bounded(items.values), None
        items.ordered &= m.ordered
    elif name in _MUTATORS and not _rearrange(m, items, name, arguments):
        forget(items)
    return ANY


def _rearrange(m: Machine, items: Items, name: str, arguments: Arguments) -> bool:
    """Make a change that adds nothing, if its outcome is known."""
    values, first = list(items.values), arguments.get(0)
    is_certain = implied(m.guards, items.guards)
    if name in ("remove", "discard") and all(map(operators.is_key, [first, *values])):
        if first in values:
            at = values.index(first)
            values[at : at + 1] = [] if is_certain else [Maybe(first)]
    elif name == "sort" and is_certain:
        found = ordering.sort(m, items, arguments)
        values, items.ordered = found.values, found.ordered
    elif name == "reverse" and is_certain:
        values.reverse()
    else:
        return False
    items.values, items.display = values, None
    return True


def _has_known_places(items: Items) -> bool:
    return all(map(operators.is_key, operators.in_order(items)))


def _can_reorder(m: Machine, items: Items, arguments: Arguments) -> bool:
    return len(arguments.positional) == 2 and items.exact and implied(m.guards, items.guards)


def _of_table(m: Machine, table: Table, name: str, arguments: Arguments) -> Value:
    key, second = arguments.get(0), arguments.get(1)
    default = None if second is MISSING else second
    doubtful = not implied(m.guards, table.guards)
    m.budget.spend(len(table.entries) // 4)
    if name == "get":
        return operators.item(table, key, default)
    if name in _VIEWS:
        return Items(operators.table_view(table, _VIEWS[name]), "view", ordered=table.ordered)
    if name == "copy":
        return Table(dict(table.entries), table.others, m.guards, table.ordered)
    if name in ("update", "setdefault"):
        table.ordered &= m.ordered
    if name == "update":
        if key is not MISSING:
            operators.update(table, key, doubtful=doubtful)
        keywords = keyword_table(arguments.keywords, arguments.open)
        operators.update(table, keywords, doubtful=doubtful)
    elif name == "setdefault":
        found = operators.item(table, key, default)
        operators.put(table, key, found, doubtful=doubtful)
        return found
    elif name == "pop" and operators.is_key(key) and not doubtful:
        found = operators.item(table, key, default)
        table.entries.pop(key, None)
        return found
    elif name in _MUTATORS:
        forget(table)
    return ANY
