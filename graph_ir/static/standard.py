"""The built-in and standard functions that wiring code uses, by `Symbol.known`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

from graph_ir.static import comparisons, operators, ordering
from graph_ir.static.attributes import Super
from graph_ir.static.paths import PathValue
from graph_ir.static.values import (
    ANY,
    MAX_ITEMS,
    MISSING,
    REST,
    Arguments,
    Class,
    Instance,
    Items,
    Maybe,
    Subscripted,
    Table,
    Value,
    join,
    options,
    present,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine

_Rule = Callable[["Machine", Arguments], Value]


def _members(m: Machine, value: Value) -> list[Value]:
    found = [] if value is MISSING else operators.elements(value)
    m.budget.spend(len(found))
    return found


def _elements(m: Machine, value: Value) -> list[Value]:
    return _members(m, value) if operators.is_ordered(value) else [REST]


def _certain(values: list[Value]) -> list[Value]:
    """The leading values, whose positions are known."""
    count = next((i for i, value in enumerate(values) if isinstance(value, Maybe)), len(values))
    return values[:count]


def _collection(kind: str) -> _Rule:
    def make(m: Machine, arguments: Arguments) -> Value:
        values = _members(m, arguments.get(0))
        if kind == "set":
            return Items(operators.distinct(values), kind, m.guards, ordered=False)
        return Items(values, kind, m.guards, ordered=operators.is_ordered(arguments.get(0)))

    return make


def _dict(m: Machine, arguments: Arguments) -> Value:
    table, given = Table({}, (ANY,) if arguments.open else (), m.guards), arguments.get(0)
    table.ordered = operators.is_ordered(given)
    if isinstance(given, Table):
        given = Items(operators.table_view(given, lambda key, value: Items([key, value])))
    for pair in _members(m, given):
        key, value = (operators.item(present(pair), index) for index in (0, 1))
        operators.put(table, key, value, doubtful=isinstance(pair, Maybe))
    table.entries.update(arguments.keywords.items())
    return table


def _range(m: Machine, arguments: Arguments) -> Value:
    bounds = [bound for bound in arguments.positional if isinstance(bound, int)]
    if bounds != arguments.positional or not 0 < len(bounds) < 4 or bounds[2:] == [0]:
        return ANY
    values: list[Value] = list(range(*bounds)[: MAX_ITEMS + 1])
    m.budget.spend(len(values) // 8)
    return Items(values, "view") if len(values) <= MAX_ITEMS else ANY


def _enumerate(m: Machine, arguments: Arguments) -> Value:
    start = arguments.get(1, "start")
    ordered = operators.is_ordered(arguments.get(0))
    index = (0 if start is MISSING else start) if ordered else ANY
    rows: list[Value] = []
    for value in _members(m, arguments.get(0)):
        row = Items([index, present(value)], "tuple")
        if isinstance(value, Maybe):
            row.values[0] = index = ANY
        rows.append(Maybe(row, value.repeats) if isinstance(value, Maybe) else row)
        index = index + 1 if isinstance(index, int) else ANY
    return Items(rows, "view", ordered=ordered)


def _zip(m: Machine, arguments: Arguments) -> Value:
    columns = [_elements(m, value) for value in arguments.positional]
    rows: list[Value] = [
        Items(list(row), "tuple") for row in zip(*map(_certain, columns), strict=False)
    ]
    ended = any(len(column) == len(rows) for column in columns)
    return Items(rows if ended and not arguments.open else [*rows, REST], "view")


def _pairwise(m: Machine, arguments: Arguments) -> Value:
    values = _elements(m, arguments.get(0))
    rows: list[Value] = [Items(list(pair), "tuple") for pair in pairwise(_certain(values))]
    return Items(rows if _certain(values) == values else [*rows, REST], "view")


def _chain(m: Machine, arguments: Arguments) -> Value:
    values = [value for part in arguments.positional for value in _elements(m, part)]
    return Items(operators.bounded([*values, REST] if arguments.open else values), "view")


def _from_keys(m: Machine, arguments: Arguments) -> Value:
    keys, value = arguments.get(0), arguments.get(1)
    table = Table({}, guards=m.guards, ordered=operators.is_ordered(keys))
    for key in _members(m, keys):
        entry = None if value is MISSING else value
        operators.put(table, present(key), entry, doubtful=isinstance(key, Maybe))
    return table


def _len(m: Machine, arguments: Arguments) -> Value:
    values = _members(m, arguments.get(0))
    return len(values) if _certain(values) == values else ANY


def _str(m: Machine, arguments: Arguments) -> Value:
    """A path's text isn't known, and yet it names the same file."""
    given = options(arguments.get(0))
    return join(each if isinstance(each, PathValue) else operators.to_text(each) for each in given)


def _getattr(m: Machine, arguments: Arguments) -> Value:
    name = arguments.get(1)
    return m.attribute(arguments.get(0), name) if isinstance(name, str) else ANY


def _setattr(m: Machine, arguments: Arguments) -> Value:
    owner, name = arguments.get(0), arguments.get(1)
    if isinstance(owner, Instance) and isinstance(name, str):
        m.store(owner, name, join([arguments.get(2)]))
    return None


def _super(m: Machine, arguments: Arguments) -> Value:
    function = arguments.site.scope.function if arguments.site else None
    if function and isinstance(instance := function.receiver, Instance):
        lineage: tuple[Class, ...] = instance.cls.lineage
        for index, cls in enumerate(lineage):
            if function.node in cls.node.body:
                return Super(instance, lineage[index + 1 :])
    return ANY


def _type_arguments(m: Machine, arguments: Arguments) -> Value:
    generic = arguments.get(0)
    literal = isinstance(generic, Subscripted) and generic.origin == "typing.Literal"
    return (
        Items(list(generic.arguments), "tuple")
        if literal and isinstance(generic, Subscripted)
        else ANY
    )


RULES: dict[str, _Rule] = {
    "asyncio.run": lambda m, arguments: join([arguments.get(0)]),
    "builtins.callable": lambda m, arguments: join(
        map(comparisons.is_callable, options(arguments.get(0)))
    ),
    "builtins.dict": _dict,
    "builtins.enumerate": _enumerate,
    "builtins.fromkeys": _from_keys,
    "builtins.frozenset": _collection("set"),
    "builtins.getattr": _getattr,
    "builtins.isinstance": lambda m, given: comparisons.is_instance(given.get(0), given.get(1)),
    "builtins.len": _len,
    "builtins.list": _collection("list"),
    "builtins.range": _range,
    "builtins.reversed": lambda m, arguments: Items(_elements(m, arguments.get(0))[::-1], "view"),
    "builtins.set": _collection("set"),
    "builtins.setattr": _setattr,
    "builtins.sorted": lambda m, arguments: ordering.sort(m, arguments.get(0), arguments),
    "builtins.str": _str,
    "builtins.super": _super,
    "builtins.tuple": _collection("tuple"),
    "builtins.zip": _zip,
    "collections.OrderedDict": _dict,
    "itertools.chain": _chain,
    "itertools.pairwise": _pairwise,
    "random.choice": lambda m, arguments: join(_members(m, arguments.get(0))),
    "sys.intern": lambda m, arguments: join([arguments.get(0)]),
    "typing.cast": lambda m, arguments: join([arguments.get(1)]),
    "typing.get_args": _type_arguments,
}
