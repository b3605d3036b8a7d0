"""A node's evaluation settings, as its call or its `evaluated` wrapper states them."""

import ast
from dataclasses import dataclass, field, replace
from typing import Any

from graph_ir.errors import error, warning
from graph_ir.model import Diagnostic, Location, Wiring
from graph_ir.reading.actions import Action
from graph_ir.reading.steps import NodeStep, argument_code
from graph_ir.static.machine import Machine
from graph_ir.static.references import top_level_name
from graph_ir.static.values import (
    MISSING,
    Arguments,
    Items,
    Scope,
    Site,
    Symbol,
    Thing,
    as_text,
)

KEYWORDS = {
    "evaluators": "evaluators",
    "timeout_seconds": "evaluator_timeout_seconds",
    "when": "when",
    "input_key": "input_key",
    "output_key": "output_key",
}
"""The keyword that sets each field of `Wiring`."""
NODE_ONLY = ("when", "input_key", "output_key")
"""The settings that a server doesn't take."""
PACING = {"background": "evaluator_background", "sample_rate": "evaluator_sample_rate"}
"""The keywords that say how production runs the evaluators."""
_ALL_KEYWORDS = KEYWORDS | PACING
_EXPECTED = {
    "timeout_seconds": "a positive number of seconds, or None for no limit",
    "when": '"always" or "final"',
    "input_key": "the name of a state field",
    "output_key": "the name of a state field",
    "background": "True or False",
    "sample_rate": "a number from 0 to 1",
}
_UNSET = Wiring()


@dataclass(slots=True)
class Evaluation:
    wiring: Wiring = _UNSET
    holder: Site | None = None
    """The call that holds the settings, if any does."""
    wrapped: bool = False
    background: bool = False
    sample_rate: float = 1.0
    unknown: list[str] = field(default_factory=list)
    undefined: list[str] = field(default_factory=list)
    locked: Diagnostic | None = None
    problems: list[Diagnostic] = field(default_factory=list)

    def lock(self, reason: Diagnostic) -> None:
        self.locked = self.locked or reason
        if reason.severity == "error":
            self.problems.append(reason)


def read_evaluation(m: Machine, step: NodeStep, action: Action, takes_keywords: bool) -> Evaluation:
    found, at = Evaluation(), step.site.location
    holders = list(action.wrappers)
    if not step.arguments.keywords.keys().isdisjoint(_ALL_KEYWORDS.values()):
        if takes_keywords:
            holders.insert(0, step.arguments)
        else:
            message = (
                "A plain StateGraph accepts evaluation keywords on add_node and ignores them. "
                "Move them into evaluated(action, evaluators=[...]), or use GraphBuilder."
            )
            found.lock(error("ignored_evaluators", message, at))
    if takes_keywords and step.arguments.open and not holders:
        holders.append(step.arguments)
    if len(holders) > 1:
        message = "This node is given evaluators in two places. Merge them into one to edit them."
        found.lock(warning("wiring_not_editable", message, at))
    if holders and holders[0].site:
        found.holder, found.wrapped = holders[0].site, holders[0] is not step.arguments
        _read_settings(holders[0], holders[0].site, found)
        for holder in holders:
            if holder.site:
                _read_evaluators(m, holder, holder.site, found)
    return found


def is_valid(name: str, value: object) -> bool:
    if name == "when":
        return value in ("always", "final")
    if name == "background":
        return isinstance(value, bool)
    if name == "sample_rate":
        return type(value) in (int, float) and isinstance(value, int | float) and 0 <= value <= 1
    if name == "timeout_seconds" and value is not None:
        return type(value) in (int, float) and isinstance(value, int | float) and 0 < value < 1e300
    return value is None or isinstance(value, str)


def invalid(name: str, at: Location) -> Diagnostic:
    return error("invalid_wiring", f"{_ALL_KEYWORDS[name]} must be {_EXPECTED[name]}.", at)


def _read_settings(arguments: Arguments, site: Site, found: Evaluation) -> None:
    settings: dict[str, Any] = {}
    for name in _EXPECTED:
        value = arguments.keywords.get(_ALL_KEYWORDS[name], MISSING)
        value = as_text(value) or value
        if value is MISSING and not arguments.open:
            continue
        if isinstance(value, Thing):
            found.unknown.append(name)
        elif is_valid(name, value):
            settings[name] = float(value) if type(value) is int else value
        else:
            found.unknown.append(name)
            found.problems.append(invalid(name, site.location))
    found.background = settings.pop("background", found.background)
    found.sample_rate = settings.pop("sample_rate", found.sample_rate)
    found.wiring = Wiring(**settings)
    spelled = {keyword.arg for keyword in site.call.keywords}
    if arguments.open or (arguments.keywords.keys() & KEYWORDS.values()) - spelled:
        message = "These settings come through * or **. Write them out to edit them here."
        found.lock(warning("wiring_not_editable", message, site.location))


def _read_evaluators(m: Machine, arguments: Arguments, site: Site, found: Evaluation) -> None:
    value = arguments.keywords.get("evaluators")
    code = argument_code(site.call, None, "evaluators")
    if value is None:
        found.unknown += ["evaluators"] if arguments.open else []
        return
    if not isinstance(value, Items) or not value.display:
        found.unknown.append("evaluators")
        found.lock(_foreign("The list of evaluators is computed", site.location))
        return
    literal, scope = value.display
    if scope.source is not site.source:
        found.lock(_foreign("The list of evaluators is another module's", site.location))
    elif literal is not code or isinstance(literal, ast.Set):
        message = (
            "This list of evaluators may be shared with other nodes. Edit it in the code, or write "
            "it out as evaluators=[...] on this node."
        )
        found.lock(warning("wiring_not_editable", message, scope.source.at(literal)))
    if any(isinstance(element, ast.Starred) for element in literal.elts):
        found.unknown.append("evaluators")
    refs = [_reference(m, element, scope, found) for element in literal.elts]
    found.wiring = replace(found.wiring, evaluators=(*found.wiring.evaluators, *refs))


def _reference(m: Machine, code: ast.expr, scope: Scope, found: Evaluation) -> str:
    modules, at = m.modules, scope.source.at(code)
    policy_file = modules.sources.policy_file
    exists = modules.sources.text(policy_file) is not None
    policy = modules.imported(policy_file) if exists else None
    if name := top_level_name(m, code, scope, policy_file):
        if not exists or (policy and not policy.stars and name not in policy.variables):
            found.undefined.append(name)
        return name
    text = scope.source.segment(code)
    binding = modules.binding(code.id, scope) if isinstance(code, ast.Name) else None
    if not isinstance(code, ast.Name) or isinstance(binding, Symbol):
        what = "made inline" if isinstance(code, ast.Call) else f"not a name from {policy_file}"
        found.lock(_foreign(f"The evaluator `{' '.join(text.split())[:60]}` is {what}", at))
    elif binding is MISSING:
        found.undefined += [] if scope.module.stars else [text]
    elif policy and text in policy.variables:
        message = f"`{text}` here is not the `{text}` of {policy_file}. Rename one of them."
        found.lock(error("name_conflict", message, at))
    return text


def _foreign(what: str, at: Location) -> Diagnostic:
    advice = "Give each evaluator a top-level name in the policy file, and list those names here."
    return error("evaluator_not_editable", f"{what}. {advice}", at)
