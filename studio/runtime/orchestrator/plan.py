"""A workflow joined with its TOML and its agents. What doesn't fit is refused here, at start-up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from studio.runtime.evaluation.fingerprint import Fingerprint
from studio.runtime.evaluation.policy import digest_text
from studio.runtime.orchestrator.checks import OrchestratorConfigError, require_known
from studio.runtime.orchestrator.completion.gate import HOOKS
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
from studio.runtime.orchestrator.tools import Tool, child_tool, local_tool
from studio.runtime.orchestrator.workflow import Workflow
from studio.runtime.serving.client import AgentClient


@dataclass(frozen=True, slots=True)
class Program:
    executor: AgenticExecutor
    tools: Mapping[str, Tool]
    hooks_digest: str = ""
    """Of its gate's hooks, read before a call can change what they hold."""


@dataclass(frozen=True, slots=True)
class Plan:
    workflow: Workflow
    rules: Sequence[Rule]
    programs: Mapping[str, Program]
    policy: VerificationLoop | None
    agents: Mapping[str, AgentClient]

    @property
    def personal_sources(self) -> set[str]:
        """Of all its gates, as its programs share one memory."""
        gates = (each.executor.completion_gate for each in self.programs.values())
        return {name for gate in gates if gate for name in gate.personal_sources}


def planned(
    workflow: Workflow, config: OrchestratorConfig, agents: Mapping[str, AgentClient]
) -> Plan:
    name, aliases = workflow.name, list(agents)
    require_own_tables(config, name)
    for table, in_file, in_code in (
        ("verification", config.verification, workflow.verification),
        ("rules", config.rules, workflow.rules),
    ):
        if in_code and name in in_file:
            raise OrchestratorConfigError(
                f"The workflow `{name}` has {table}= in its code and [{table}.{name}] in "
                f"{config.source}. Keep one of them."
            )
    shared = _by_name(map(local_tool, workflow.tools))
    programs: dict[str, Program] = {}
    for executor in (*workflow.programs, *config.programs.values()):
        with placed(f"The program `{executor.name}`"):
            if executor.name in programs:
                raise OrchestratorConfigError("It is defined twice. Keep one definition.")
            programs[executor.name] = _program(_with_hooks(executor, workflow), shared, aliases)
    gated = [name for name, each in programs.items() if each.executor.completion_gate]
    policy = workflow.verification or config.verification.get(name)
    with placed(f"The workflow `{name}`"):
        rules = rules_or_default(workflow.rules or config.rules.get(name, ()), list(programs))
        require_targets(rules, list(programs), aliases)
        if workflow.human_review:
            require_asker(bool(workflow.result_gate or policy or gated))
    if policy:
        in_toml = f"{config.source}: [verification.{name}]"
        with placed(f"The verification= of `{name}`" if workflow.verification else in_toml):
            require_fitting_policy(policy, rules, aliases)
            require_ungated(policy.agentic_programs, gated)
            children = (alias for each in programs.values() for alias in each.executor.children)
            require_apart(policy.evaluator, [*children, *(rule.agent for rule in rules)])
    return Plan(workflow, rules, programs, policy, agents)


def _program(executor: AgenticExecutor, shared: Mapping[str, Tool], aliases: list[str]) -> Program:
    listed = []
    for given in executor.tools:
        if isinstance(given, str):
            require_known("The tool", given, list(shared), "in the workflow's tools=")
        listed.append(shared[given] if isinstance(given, str) else local_tool(given))
    for alias, purpose in executor.children.items():
        require_known("The agent", alias, aliases, "in [agents]")
        listed.append(child_tool(alias, purpose))
    tools = _by_name(listed)
    for name in executor.read_only:
        require_known("The read_only name", name, list(tools), "one of its tools or agents")
    if (gate := executor.completion_gate) is None:
        return Program(executor, tools)
    for setting in ("required_actions", "personal_sources"):
        for name in getattr(gate, setting):
            require_known(f"The {setting} name", name, list(tools), "one of its tools or agents")
    hooks = Fingerprint().of([getattr(gate, name) for name in HOOKS])
    return Program(executor, tools, digest_text(hooks))


def _with_hooks(executor: AgenticExecutor, workflow: Workflow) -> AgenticExecutor:
    """With a function for each hook that its gate gives by name."""
    if (gate := executor.completion_gate) is None:
        return executor
    known = {hook.__name__: hook for hook in workflow.hooks}
    found: dict[str, Any] = {}
    for setting in HOOKS:
        if isinstance(name := getattr(gate, setting), str):
            require_known("The hook", name, list(known), "in the workflow's hooks=")
            found[setting] = known[name]
    return replace(executor, completion_gate=replace(gate, **found))


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise OrchestratorConfigError(f"Two tools or agents are called `{tool.name}`.")
    return named
