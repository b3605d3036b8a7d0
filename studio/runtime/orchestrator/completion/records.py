"""The gate's rows in a trace. They are best effort, and prove nothing about what a tool did."""

from collections.abc import Mapping, Sequence
from typing import Literal

from studio.runtime.orchestrator.completion.termination import TerminationReason
from studio.runtime.orchestrator.state import GateCheckpoint, Work
from studio.runtime.serving.parts import Content
from studio.runtime.tracing.backend import captures_content, current_backend, is_local
from studio.runtime.tracing.content import captured
from studio.runtime.tracing.spans import Span, annotate_trace
from studio.runtime.verification.evidence import content_digest
from studio.runtime.verification.review.records import HeldEvidence

VERSION = 1

Action = Literal["accept", "revise", "escalate"]


def record_decision(
    work: Work, state: GateCheckpoint, action: Action, evidence: Sequence[HeldEvidence]
) -> None:
    verdict, progress = state.verdict, state.progress
    assert verdict, "a decision follows one"
    about = {"attempt": progress.revisions + 1, "candidate_digest": progress.candidate_digest}
    decided = {
        "policy_action": action,
        "reason": state.escalation,
        "passed": verdict.passed,
        "rubric_misses": list(verdict.rubric_misses),
        "retryable": verdict.retryable,
        "error": verdict.error,
    }
    said = {"reflection": verdict.reflection, "instructions": list(state.instructions)}
    _row("completion_gate.decision", work, about | decided, said)
    digests = {each.id: content_digest(Content(each.text))[:16] for each in evidence}
    texts = {each.id: each.text for each in evidence}
    _row("completion_gate.evidence", work, {**about, "evidence": digests}, texts)
    if action == "escalate":
        pending = {"pending_text": state.pending_text}
        _row("completion_gate.pending", work, {**about, "reason": state.escalation}, pending)
    judgement = work.attempts[-1]
    terms = {
        "policy_id": judgement.policy_id,
        "judge_model": judgement.judge_model,
        "self_judged": judgement.self_judged,
        "termination_reason": state.termination and state.termination.value,
    }
    _row("verification_policy", work, about | terms | decided)


def record_session_end(work: Work, *, is_cancelled: bool = False) -> None:
    """For each message that a gated turn has dealt with, verified or not."""
    if (state := work.gate) is None:
        return
    status = "failed" if work.failure else "paused" if work.reply_at else "completed"
    reason = TerminationReason.CANCELLED if is_cancelled else state.termination
    progress = state.progress
    end = {
        "session_status": "cancelled" if is_cancelled else status,
        "termination_reason": reason and reason.value,
        "verified": progress.stage == "accept" and not progress.is_decided,
        "decided_by_person": progress.is_decided,
        "control_run": state.was_skipped,
    }
    annotate_trace(end)
    _row("completion_gate.session_end", work, {**end, "code": work.failure and work.failure.code})


def _row(name: str, work: Work, facts: Mapping[str, object], content: object = None) -> None:
    if (backend := current_backend()) is None:
        return
    whose = {"row_version": VERSION, "turn_id": work.turn.id, "agentic_program": work.turn.program}
    with Span(name, "span", {**whose, **facts}) as span:
        if content and (is_local(backend) or captures_content(backend)):
            span.keep_output(captured(content), redacted=False)
