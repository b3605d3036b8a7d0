"""One call of the evaluator, and what the engine makes of it."""

import hashlib
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from studio.runtime.orchestrator.state import Work
from studio.runtime.orchestrator.steps.candidates import candidate_in
from studio.runtime.orchestrator.steps.moves import HOW_TO_RETRY, Move, Run, failing
from studio.runtime.orchestrator.steps.snapshots import present_target, reconciled
from studio.runtime.orchestrator.steps.verdicts import (
    RETRYABLE,
    EvaluatorError,
    evidence_in,
    verdict_of,
)
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.verification.decision import VerificationDecision
from studio.runtime.verification.engine import Judged, Objection, Progress, Unjudged, transition
from studio.runtime.verification.event import VerificationEvent
from studio.runtime.verification.judgements import CriterionScore, Judgement, Verdict
from studio.runtime.verification.projection import project_request
from studio.runtime.verification.recording import verification_span

# Fixed texts: an evaluator's own words may quote the answer that it is holding back.
_REFUSALS: dict[Objection | None, tuple[str, str]] = {
    "exhausted": (
        "VERIFICATION_EXHAUSTED",
        "The answer did not pass verification, and no revision is left.",
    ),
    "review": (
        "VERIFICATION_REVIEW_REQUIRED",
        "The answer needs a person's review, and was not released.",
    ),
    "unseen": (
        "VERIFICATION_REVIEW_REQUIRED",
        "The evaluator saw only part of the answer, so it needs a review.",
    ),
    "unsafe": (
        "VERIFICATION_REVISION_UNSAFE",
        "The answer did not pass verification. It was not revised, because making it had side "
        "effects, and those stand.",
    ),
}
_FOR_A_PERSON: frozenset[Objection] = frozenset({"review", "unseen"})
_VERDICTS: dict[str, Verdict] = {"pass": "passed", "revise": "failed", "review": "review"}


async def verify(work: Work, run: Run) -> Move:
    policy, checkpoint = reconciled(work, run.plan)
    target = await present_target(checkpoint, run.plan)
    if target and not checkpoint.target:
        return Move("snapshot", work)
    execution, turn = work.execution, work.turn
    assert execution.candidate, "it was reconciled"
    projected = project_request(
        policy_id=policy.policy_id,
        agentic_program=turn.program or "",
        request=turn.request,
        candidate=execution.candidate,
        evidence=evidence_in(work),
    )
    with verification_span(execution.candidate) as record:
        began = time.perf_counter()
        verdict: VerificationDecision | EvaluatorError = "VERIFICATION_EVALUATOR_UNAVAILABLE"
        if target:
            verdict = await verdict_of(run.plan.agents[policy.evaluator], projected.request)
        decision = None if isinstance(verdict, str) else verdict
        finding = (
            Judged(decision.decision, partial=projected.truncated)
            if decision
            else Unjudged(retryable=verdict in RETRYABLE)
        )
        has_port = run.plan.workflow.port_for("verification") is not None
        rules = replace(policy.rules, holds=_FOR_A_PERSON) if has_port else policy.rules
        progress = transition(rules, checkpoint.progress, finding)
        enforced = transition(replace(policy.rules, blocking=True), checkpoint.progress, finding)
        failure = _failure(enforced, verdict)
        record(
            VerificationEvent(
                event_id=hashlib.sha256(f"{turn.id}/{progress.judge_calls}".encode()).hexdigest(),
                turn_id=turn.id,
                workflow=run.plan.workflow.name,
                policy_id=policy.policy_id,
                policy_digest=checkpoint.policy_digest,
                mode=policy.mode,
                agentic_program=turn.program or "",
                route_decision=turn.route,
                evaluator=checkpoint.target,
                attempt=progress.judge_calls,
                revisions=progress.revisions,
                decision=decision.decision if decision else "error",
                error_code=failure.code if failure and not decision else None,
                action=_action(progress),
                enforce_action=_action(enforced),
                failure_code=failure.code if failure else None,
                summary=decision.summary if decision else "",
                criteria=decision.criteria if decision else (),
                candidate_digest=progress.candidate_digest,
                candidate_truncated=projected.truncated,
                side_effects=execution.side_effects,
                latency_seconds=time.perf_counter() - began,
                replay_request=projected.request,
                recorded_at=datetime.now(UTC),
            )
        )
    work = replace(work, verification=replace(checkpoint, progress=progress))
    if has_port:
        judgement = _judgement(work, policy.policy_id, verdict, progress)
        work = replace(work, attempts=(*work.attempts[: progress.revisions], judgement))
    if progress.stage in ("accept", "hold"):
        return Move("finalize" if progress.stage == "accept" else "hold", work)
    if failure:
        return failing(work, failure, "snapshot")
    assert decision, "only a decision asks for a revision"
    execution = replace(execution, feedback=decision.feedback_part())
    return Move("revise", replace(work, execution=execution))


def _judgement(
    work: Work,
    policy_id: str,
    verdict: VerificationDecision | EvaluatorError,
    progress: Progress,
) -> Judgement:
    unjudged = Judgement(
        attempt=progress.revisions + 1,
        candidate_digest=progress.candidate_digest,
        verdict="error",
        policy_id=policy_id,
        candidate=without_bytes(candidate_in(work)),
    )
    if isinstance(verdict, str):
        return replace(unjudged, code=verdict)
    missed = [each.feedback for each in verdict.criteria if not each.passed and each.feedback]
    return replace(
        unjudged,
        verdict=_VERDICTS[verdict.decision],
        reason=verdict.summary,
        criteria=tuple(
            CriterionScore(name=each.id, passed=each.passed, reason=each.feedback)
            for each in verdict.criteria
        ),
        corrections=tuple(missed) if progress.stage == "revise" else (),
    )


def _action(progress: Progress) -> Literal["accept", "revise", "fail", "retry"]:
    if progress.stage in ("accept", "revise"):
        return progress.stage
    return "retry" if progress.stage == "judge" else "fail"


def _failure(
    progress: Progress, verdict: VerificationDecision | EvaluatorError
) -> TurnFailed | None:
    if isinstance(verdict, str):
        if verdict in RETRYABLE:
            message = f"The answer can't be verified now. {HOW_TO_RETRY}"
            return TurnFailed(message, code=verdict, retryable=True)
        return TurnFailed("The answer could not be verified. The log says why.", code=verdict)
    if progress.stage != "fail":
        return None
    code, message = _REFUSALS[progress.objection]
    return TurnFailed(message, code=code)
