"""From a workflow's parts to what Studio shows of it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from typing import Literal, TypeVar

from graph_ir import Diagnostic, Location
from graph_ir.declarations import UNREAD, Code, Declaration, is_known
from graph_ir.errors import warning
from studio.runtime.credentials import shown_url
from studio.runtime.orchestrator.checks import OrchestratorConfigError, checked_choice
from studio.runtime.orchestrator.completion.gate import HOOKS, CompletionGate, engine_named
from studio.runtime.orchestrator.executor import AgenticExecutor
from studio.runtime.orchestrator.policy import MODES, VerificationLoop
from studio.workspace.orchestration.facts import (
    Capability,
    Child,
    Gate,
    Hook,
    Policy,
    Program,
    Route,
    Workflow,
)
from studio.workspace.orchestration.parts import (
    Parts,
    children_of,
    declarations,
    gate_of,
    hooks_of,
    listed,
    name_of,
)

_T = TypeVar("_T")
_LIMITS = ("max_seconds", "max_cost", "max_repeated_failures")
_DEFAULTS = {
    each.name: each.default for kind in (AgenticExecutor, VerificationLoop) for each in fields(kind)
}


def describe(parts: Parts) -> Workflow:
    rules, policies = parts.rules.in_force, parts.policies.in_force
    programs = tuple(_program(each, parts) for each in declarations(parts.programs))
    routes = tuple(_routes(declarations(rules)))
    if not rules and len(parts.programs) == len(programs) == 1:
        routes = (Route(programs[0].location, "program", programs[0].name, (), implied=True),)
    gaps = {
        "name": parts.name is None,
        "routes": UNREAD in (rules or parts.programs),
        "programs": UNREAD in parts.programs,
        "agents": UNREAD in parts.agents,
        "verification": UNREAD in policies or parts.policies.clashes,
        "completion_gate": UNREAD in map(gate_of, declarations(parts.programs)),
    }
    stated = None if gaps["verification"] else next(iter(declarations(policies)), None)
    return Workflow(
        parts.name,
        parts.call.location,
        parts.config.path,
        parts.config.exists,
        routes,
        programs,
        tuple(
            Child(alias, _shown_target(target), at)
            for alias, (target, at) in parts.agents.items()
            if isinstance(alias, str)
        ),
        _policy(stated, "code" if policies is parts.policies.code else "toml") if stated else None,
        tuple(name for name, is_gap in gaps.items() if is_gap),
        _lock(parts),
    )


def _setting(declared: Declaration, name: str, kind: type[_T]) -> _T | None:
    value = declared.get(name, _DEFAULTS.get(name))
    return value if type(value) is kind else None


def _shown_target(target: object) -> str | None:
    """An address may hold a password."""
    if not isinstance(target, str):
        return None
    return target if target.startswith("registry:") else shown_url(target)


def _routes(rules: list[Declaration]) -> Iterator[Route]:
    reachable = True
    for rule in rules:
        route = Route(rule.location, None, None, _conditions(rule), None, reachable)
        if name := _setting(rule, "agentic", str):
            route = replace(route, kind="program", target=name, read_only=False)
        elif name := _setting(rule, "agent", str):
            read_only = rule.get("read_only", False)
            known = read_only if isinstance(read_only, bool) else None
            route = replace(route, kind="agent", target=name, read_only=known)
        reachable &= route.conditions != ()
        yield route


def _conditions(rule: Declaration) -> tuple[str, ...] | None:
    keywords, equals, when = rule.get("keywords", []), rule.get("equals", {}), rule.get("when")
    if not (isinstance(keywords, list) and isinstance(equals, dict)):
        return None
    if not is_known([keywords, equals, when]):
        return None
    words = ["the text has " + " or ".join(map(_quoted, keywords))] if keywords else []
    words += [f"{name} is {_quoted(value)}" for name, value in equals.items()]
    if when is not None:
        words.append(f"{(name_of(when) or 'a function').replace('<lambda>', 'a lambda')} is true")
    return tuple(words)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _program(program: Declaration, parts: Parts) -> Program:
    shared = {each.name: each.location for each in parts.tools if isinstance(each, Code)}
    safe = listed(program.get("read_only", []))

    def capability(kind: Literal["tool", "agent"], name: str | None, at: Location) -> Capability:
        is_settled = not safe or (name is not None and (name in safe or is_known(safe)))
        return Capability(kind, name, name in safe if is_settled else None, at)

    found = []
    for tool in listed(program.get("tools", [])):
        at = shared.get(tool) if isinstance(tool, str) else getattr(tool, "location", None)
        found.append(capability("tool", name_of(tool), at or program.place("tools")))
    for alias in map(name_of, children_of(program)):
        at = parts.agents[alias][1] if alias and alias in parts.agents else None
        found.append(capability("agent", alias, at or program.place("agents")))
    return Program(
        name_of(program),
        program.location,
        tuple(found),
        _setting(program, "max_steps", int),
        _setting(program, "max_tool_calls", int),
        tuple(
            (name, limit if isinstance(limit, int | float) else None)
            for name in _LIMITS
            if (limit := program.settings.get(name)) is not None
        ),
        _gate(gate, parts) if isinstance(gate := gate_of(program), Declaration) else None,
    )


def _gate(gate: Declaration, parts: Parts) -> Gate:
    shared = {each.name: each.location for each in hooks_of(parts) if isinstance(each, Code)}

    def texts(setting: str) -> tuple[str, ...] | None:
        values = listed(gate.get(setting, []))
        found = tuple(each for each in values if isinstance(each, str))
        return found if len(found) == len(values) else None

    def hook(point: str, given: object) -> Hook:
        at = shared.get(given) if isinstance(given, str) else getattr(given, "location", None)
        name = name_of(given)
        return Hook(point, name and name.replace("<lambda>", "a lambda"), at or gate.place(point))

    engine, budget = None, gate.get("max_revisions", CompletionGate().max_revisions)
    with suppress(OrchestratorConfigError):
        engine = engine_named(gate.get("judgment_engine", "llm"))
    return Gate(
        gate.location,
        engine,
        budget if type(budget) is int else None,
        texts("requirements"),
        texts("required_actions"),
        texts("personal_sources"),
        tuple(hook(point, given) for point in HOOKS if (given := gate.get(point)) is not None),
        tuple((name, gate.place(name)) for name in gate.lines),
    )


def _policy(policy: Declaration, source: Literal["toml", "code"]) -> Policy:
    def choice(name: str, *choices: str) -> str | None:
        with suppress(OrchestratorConfigError):
            return checked_choice(name, _setting(policy, name, str), choices)
        return None

    names = [name_of(each) for each in listed(policy.get("agentic_programs"))]
    return Policy(
        source,
        policy.location,
        choice("mode", *MODES),
        _setting(policy, "evaluator", str),
        _setting(policy, "policy_id", str),
        None if None in names else tuple(filter(None, names)),
        _setting(policy, "max_revisions", int),
        choice("on_truncated", "allow", "review"),
        tuple((name, policy.place(name)) for name in policy.lines),
    )


def _lock(parts: Parts) -> Diagnostic | None:
    homes, at = parts.policies, parts.call.place("verification")
    if homes.clashes:
        message = f"Both the code and {parts.config.path} state a policy. Keep one of them."
    elif in_code := declarations(homes.code):
        message, at = "This policy is set in code. Change its mode there:", in_code[0].place("mode")
    elif declarations(homes.toml):
        return None
    elif parts.name is None and UNREAD in homes.in_force:
        message, at = "The workflow is not statically known.", parts.call.place("name")
    elif homes.code:
        message = "The policy comes from code that Studio can't follow."
    elif homes.toml:
        message, at = "[verification] can't be read.", parts.config.place("verification")
        if parts.config.unread:
            return parts.config.unread
    else:
        return None
    return warning("mode_not_editable", message, at)
