"""Waiting for a person. Nothing here makes an answer again, or changes a verdict."""

from dataclasses import replace

from studio.runtime.orchestrator.completion.verdict import EXPLANATIONS
from studio.runtime.orchestrator.hooks import HumanReviewPort, ReviewDecision
from studio.runtime.orchestrator.inbox import ReviewInbox
from studio.runtime.orchestrator.state import GateCheckpoint, Step, Work
from studio.runtime.orchestrator.steps.candidates import candidate_in, misbehaved, shown
from studio.runtime.orchestrator.steps.evidence import evidence_texts
from studio.runtime.orchestrator.steps.moves import Move, Run, failing
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.threads import called
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.verification.engine import Decided, Rules, transition
from studio.runtime.verification.review.desk import held_notice
from studio.runtime.verification.review.records import Held, Source

_PENDING = "REVIEW_PENDING"
_WAITING = "The answer is waiting for a person's review."


async def hold(work: Work, run: Run) -> Move:
    """For a candidate that the evaluator or the completion gate left to a person."""
    if work.gate and work.gate.progress.stage == "hold":
        return await _hold_escalated(work, run, work.gate)
    checkpoint = work.verification
    assert checkpoint, "its verdict led here"
    if (port := run.plan.workflow.port_for("verification")) is None:
        message = "The answer needs a person's review, and was not released."
        raise TurnFailed(message, code="VERIFICATION_REVIEW_REQUIRED")
    why = "The evaluator asked for a person's review."
    if checkpoint.progress.objection == "unseen":
        why = "The evaluator passed the answer, but saw only part of it."
    held = _held(work, "verification", "VERIFICATION_REVIEW_REQUIRED", why, checkpoint.policy_id)
    decision = await _asked(port, work, held, "hold")
    if isinstance(decision, Move):
        return decision
    progress = transition(Rules(), checkpoint.progress, Decided(decision.approved))
    work = replace(work, verification=replace(checkpoint, progress=progress))
    if progress.stage != "accept":
        return _rejected(work)
    return Move("finalize", replace(work, released=_as_approved(work, decision)))


async def review(work: Work, run: Run) -> Move:
    """For an answer that `result_gate` left to a person."""
    if (port := run.plan.workflow.port_for("result_gate")) is None:
        raise TurnFailed("The answer needs a person's review.", code="RESULT_REVIEW_REQUIRED")
    why = "The workflow's result_gate asked for a person's review."
    policy_id = work.attempts[-1].policy_id if work.attempts else ""
    held = _held(work, "result_gate", "RESULT_REVIEW_REQUIRED", why, policy_id)
    decision = await _asked(port, work, held, "review")
    if isinstance(decision, Move):
        return decision
    if not decision.approved:
        return _rejected(work)
    return Move("finalize", replace(work, approved=_as_approved(work, decision)))


async def _hold_escalated(work: Work, run: Run, state: GateCheckpoint) -> Move:
    reason = state.escalation or ""
    held = _held(work, "completion_gate", reason, EXPLANATIONS[reason], work.attempts[-1].policy_id)
    port = run.plan.workflow.port_for("completion_gate") or ReviewInbox()
    decision = await _asked(port, work, held, "hold")
    if isinstance(decision, Move):
        return decision
    progress = transition(Rules(), state.progress, Decided(decision.approved))
    work = replace(work, gate=replace(state, progress=progress, pending_text=None))
    if progress.stage != "accept":
        return _rejected(work)
    return Move("finalize", replace(work, released=_as_approved(work, decision)))


def _held(work: Work, source: Source, reason: str, explanation: str, policy_id: str) -> Held:
    return Held(
        source=source,
        place=work.turn.program or work.turn.route,
        reason=reason,
        explanation=explanation,
        policy_id=policy_id,
        request=work.turn.request,
        pending=without_bytes(candidate_in(work)),
        attempts=work.attempts,
        evidence=evidence_texts(work),
    )


async def _asked(port: HumanReviewPort, work: Work, held: Held, at: Step) -> ReviewDecision | Move:
    """The decision, or the move that waits for it."""
    # One turn may have both reviews, and a decision on one is none on the other.
    candidate = shown(work, held, suffix="" if at == "review" else "-held")
    decision = await called(port.review, candidate)
    if isinstance(decision, ReviewDecision):
        return decision
    if decision is not None:
        raise misbehaved("A HumanReviewPort", "a ReviewDecision or None", decision)
    review_id = port.review_id(candidate) if isinstance(port, ReviewInbox) else None
    if held.source == "completion_gate":
        waiting = Content("", (held_notice(review_id),))
    else:
        text = _WAITING if review_id else f"{_WAITING} Send any message to ask again."
        waiting = Content(text, (held_notice(review_id, _PENDING),))
    return Move("__end__", replace(work, response=waiting, reply_at=at))


def _as_approved(work: Work, decision: ReviewDecision) -> Content:
    held = candidate_in(work)
    return held if decision.text is None else checked_content(decision.text, held.data, held.files)


def _rejected(work: Work) -> Move:
    failure = TurnFailed("A reviewer turned the answer down.", code="REVIEW_REJECTED")
    return failing(work, failure, "rollback")
