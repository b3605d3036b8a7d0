"""Sorting. Where the keys don't settle the order, the members are known and their order is not."""

from __future__ import annotations

from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from graph_ir.static import operators
from graph_ir.static.values import Arguments, Items, Thing, Value, as_text, present

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine


class _Rank(NamedTuple):
    parts: tuple[Any, ...]
    """A key's parts, up to the first that isn't known."""
    whole: bool


def sort(m: Machine, source: Value, arguments: Arguments) -> Items:
    values = operators.elements(source)
    m.budget.spend(len(values))
    key = arguments.keywords.get("key")
    reverse = operators.truth(arguments.keywords.get("reverse"))
    ranks = [
        _rank(present(value) if key is None else m.call(key, Arguments([present(value)])))
        for value in values
    ]
    try:
        order = sorted(range(len(values)), key=lambda i: ranks[i].parts, reverse=bool(reverse))
    except TypeError:
        return Items(values, guards=m.guards, ordered=False)
    stable = operators.is_ordered(source)
    settled = all(_is_settled(ranks[i], ranks[j], stable) for i, j in pairwise(order))
    ordered = settled and reverse is not None and not arguments.open
    return Items([values[i] for i in order], guards=m.guards, ordered=ordered)


def _rank(key: Value) -> _Rank:
    parts = operators.in_order(key) if isinstance(key, Items) else [key]
    plain = (as_text(part) or part for part in parts)
    known = tuple(takewhile(lambda part: not isinstance(part, Thing), plain))
    return _Rank(known, len(known) == len(parts))


def _is_settled(first: _Rank, second: _Rank, stable: bool) -> bool:
    if any(a != b for a, b in zip(first.parts, second.parts, strict=False)):
        return True
    return first.whole and second.whole and (stable or first != second)
