"""Scoring a policy's labelled answers again in a worker, and keeping what it finds."""

import time
from collections.abc import Callable
from dataclasses import replace

from studio.playground.protocol import Ended, Failure, Score, Tried
from studio.playground.records.attempts import attempted
from studio.playground.records.labels.rescored import Rescored, keep_rescored
from studio.playground.spare import Spare
from studio.playground.trials.rescoring_plan import RescoringPlan
from studio.playground.trials.trial import ActiveOrder
from studio.store.errors import StoreError
from studio.workspace.errors import Refused
from studio.workspace.project import Project


class ActiveRescoring(ActiveOrder):
    """One that stops before its first result leaves the last rescoring as it was."""

    def __init__(
        self,
        project: Project,
        plan: RescoringPlan,
        on_change: Callable[[], None] = lambda: None,
        spare: Spare | None = None,
    ) -> None:
        self.plan = plan
        self._project = project
        super().__init__(plan.setup, plan.order, on_change, spare)

    def _concluded(self, ended: Ended) -> Ended:
        if ended.failure and not self.tried:
            return ended
        plan, now = self.plan, time.time()
        why = ended.failure.message if ended.failure else ""
        missed = Rescored(rescored_at=now, outcome="not_reached", reason=why)
        results = dict.fromkeys(plan.label_ids, missed)
        results |= {plan.label_ids[each.sample]: _result(each, now) for each in self.tried}
        for label_id, reason in plan.unscorable.items():
            results[label_id] = replace(missed, outcome="unscorable", reason=reason)
        try:
            keep_rescored(self._project, plan.policy_id, results)
        except (Refused, StoreError) as error:
            return Ended("failed", failure=Failure("store_error", str(error)))
        return ended


def _result(tried: Tried, now: float) -> Rescored:
    if not tried.scores:
        reason = tried.problem or "It gave no result. STUDIO_EVALUATION may be off."
        return Rescored(rescored_at=now, outcome="unscorable", reason=reason)
    score = tried.scores[-1]
    attempt = attempted(score.details)
    required = [each for each in attempt.criteria if each.required] if attempt else []
    asked = next((call.model for call in score.judge_calls or ()), None)
    return Rescored(
        rescored_at=now,
        outcome=score.outcome,
        reason=_reason(score),
        score=score.score,
        policy_id=score.policy_id,
        definition_digest=score.definition_digest,
        judge_model=attempt.judge_model if attempt else asked,
        threshold=score.threshold,
        has_required=bool(required),
        misses_required=any(each.passed is False for each in required),
    )


def _reason(score: Score) -> str:
    return score.failure.message if score.failure else score.reason or score.error_code or ""
