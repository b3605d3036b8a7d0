"""Turning the arguments of the runtime's own calls into declarations."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from graph_ir.declarations import UNREAD, Code, Declaration, FilePath
from graph_ir.static.machine import Machine
from graph_ir.static.paths import PathValue
from graph_ir.static.values import (
    Arguments,
    Function,
    Instance,
    Items,
    Made,
    Maybe,
    Member,
    Table,
    Thing,
    Value,
)

ADAPTER = "VerificationEvaluatorAdapter"
_DECLARING = {
    ("rules_workflow",),
    ("Rule",),
    ("AgenticExecutor",),
    ("CompletionGate",),
    ("VerificationLoop",),
    ("VerificationLoop", "agent"),
    (ADAPTER,),
}
_DEEPEST = 8


def declared_alike(m: Machine, kind: str, calls: Sequence[Arguments]) -> Declaration | None:
    """One call's evaluations. A setting in which they differ depends on who the caller is."""
    first, *others = (_declared(m, kind, arguments, 0) for arguments in calls)
    if first is None:
        return None
    rest = [other for other in others if other]
    names = dict.fromkeys(name for each in (first, *rest) for name in each.settings)
    settings = {
        name: first.get(name) if all(it.get(name) == first.get(name) for it in rest) else UNREAD
        for name in names
    }
    return replace(first, settings=settings)


def _declared(m: Machine, kind: str, arguments: Arguments, depth: int) -> Declaration | None:
    if (site := arguments.site) is None:
        return None
    return Declaration(
        kind,
        site.location,
        {name: _plain(m, value, depth) for name, value in arguments.keywords.items()},
        {keyword.arg: keyword.lineno for keyword in site.call.keywords if keyword.arg},
        tuple(_plain(m, value, depth) for value in arguments.positional),
        arguments.open,
    )


def plain_value(m: Machine, value: Value, deepest: int) -> object:
    """As a declaration holds it, with lists and dicts read to this depth."""
    return _plain(m, value, _DEEPEST - deepest)


def _plain(m: Machine, value: Value, depth: int) -> object:
    m.budget.spend(1)
    if not isinstance(value, Thing):
        return value
    if (depth := depth + 1) > _DEEPEST:
        return UNREAD
    match value:
        case Member(text=str(text)):
            return text
        case Items(kind="list" | "tuple", ordered=True):
            return [_plain(m, each, depth) for each in value.values]
        case Table():
            entries = {
                key if isinstance(key, str) and not isinstance(entry, Maybe) else UNREAD: entry
                for key, entry in value.entries.items()
            }
            found = {key: _plain(m, entry, depth) for key, entry in entries.items()}
            return found | ({UNREAD: UNREAD} if value.others else {})
        case PathValue():
            return FilePath(value.path, value.anchored)
        case Function():
            return Code(tool_name(value), value.location)
        case Instance():
            return Code(None, value.cls.scope.source.at(value.cls.node))
        case Made() if value.callee.known.startswith("studio."):
            for words in _DECLARING:
                if value.callee.parts[-len(words) :] == words:
                    return _declared(m, words[0], value.arguments, depth) or UNREAD
    return UNREAD


def tool_name(function: Function) -> str | None:
    """LangChain's `@tool("name")` gives a function another."""
    for mark in getattr(function.original.node, "decorator_list", ()):
        if isinstance(mark, ast.Call) and "tool" in function.marks:
            keyword = (each.value for each in mark.keywords if each.arg == "name_or_callable")
            if named := next(iter(mark.args), None) or next(keyword, None):
                text = named.value if isinstance(named, ast.Constant) else None
                return text if isinstance(text, str) else None
    return function.name
