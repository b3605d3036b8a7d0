"""What start-up would refuse in a workflow, asked of the runtime's own checks.

A check is made only when all that it depends on is known.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from graph_ir import Diagnostic, Location
from graph_ir.declarations import Code, Declaration, is_known
from graph_ir.errors import error
from studio.runtime.orchestrator.checks import checked_name, require_known
from studio.runtime.orchestrator.completion.gate import HOOKS, CompletionGate
from studio.runtime.orchestrator.config import OrchestratorConfig, placed
from studio.runtime.orchestrator.executor import AgenticExecutor
from studio.runtime.orchestrator.fitting import (
    require_apart,
    require_asker,
    require_fitting_policy,
    require_own_tables,
    require_targets,
    require_ungated,
    rules_or_default,
)
from studio.runtime.orchestrator.policy import VerificationLoop
from studio.runtime.orchestrator.rules import Rule
from studio.runtime.orchestrator.workflow import rules_workflow
from studio.workspace.orchestration.config_file import CODE, ConfigFile, first_named
from studio.workspace.orchestration.facts import Route, Workflow
from studio.workspace.orchestration.parts import (
    Parts,
    children_of,
    declarations,
    gate_of,
    hooks_of,
    listed,
    name_of,
)

_CALLS: dict[str, Callable[..., object]] = {
    "rules_workflow": rules_workflow,
    "Rule": Rule,
    "AgenticExecutor": AgenticExecutor,
    "VerificationLoop": VerificationLoop,
    "CompletionGate": CompletionGate,
}
# For what a call needs, and is given by code that can't be read.
_STAND_INS: dict[str, object] = {
    **dict.fromkeys(["name", "evaluator", "policy_id", "agentic", "agent"], "?"),
    "agentic_programs": ["?"],
    **dict.fromkeys(["input_price", "output_price"], 1),
}


class Checks:
    def __init__(self, config: ConfigFile) -> None:
        self.found: list[Diagnostic] = list(config.problems)
        self._config = config

    def own_tables(self, workflow: str | None) -> None:
        """`workflow` is `None` when `run_turn` is a plain function."""
        for table in ("verification", "rules"):
            for name in self._config.entries(table):
                alone: dict[str, Any] = {table: {name: None}}
                with self._at(self._config.place(table, name)):
                    require_own_tables(OrchestratorConfig("", **alone), workflow)

    def workflow(self, parts: Parts, shown: Workflow) -> None:
        in_code = [parts.call, *parts.rules.code, *parts.policies.code, *parts.programs]
        in_code += filter(None, map(gate_of, declarations(parts.programs)))
        for each in declarations(in_code):
            if each.location.file != self._config.path:
                self._call(each)
        if parts.name is not None:
            self.own_tables(parts.name)
            self._one_home(parts)
        aliases = _names(list(parts.agents))
        self._programs(parts, aliases)
        self._gates(parts, shown)
        before = len(self.found)
        self._routes(parts, shown, aliases)
        self._policy(shown, aliases, routes_are_sound=len(self.found) == before)

    @contextmanager
    def _at(self, at: Location, about: Declaration | None = None) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as refusal:
            message = str(refusal).removeprefix(": ")
            if about and (key := first_named(about.settings, message)):
                at = about.place(key)
            self.found.append(error(CODE, message, at))

    def _call(self, call: Declaration) -> None:
        """The runtime's own class is given the constants, and nothing of the project's."""
        make = _CALLS[call.kind]
        signature = inspect.signature(make)
        with self._at(call.location, call):
            for key in call.settings:
                holder = f"one that {call.kind} takes"
                require_known("The keyword", key, list(signature.parameters), holder)
            if call.open:
                return
            try:
                given = signature.bind(*call.positional, **call.settings).arguments
            except TypeError as mistake:
                raise TypeError(f"{call.kind}(): {mistake}.") from None
            constants = {key: value for key, value in given.items() if _is_constant(value)}
            stand_ins = {key: _STAND_INS[key] for key in given if key in _STAND_INS}
            # Of `agentic` and `agent`, the one that isn't known may be None.
            if not {"agentic", "agent"} <= given.keys() or is_known(dict(given)):
                make(**stand_ins | constants)

    def _one_home(self, parts: Parts) -> None:
        for table, homes in (("verification", parts.policies), ("rules", parts.rules)):
            if homes.clashes:
                message = (
                    f"The workflow `{parts.name}` has {table}= in its code and "
                    f"[{table}.{parts.name}] in {self._config.path}. Keep one of them."
                )
                self.found.append(error(CODE, message, parts.call.place(table)))

    def _programs(self, parts: Parts, aliases: list[str] | None) -> None:
        shared, seen = _names(parts.tools), set()
        for program in declarations(parts.programs):
            name, tools = name_of(program), listed(program.get("tools", []))
            if name in seen:
                message = f"The program `{name}` is defined twice. Keep one definition."
                self.found.append(error(CODE, message, program.location))
            seen |= {name} if name else set()
            own = [*tools, *children_of(program)]
            for setting, what, values, known, holder in (
                ("tools", "The tool", tools, shared, "in the workflow's tools="),
                ("agents", "The agent", children_of(program), aliases, "in [agents]"),
                (
                    "read_only",
                    "The read_only name",
                    listed(program.get("read_only", [])),
                    _names(own),
                    "one of its tools or agents",
                ),
            ):
                for value in values:
                    if isinstance(value, str) and known is not None:
                        with self._at(program.place(setting)):
                            require_known(what, value, known, holder)

    def _gates(self, parts: Parts, shown: Workflow) -> None:
        hooks = _names(hooks_of(parts))
        for program in declarations(parts.programs):
            if not isinstance(gate := gate_of(program), Declaration):
                continue
            own = _names([*listed(program.get("tools", [])), *children_of(program)])
            for setting in ("required_actions", "personal_sources"):
                for name in listed(gate.get(setting, [])):
                    if isinstance(name, str) and own is not None:
                        with self._at(gate.place(setting)):
                            what = f"The {setting} name"
                            require_known(what, name, own, "one of its tools or agents")
            for point in HOOKS:
                if isinstance(name := gate.get(point), str) and hooks is not None:
                    with self._at(gate.place(point)):
                        require_known("The hook", name, hooks, "in the workflow's hooks=")
        if policy := shown.policy:
            with self._at(policy.place("agentic_programs")):
                require_ungated(policy.agentic_programs or (), [it.name for it in shown.gated])
        elif isinstance(parts.call.get("human_review"), Code | Declaration):
            may_ask = {"programs", "verification", "completion_gate"} & {*shown.unknown}
            with self._at(parts.call.place("human_review")):
                require_asker(bool(parts.call.get("result_gate") or shown.gated or may_ask))

    def _routes(self, parts: Parts, shown: Workflow, aliases: list[str] | None) -> None:
        programs, stated = _names(parts.programs), parts.rules.in_force
        if not stated and programs is not None and not self._has_stray("rules", parts.name):
            with self._at(parts.call.location), placed(f"The workflow `{parts.name or '?'}`"):
                rules_or_default([], programs)
        for rule, route in zip(declarations(stated), shown.routes, strict=False):
            known = programs if route.kind == "program" else aliases
            if known is not None and (alike := _as_rule(route)):
                with self._at(rule.place("agentic" if alike.agentic else "agent")):
                    require_targets([alike], known, known)

    def _has_stray(self, table: str, name: str | None) -> bool:
        """A table under a mistyped name is reported as that, and not also as missing."""
        return any(key != name for key in self._config.entries(table))

    def _policy(
        self, shown: Workflow, aliases: list[str] | None, *, routes_are_sound: bool
    ) -> None:
        if (policy := shown.policy) is None:
            return
        if policy.evaluator and aliases is not None:
            with self._at(policy.place("evaluator")):
                require_known("The evaluator", policy.evaluator, aliases, "in [agents]")
        rules = [rule for rule in map(_as_rule, shown.routes) if rule]
        children = [it.name for p in shown.programs for it in p.capabilities if it.kind != "tool"]
        if policy.evaluator:
            with self._at(policy.place("evaluator")):
                require_apart(policy.evaluator, [*children, *(rule.agent for rule in rules)])
        is_whole = "routes" not in shown.unknown and len(rules) == len(shown.routes)
        if not (routes_are_sound and is_whole and rules):
            return
        for name in filter(_is_name, policy.agentic_programs or ()):
            alone = VerificationLoop(evaluator="?", policy_id="?", agentic_programs=[name])
            with self._at(policy.place("agentic_programs")):
                require_fitting_policy(alone, rules, ["?"])


def _names(values: Sequence[object]) -> list[str] | None:
    names = [name_of(each) for each in values]
    return None if None in names else [name for name in names if name]


def _is_name(name: str | None) -> bool:
    try:
        return bool(checked_name("", name))
    except ValueError:
        return False


def _as_rule(route: Route) -> Rule | None:
    """One that leads to the same place, and takes every request only if that is known."""
    if not _is_name(route.target):
        return None
    keywords = () if route.conditions == () else ("?",)
    if route.kind == "program":
        return Rule(agentic=route.target, keywords=keywords)
    return Rule(agent=route.target, keywords=keywords)


def _is_constant(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_constant, [*value, *value.values()]))
    if isinstance(value, list):
        return all(map(_is_constant, value))
    return isinstance(value, str | int | float | None)
