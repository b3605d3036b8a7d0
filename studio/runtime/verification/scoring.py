"""A judgement as a score, so that it is counted, compared and labelled like an evaluator's."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from studio.runtime.bounded_json import bounded_mapping, bounded_text
from studio.runtime.evaluation.recording import publish
from studio.runtime.langchain_run import run_metadata
from studio.runtime.tracing.backend import captures_content, current_backend, is_local
from studio.runtime.tracing.records import EvaluationReport, JudgeCall, Outcome, new_score_id
from studio.runtime.tracing.spans import ambient_target, open_observation
from studio.runtime.verification.judgements import Judgement, Verdict

# A gate's refusal says nothing of quality, and a missing verdict is no failed answer.
_OUTCOMES: dict[Verdict, Outcome] = {
    "passed": "passed",
    "failed": "failed",
    "review": "failed",
    "blocked": "not_evaluated",
    "bypassed": "errored",
    "error": "errored",
}


def record_judgement(
    name: str, judgement: Judgement, seconds: float, judge_calls: Sequence[JudgeCall] = ()
) -> None:
    """Attach it to whatever is open. Its reasons count as content."""
    backend = current_backend()
    if backend is None or (target := ambient_target(backend)) is None:
        return
    local, run = is_local(backend), run_metadata()
    shown = judgement if local or captures_content(backend) else judgement.without_content()
    outcome = _OUTCOMES[judgement.verdict]
    details = {
        "attempt": shown.attempt,
        "verdict": shown.verdict,
        "code": shown.code,
        "candidate_digest": shown.candidate_digest,
        "judge_model": shown.judge_model,
        "self_judged": shown.self_judged,
        "criteria": [asdict(each) for each in shown.criteria],
    }
    report = EvaluationReport(
        name=name,
        policy_id=shown.policy_id,
        definition_digest=None,
        version=shown.criteria_version,
        policy_variant=shown.criteria_version,
        threshold=shown.threshold,
        score=shown.score,
        pass_status={"passed": True, "failed": False}.get(outcome),
        outcome=outcome,
        error_code=shown.code if outcome == "errored" else None,
        reason=bounded_text(shown.reason) or None,
        details=bounded_mapping(details),
        duration_seconds=seconds,
        position=0,
        target=target,
        langgraph_node=run.get("langgraph_node"),
        langgraph_checkpoint_ns=run.get("langgraph_checkpoint_ns"),
        started_at=datetime.now(UTC) - timedelta(seconds=seconds),
        score_id=None if shown.score is None else new_score_id(),
        judge_calls=tuple(judge_calls) if local else (),
    )
    publish(backend, report, open_observation(backend) or target)
