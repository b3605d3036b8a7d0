"""One verdict from all that was found, and what the controller and a reviewer are told of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from studio.runtime.orchestrator.completion.hooks import VERIFICATION_ERROR, CompletionVerdict
from studio.runtime.orchestrator.completion.judging import NoOpinion
from studio.runtime.orchestrator.completion.question import Opinion, numbered
from studio.runtime.orchestrator.state import Fault, GateCheckpoint
from studio.runtime.verification.engine import Objection
from studio.runtime.verification.judgements import CriterionScore, Judgement

FEEDBACK_SCHEMA = "studio.orchestrator.completion-feedback.v1"
HOOK_ERROR = "hook_error"

EXPLANATIONS = {
    "escalate_budget_exhausted": "Another attempt was called for, and no revision was left.",
    "escalate_not_retryable": "The judge failed the answer, and said that retrying won't mend it.",
    "escalate_requested": "The post_verify hook asked for a person.",
    "escalate_failed_accept": "The post_verify hook accepted an answer that had not passed.",
    "model_action_required": "A required action failed, and can't safely be tried again.",
    VERIFICATION_ERROR: "The judge gave no usable verdict.",
    HOOK_ERROR: "One of the gate's hooks failed. The log says why.",
}
_ESCALATIONS: dict[Objection | None, str] = {
    "exhausted": "escalate_budget_exhausted",
    "review": "escalate_not_retryable",
    "escalated": "escalate_requested",
    "overruled": "escalate_failed_accept",
    "malformed": "model_action_required",
    "unjudged": VERIFICATION_ERROR,
}


def verdict_of(faults: Sequence[Fault], found: Opinion | NoOpinion | None) -> CompletionVerdict:
    """`found` is None if a fault kept the candidate from the judge."""
    misses = tuple(dict.fromkeys(each.code for each in faults))
    reflection = " ".join(filter(None, (each.explanation for each in faults)))
    if isinstance(found, NoOpinion) or (found is None and HOOK_ERROR in misses):
        error = found.code if isinstance(found, NoOpinion) else HOOK_ERROR
        misses = (*misses, VERIFICATION_ERROR)
        return CompletionVerdict(passed=False, rubric_misses=misses, error=error)
    if found is None:
        return CompletionVerdict(passed=False, rubric_misses=misses, reflection=reflection)
    # A judge's praise of what has a fault would tell the next attempt to change nothing.
    if found.misses or not faults:
        reflection = f"{reflection} {found.reflection}".strip()
    misses = tuple(dict.fromkeys([*misses, *found.misses]))
    return CompletionVerdict(
        passed=not misses,
        rubric_misses=misses,
        reflection=reflection,
        retryable=found.retryable if found.misses else bool(faults),
    )


def judgement_of(state: GateCheckpoint, found: Opinion | NoOpinion | None) -> Judgement:
    verdict = state.verdict
    assert verdict, "it has been reached"
    criteria = [
        CriterionScore(name=it.code, passed=False, reason=it.explanation, is_rule=True)
        for it in state.faults
    ]
    if isinstance(found, Opinion):
        asked = dict.fromkeys(found.misses, "") | numbered(state.requirements)
        criteria += (
            CriterionScore(name=code, passed=code not in found.misses, reason=text)
            for code, text in asked.items()
        )
    judgement = Judgement(
        attempt=state.progress.revisions + 1,
        candidate_digest=state.progress.candidate_digest,
        verdict="passed" if verdict.passed else "failed",
        reason=verdict.reflection,
        score=float(verdict.passed),
        threshold=1.0,
        criteria=tuple(criteria),
    )
    if verdict.error is None:
        return judgement
    reason = found.reason if isinstance(found, NoOpinion) else EXPLANATIONS[HOOK_ERROR]
    return replace(judgement, verdict="error", code=verdict.error, reason=reason, score=None)


def feedback_of(state: GateCheckpoint) -> dict[str, Any]:
    """A missing verdict says nothing about what to mend."""
    verdict = state.verdict
    failed = verdict if verdict and not verdict.passed and verdict.error is None else None
    return {
        "schema": FEEDBACK_SCHEMA,
        "rubric_misses": list(failed.rubric_misses) if failed else [],
        "reflection": failed.reflection if failed else "",
        "requirements": numbered(state.requirements),
        "instructions": list(state.instructions),
    }


def escalation_of(state: GateCheckpoint) -> str:
    objection = state.progress.objection
    if objection == "malformed" and state.verdict and state.verdict.error:
        return HOOK_ERROR
    return state.escalation or _ESCALATIONS[objection]
