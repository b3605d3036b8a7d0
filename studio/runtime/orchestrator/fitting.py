"""Whether a workflow's rules, policy and tables name things that exist. It needs only names."""

from collections.abc import Collection, Iterable, Sequence

from studio.runtime.orchestrator.checks import OrchestratorConfigError, require_known
from studio.runtime.orchestrator.config import OrchestratorConfig, placed
from studio.runtime.orchestrator.policy import VerificationLoop
from studio.runtime.orchestrator.rules import Rule, reachable


def require_own_tables(config: OrchestratorConfig, workflow: str | None) -> None:
    """A table that nothing reads may be a policy that its writer believes to be in force."""
    for table, names in (("verification", config.verification), ("rules", config.rules)):
        for name in names:
            with placed(f"{config.source}: [{table}.{name}]"):
                if workflow is None:
                    raise OrchestratorConfigError(
                        "It needs a rules_workflow() as run_turn, and that is a plain function."
                    )
                require_known("The workflow", name, [workflow], "the one that is served")


def rules_or_default(rules: Sequence[Rule], programs: Sequence[str]) -> Sequence[Rule]:
    if not rules and len(programs) != 1:
        raise OrchestratorConfigError(
            f"It has no rules, and {len(programs)} programs. Add rules, or exactly one program."
        )
    return rules or [Rule(agentic=programs[0])]


def require_targets(rules: Sequence[Rule], programs: Sequence[str], aliases: Sequence[str]) -> None:
    for rule in rules:
        if rule.agentic:
            require_known("A rule's program", rule.agentic, programs, "defined")
        if rule.agent:
            require_known("A rule's agent", rule.agent, aliases, "in [agents]")


def require_apart(evaluator: str, workers: Iterable[str | None]) -> None:
    """As a child, its questions would reach the caller, and its verdicts the memory."""
    if evaluator in workers:
        raise OrchestratorConfigError(
            f"The evaluator `{evaluator}` is also the agent of a rule or a program. "
            "It may only judge, so take it out there."
        )


def require_asker(can_ask: bool) -> None:
    """For a workflow that has a `human_review`. A policy counts in any mode, as that may change."""
    if not can_ask:
        raise OrchestratorConfigError(
            'human_review would never be asked: add a result_gate that returns "review", a '
            "verification policy or a completion gate."
        )


def require_ungated(covered: Iterable[str], gated: Collection[str | None]) -> None:
    """In any mode. Two loops would each revise what the other had passed."""
    for program in covered:
        if program in gated:
            raise OrchestratorConfigError(
                f"The program `{program}` has a completion gate, and is in agentic_programs too. "
                "Keep one of them."
            )


def require_fitting_policy(
    policy: VerificationLoop, rules: Sequence[Rule], aliases: Sequence[str]
) -> None:
    """Also when it is off, so that changing the mode alone is always safe."""
    require_known("The evaluator", policy.evaluator, aliases, "in [agents]")
    reached = list(dict.fromkeys(rule.agentic for rule in reachable(rules) if rule.agentic))
    for program in policy.agentic_programs:
        require_known("The program", program, reached, "one that the workflow's rules can reach")
