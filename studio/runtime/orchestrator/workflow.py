"""`rules_workflow()`: a workflow as its code states it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from studio.runtime.orchestrator.checks import (
    OrchestratorConfigError,
    checked_name,
    require_function,
)
from studio.runtime.orchestrator.completion.hooks import Completion
from studio.runtime.orchestrator.executor import AgenticExecutor
from studio.runtime.orchestrator.hooks import Candidate, FinalResponse, HumanReviewPort
from studio.runtime.orchestrator.policy import VerificationLoop
from studio.runtime.orchestrator.rules import Rule, RuleSource
from studio.runtime.verification.review.records import Source


@dataclass(frozen=True, slots=True)
class Workflow:
    name: str
    source: RuleSource
    rules: Sequence[Rule]
    programs: Sequence[AgenticExecutor]
    tools: Sequence[object]
    verification: VerificationLoop | None
    result_gate: Callable[[Candidate], object] | None
    human_review: HumanReviewPort | None
    final_response: Callable[[Candidate], object] | None
    output_guardrails: Sequence[Callable[[FinalResponse], object]]
    hooks: Sequence[Callable[[Completion], object]] = ()

    def port_for(self, source: Source) -> HumanReviewPort | None:
        """A port that was written for `result_gate` must not come to overrule an evaluator."""
        port = self.human_review
        if port is None or port.sources is not None:
            return port if port and source in (port.sources or ()) else None
        return port if source == "result_gate" or self.result_gate is None else None


def rules_workflow(
    *,
    name: str,
    source: RuleSource | None = None,
    rules: Sequence[Rule] = (),
    programs: Sequence[AgenticExecutor] = (),
    tools: Sequence[object] = (),
    verification: VerificationLoop | None = None,
    result_gate: Callable[[Candidate], object] | None = None,
    human_review: HumanReviewPort | None = None,
    final_response: Callable[[Candidate], object] | None = None,
    output_guardrails: Sequence[Callable[[FinalResponse], object]] = (),
    hooks: Sequence[Callable[[Completion], object]] = (),
) -> Workflow:
    """Pass the result as `run_turn`. Rules, programs and the policy may be in the TOML instead."""
    checked_name("A workflow's name", name)
    for setting, values in (
        ("rules", rules),
        ("programs", programs),
        ("tools", tools),
        ("output_guardrails", output_guardrails),
        ("hooks", hooks),
    ):
        if not isinstance(values, list | tuple):
            raise OrchestratorConfigError(f"{setting} must be a list.")
    _require_kind("source", [source] if source else [], RuleSource)
    _require_kind("rules", rules, Rule)
    _require_kind("programs", programs, AgenticExecutor)
    _require_kind("verification", [verification] if verification else [], VerificationLoop)
    _require_kind("human_review", [human_review] if human_review else [], HumanReviewPort)
    require_function("result_gate", result_gate)
    require_function("final_response", final_response)
    for guardrail in output_guardrails:
        require_function("Each of output_guardrails", guardrail)
    for hook in hooks:
        if not callable(hook) or not getattr(hook, "__name__", "").isidentifier():
            raise OrchestratorConfigError("Each of hooks must be a function that has a name.")
    if len({hook.__name__ for hook in hooks}) < len(hooks):
        raise OrchestratorConfigError("Two of hooks have the same name.")
    return Workflow(
        name,
        source or RuleSource.request(),
        tuple(rules),
        tuple(programs),
        tuple(tools),
        verification,
        result_gate,
        human_review,
        final_response,
        tuple(output_guardrails),
        tuple(hooks),
    )


def _require_kind(setting: str, values: Sequence[object], kind: type) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise OrchestratorConfigError(
                f"{setting} takes {kind.__name__} or a subclass, not {type(value).__name__}."
            )
