"""What scoring a policy's labelled answers again has found. The labels stay with that policy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from studio.experiments.calibration.agreement import Confusion
from studio.experiments.calibration.order import Order, Ranked, order_of
from studio.experiments.calibration.threshold import Point, Suggestion, suggest_threshold
from studio.playground.records.labels.label import Labelled
from studio.playground.records.labels.rescored import Rescored

_VERDICTS = ("passed", "failed")
_SCORED = (*_VERDICTS, "unjudged")


@dataclass(frozen=True, slots=True)
class Answer:
    labelled: Labelled
    now: Rescored

    @property
    def is_scored(self) -> bool:
        return self.now.outcome in _SCORED

    @property
    def is_compared(self) -> bool:
        return self.now.outcome in _VERDICTS and self.labelled.should_pass is not None

    @property
    def flips(self) -> bool:
        return self.is_compared and self.now.outcome != self.labelled.judged.outcome

    @property
    def agrees(self) -> bool:
        return (self.now.outcome == "passed") == self.labelled.should_pass


@dataclass(frozen=True, slots=True)
class Rescoring:
    answers: Mapping[str, Answer]
    """By their labels' ids."""
    labelled_since: int
    policy: Rescored
    """One result, which names the new policy if any answer reached it."""
    before: Confusion
    """Of the same answers as `after`, so that those which dropped out flatter neither."""
    after: Confusion
    order: Order
    suggestion: Suggestion | None
    """On the new policy's scale."""

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(each.now.outcome for each in self.answers.values())

    @property
    def scored(self) -> int:
        return sum(each.is_scored for each in self.answers.values())

    @property
    def problems(self) -> list[tuple[tuple[str, str], int]]:
        """How many answers have no new score, by outcome and reason."""
        unscored = (each.now for each in self.answers.values() if not each.is_scored)
        return Counter((str(each.outcome), each.reason) for each in unscored).most_common()

    @property
    def flips(self) -> list[Answer]:
        """Those that now disagree with the person first."""
        return sorted((a for a in self.answers.values() if a.flips), key=lambda a: a.agrees)


def rescoring_of(labels: Sequence[Labelled], results: Mapping[str, Rescored]) -> Rescoring | None:
    answers = [Answer(each, results[each.label.id]) for each in labels if each.label.id in results]
    if not answers:
        return None
    policy = _usual([each.now for each in answers if each.is_scored] or [a.now for a in answers])
    answers = [_under(policy, each) for each in answers]
    compared = [(a, bool(a.labelled.should_pass)) for a in answers if a.is_compared]
    ranked = [
        Ranked(each.labelled.label.id, each.labelled.should_pass, before, each.now.score)
        for each in answers
        if each.is_scored
        and each.now.score is not None
        and (before := each.labelled.judged.score) is not None
    ]
    return Rescoring(
        {each.labelled.label.id: each for each in answers},
        len(labels) - len(answers),
        policy,
        Confusion.of((a.labelled.judged.outcome == "passed", should) for a, should in compared),
        Confusion.of((a.now.outcome == "passed", should) for a, should in compared),
        order_of(ranked),
        _suggestion(compared, policy.threshold),
    )


def _usual(results: Sequence[Rescored]) -> Rescored:
    ids = Counter(each.policy_id for each in results)
    return max(
        results, key=lambda it: (bool(it.policy_id), ids[it.policy_id], bool(it.judge_model))
    )


def _under(policy: Rescored, answer: Answer) -> Answer:
    """Two nodes that shared a policy may no longer, and no figure pools two."""
    if not answer.is_scored or answer.now.policy_id == policy.policy_id:
        return answer
    reason = f"Its node now has another policy than the rest, {answer.now.policy_id}."
    return replace(answer, now=replace(answer.now, outcome="unscorable", reason=reason))


def _suggestion(compared: list[tuple[Answer, bool]], threshold: float | None) -> Suggestion | None:
    points = [
        Point(a.now.score, a.now.outcome == "passed", should, a.now.misses_required)
        for a, should in compared
        if a.now.score is not None
    ]
    if threshold is None or not points:
        return None
    has_required = any(a.now.has_required for a, _ in compared)
    return suggest_threshold(points, threshold, has_required=has_required)
