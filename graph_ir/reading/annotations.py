"""The destinations that a function's return annotation states."""

import ast
from dataclasses import dataclass, field

from graph_ir.parsing import parse_expression
from graph_ir.static.machine import Machine
from graph_ir.static.values import Function, Scope, Subscripted, Symbol, Value, as_text

_MAX_PARTS = 4_000
_UNIONS = {"typing.Union", "typing.Optional"}
_FIRST_ARGUMENT = {
    *("builtins.list", "builtins.set", "builtins.tuple", "collections.Sequence"),
    *("typing.Annotated", "typing.Awaitable", "typing.List", "typing.Sequence"),
}


@dataclass(slots=True)
class Stated:
    names: list[str] = field(default_factory=list)
    """From a `Literal`."""
    gotos: list[str] = field(default_factory=list)
    """From a `Command[Literal]`."""
    command: bool = False
    sends: bool = False
    open: bool = False
    """Whether it also allows values that it doesn't list."""


def stated_by(m: Machine, function: Function) -> Stated:
    node, scope = function.original.node, function.original.scope
    stated = Stated()
    if isinstance(node, ast.Lambda) or node.returns is None:
        stated.open = True
        return stated
    pending = [(m.evaluate(node.returns, scope), stated.names)]
    # An alias in quotes can name itself.
    for _ in range(_MAX_PARTS):
        if not pending:
            break
        value, names = pending.pop()
        pending += reversed(_read(m, value, scope, stated, names))
    return stated


def _read(
    m: Machine, value: Value, scope: Scope, stated: Stated, names: list[str]
) -> list[tuple[Value, list[str]]]:
    """Note what one type says, and give the types inside it."""
    if isinstance(value, str) and (code := parse_expression(value)):
        return [(m.evaluate(code, scope), names)]
    origin = value.origin if isinstance(value, Subscripted) else ""
    origin = value.known if isinstance(value, Symbol) else origin
    inside = value.arguments if isinstance(value, Subscripted) else ()
    if origin == "langgraph.Command":
        stated.command = True
        return [(argument, stated.gotos) for argument in inside[:1]]
    if origin in _UNIONS:
        return [(argument, names) for argument in inside]
    if origin in _FIRST_ARGUMENT and inside:
        return [(inside[0], names)]
    if origin == "typing.Literal":
        texts = [as_text(argument) for argument in inside]
        names += [text for text in texts if text is not None]
        others = [argument for argument in inside if as_text(argument) is None]
        stated.open |= any(not isinstance(other, Subscripted) for other in others)
        return [(other, names) for other in others if isinstance(other, Subscripted)]
    stated.sends |= origin == "langgraph.Send"
    stated.open |= value is not None and origin != "langgraph.Send"
    return []
