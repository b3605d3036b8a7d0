"""A node's harness, as its `harnessed` call states it."""

import ast
import json
from dataclasses import replace
from difflib import get_close_matches

from graph_ir.declarations import is_known
from graph_ir.errors import error, warning
from graph_ir.harness import (
    CRITERION,
    GATES,
    HARNESSED,
    PARAMETERS,
    Clause,
    Harness,
    InCode,
    Setting,
    Settings,
    Shape,
    invalid,
    mistakes_in,
)
from graph_ir.model import Diagnostic, Location
from graph_ir.reading.actions import GENERATOR
from graph_ir.reading.declaring import plain_value
from graph_ir.reading.steps import argument_code
from graph_ir.static.machine import Machine
from graph_ir.static.references import top_level_name
from graph_ir.static.values import (
    MISSING,
    Arguments,
    Items,
    Made,
    Scope,
    Site,
    Symbol,
    Thing,
    Value,
)

_DEEPEST_SCHEMA = 32


def read_harness(m: Machine, arguments: Arguments, site: Site) -> tuple[Harness, list[Diagnostic]]:
    reader = _Reader(m, site.location)
    harness = reader.harness(arguments, site)
    for mistake in mistakes_in(harness):
        at = mistake.owner.location or site.location
        reader.problems.append(error(mistake.code, mistake.message, at))
    return harness, reader.problems


class _Reader:
    def __init__(self, m: Machine, at: Location) -> None:
        self._m, self._at = m, at
        self._fixed: set[str] = set()
        self.problems: list[Diagnostic] = []

    def harness(self, arguments: Arguments, site: Site) -> Harness:
        own = self._settings(HARNESSED, arguments, site, ("criteria", "gates", GENERATOR))
        criteria = self._clauses("criteria", (CRITERION,), arguments, site)
        gates = self._clauses("gates", GATES, arguments, site)
        locked = None
        if _is_spread(site.call):
            message = "These settings come through * or **. Write them out to edit them here."
            locked = warning("harness_not_editable", message, site.location)
        fixed = frozenset(self._fixed)
        return Harness(HARNESSED, own.stated, criteria, gates, fixed, locked, location=own.location)

    def _clauses(
        self, name: str, kinds: tuple[str, ...], arguments: Arguments, site: Site
    ) -> tuple[Clause, ...]:
        value, code = arguments.get(None, name), argument_code(site.call, None, name)
        if value is MISSING and not arguments.open:
            return ()
        if _is_plain(value) or _kind_of(value) in kinds:
            message = f"The {name} must be a list, as in {name}=[{kinds[0]}(...)]."
            self.problems.append(error("invalid_harness", message, site.location))
        is_listed = isinstance(value, Items) and value.ordered
        values = value.values if isinstance(value, Items) and is_listed else [MISSING]
        if not isinstance(code, ast.List | ast.Tuple):
            self._fixed.add(name)
            return tuple(
                replace(self._clause(each, kinds, None), code=_shown(code), place=place)
                for place, each in enumerate(values)
            )
        if any(isinstance(element, ast.Starred) for element in code.elts):
            made = {at.call: each for each in values if (at := _site_of(each))}
            values = [
                made.get(each, MISSING) if isinstance(each, ast.Call) else MISSING
                for each in code.elts
            ]
        elif len(values) != len(code.elts):
            values = [MISSING] * len(code.elts)
        return tuple(
            replace(self._clause(each, kinds, element), place=place)
            for place, (each, element) in enumerate(zip(values, code.elts, strict=True))
        )

    def _clause(self, value: Value, kinds: tuple[str, ...], code: ast.expr | None) -> Clause:
        kind, site = _kind_of(value), _site_of(value)
        if not (isinstance(value, Made) and site and kind in kinds):
            is_class = isinstance(value, Symbol) and value.known in map("studio.{}".format, kinds)
            if code and (is_class or _is_plain(value)):
                example = _shown(code) if is_class else kinds[0]
                message = f"`{_shown(code)[:60]}` must be a call, such as {example}(...)."
                self.problems.append(error("invalid_harness", message, self._at))
            return Clause("", code=_shown(code))
        own = self._settings(kind, value.arguments, site)
        is_here = site.call is code and not _is_spread(site.call)
        return Clause(kind, own.stated, "" if is_here else _shown(code), location=own.location)

    def _settings(
        self, kind: str, arguments: Arguments, site: Site, others: tuple[str, ...] = ()
    ) -> Settings:
        parameters, at = PARAMETERS[kind], site.location
        for keyword in arguments.keywords:
            if keyword not in parameters and keyword not in others:
                close = get_close_matches(keyword, [*parameters, *others], 1)
                advice = f"Did you mean {close[0]}?" if close else "Remove it."
                message = f"{kind} takes no {keyword}, so the flow won't load. {advice}"
                self.problems.append(error("unknown_harness_keyword", message, at))
        room = 1 if kind == HARNESSED else sum(each.positional for each in parameters.values())
        if len(arguments.positional) > room:
            message = f"{kind} takes only {room} by position. Give the other arguments by name."
            self.problems.append(error("invalid_harness", message, at))
        stated: dict[str, Setting] = {}
        mistyped = []
        for place, (name, parameter) in enumerate(parameters.items()):
            index = place if parameter.positional else None
            value, code = arguments.get(index, name), argument_code(site.call, index, name)
            if value is MISSING and not arguments.open:
                continue
            if parameter.shape == "strategy" and isinstance(value, Thing):
                stated[name] = self._strategy(code, site.scope)
            elif value is None and parameter.is_valid(None) and parameter.shape != "strategy":
                continue
            elif (found := self._constant(parameter.shape, value)) is not None:
                stated[name] = found
            else:
                stated[name] = InCode(_shown(code))
                is_free = parameter.shape == "code" or (name, value) == ("timeout_seconds", None)
                mistyped += [name] if _is_plain(value) and not is_free else []
        own = Settings(kind, stated, location=at)
        for name in mistyped:
            self.problems.append(error("invalid_harness", invalid(own, name).message, at))
        return own

    def _constant(self, shape: Shape, value: Value) -> Setting:
        """`None` unless it is known, and of this shape."""
        found = plain_value(self._m, value, _DEEPEST_SCHEMA)
        if shape == "schema" and isinstance(found, dict) and is_known(found):
            try:
                found = json.dumps(found, ensure_ascii=False, indent=2, allow_nan=False)
            except (TypeError, ValueError):
                return None
            return found if _is_text(found) else None
        if shape == "names" and isinstance(found, list) and all(map(_is_text, found)):
            return tuple(found)
        if isinstance(found, str):
            return found if shape == "text" and _is_text(found) else None
        if isinstance(found, int | float):
            return found if shape == ("flag" if isinstance(found, bool) else "number") else None
        return None

    def _strategy(self, code: ast.expr | None, scope: Scope) -> Setting:
        if code is None:
            return InCode(_shown(code))
        modules = self._m.modules
        policy_file = modules.sources.policy_file
        ref = top_level_name(self._m, code, scope, policy_file)
        if ref:
            exists = modules.sources.text(policy_file) is not None
            policy = modules.imported(policy_file) if exists else None
            is_lost = not exists or bool(
                policy and not policy.stars and ref not in policy.variables
            )
        else:
            is_lost = (
                isinstance(code, ast.Name)
                and modules.binding(code.id, scope) is MISSING
                and not scope.module.stars
            )
        if is_lost:
            message = (
                f"The strategy `{_shown(code)}` is not defined, so the flow won't load. Declare it "
                f"in {policy_file} and import it, or let the judge score the criterion."
            )
            self.problems.append(error("unresolved_evaluator", message, scope.source.at(code)))
        return ref or (_shown(code) if is_lost else InCode(_shown(code)))


def _kind_of(value: Value) -> str:
    return value.callee.known.removeprefix("studio.") if isinstance(value, Made) else ""


def _site_of(value: Value) -> Site | None:
    return value.arguments.site if isinstance(value, Made) else None


def _is_spread(call: ast.Call) -> bool:
    starred = any(isinstance(each, ast.Starred) for each in call.args)
    return starred or any(keyword.arg is None for keyword in call.keywords)


def _is_plain(value: Value) -> bool:
    """A constant, but for text that a page couldn't show."""
    return _is_text(value) if isinstance(value, str) else not isinstance(value, Thing)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not any("\ud800" <= each <= "\udfff" for each in value)


def _shown(code: ast.expr | None) -> str:
    """The same however the code is laid out."""
    return ast.unparse(code) if code else "**"
