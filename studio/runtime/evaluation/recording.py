"""Tell the trace backend about finished evaluations."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from studio.runtime.bounded_json import JsonValue, bounded_mapping
from studio.runtime.evaluation.attempt import Attempt
from studio.runtime.evaluation.identity import Policy, policy_of
from studio.runtime.evaluation.result import outcome_of, pass_status
from studio.runtime.evaluation.spec import Spec
from studio.runtime.hiding import without_keys
from studio.runtime.langchain_run import run_metadata
from studio.runtime.tracing.backend import (
    TraceBackend,
    call_backend,
    captures_content,
    current_backend,
    is_local,
)
from studio.runtime.tracing.records import (
    EvaluationReport,
    Observation,
    ObservationRef,
    Score,
    new_score_id,
)
from studio.runtime.tracing.spans import ambient_target, open_observation


def start_recording(specs: Sequence[Spec], target: ObservationRef | None) -> "Recording | None":
    """Fix the target and the policies before any evaluator runs. None when nothing listens."""
    backend = current_backend()
    if backend is None:
        return None
    target = target or ambient_target(backend)
    return Recording(backend, target, specs) if target else None


class Recording:
    def __init__(
        self, backend: TraceBackend, target: ObservationRef, specs: Sequence[Spec]
    ) -> None:
        self._backend = backend
        self._target = target
        self._parent = open_observation(backend) or target
        self._policies = [policy_of(spec) for spec in specs]
        self._run = run_metadata()

    def finish(self, attempts: Sequence[Attempt]) -> None:
        for position, (attempt, policy) in enumerate(zip(attempts, self._policies, strict=True)):
            if policy.variant != attempt.spec.version:
                policy = policy_of(attempt.spec)
            publish(self._backend, self._report(attempt, policy, position), self._parent)

    def _report(self, attempt: Attempt, policy: Policy, position: int) -> EvaluationReport:
        spec, result = attempt.spec, attempt.result
        local = is_local(self._backend)
        return EvaluationReport(
            name=spec.name,
            policy_id=policy.id,
            definition_digest=policy.definition_digest,
            version=spec.version,
            threshold=spec.threshold,
            score=result.score,
            pass_status=pass_status(result, spec.threshold),
            outcome=outcome_of(result, spec.threshold),
            error_code=result.error_code,
            reason=result.reason,
            # Again, since the evaluator may have added to the dict after making its result.
            details=bounded_mapping(result.details),
            duration_seconds=attempt.duration,
            position=position,
            target=self._target,
            langgraph_node=self._run.get("langgraph_node"),
            langgraph_checkpoint_ns=self._run.get("langgraph_checkpoint_ns"),
            exception=attempt.error if local else None,
            judge_calls=tuple(call.read() for call in attempt.watch.calls if local),
            policy_variant=policy.variant,
            started_at=datetime.now(UTC) - timedelta(seconds=time.perf_counter() - attempt.began),
            score_id=None if result.score is None else new_score_id(),
        )


def publish(backend: TraceBackend, report: EvaluationReport, parent: ObservationRef) -> None:
    """One evaluation as its observation, its score if it has one, and the report itself."""
    if report.reason or report.details:
        # An evaluator may quote its client's error, and these are sent even with no content.
        reason, details = without_keys((report.reason, dict(report.details)))
        report = replace(report, reason=reason, details=details)
    stated: dict[str, JsonValue] = {
        "policyVariant": report.policy_variant,
        "threshold": report.threshold,
    }
    call_backend(backend, "on_observation", _observation(report, stated, parent))
    if report.score is not None and report.score_id is not None:
        score = Score(
            name=report.name,
            value=report.score,
            target=report.target,
            metadata={**stated, "passStatus": report.pass_status},
            id=report.score_id,
            evaluation_id=report.id,
            comment=report.reason if captures_content(backend) else None,
        )
        call_backend(backend, "on_score", score)
    call_backend(backend, "on_evaluation", report)


def _observation(
    report: EvaluationReport, stated: dict[str, JsonValue], parent: ObservationRef
) -> Observation:
    output: dict[str, JsonValue] = {
        "passStatus": report.pass_status,
        "reason": report.reason,
        "details": dict(report.details),
    }
    if report.error_code is not None:
        output["errorCode"] = report.error_code
    if report.target.observation_id is None:
        evaluated = {"evaluatedTraceId": report.target.trace_id}
    else:
        evaluated = {"evaluatedObservationId": report.target.observation_id}
    return Observation(
        name=f"evaluation:{report.name}",
        kind="evaluator",
        trace_id=parent.trace_id,
        id=report.id,
        parent_id=parent.observation_id,
        started_at=report.started_at,
        duration_seconds=report.duration_seconds,
        metadata={**stated, **evaluated},
        output=output,
        error_type=report.error_code,
    )
