"""Why a policy's labels may not bear the figures that are made of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from studio.experiments.calibration.agreement import Confusion, Rate
from studio.playground.records.figures import counted, shown_share
from studio.playground.records.labels.label import Judged, Label

ENOUGH_LABELS = 50
ENOUGH_OF_EACH = 10
OLD_DAYS = 90
MOST_BY_HAND = 0.1
MOST_REPEATED = 0.1


@dataclass(frozen=True, slots=True)
class Caution:
    code: str
    message: str


def cautions_about(
    labels: Sequence[Label], confusion: Confusion, passing: Rate, now: float
) -> Iterator[Caution]:
    """`labels` are those in `confusion`. `passing` is of all the policy's verdicts on record."""
    if not labels:
        return
    if confusion.total < ENOUGH_LABELS:
        message = (
            f"Only {counted(confusion.total, 'label')}, so the intervals are wide. "
            f"Aim for {ENOUGH_LABELS} or more."
        )
        yield Caution("few_labels", message)
    yield from _one_sided(confusion)
    if 2 * (old := sum(now - each.labelled_at > OLD_DAYS * 86_400 for each in labels)) >= len(
        labels
    ):
        message = (
            f"Stale: {old:,} of {counted(len(labels), 'label')} {_are(old)} over {OLD_DAYS} days "
            "old. Requests change, so label some recent answers."
        )
        yield Caution("old_labels", message)
    if (by_hand := sum(each.chosen == "hand" for each in labels)) > MOST_BY_HAND * len(labels):
        message = (
            f"Picked by hand: {by_hand:,} of {counted(len(labels), 'labelled answer')}. That is "
            "no random sample, so every rate may be biased. Label from a queue."
        )
        yield Caution("hand_picked", message)
    yield from _unlike_the_whole(labels, confusion, passing)


def repeats_among(scores: Sequence[Judged]) -> Iterator[Caution]:
    """Dataset runs ask the same requests again and again, and a queue draws from all of them."""
    texts = [(each.request, each.answer) for each in scores if each.request and each.answer]
    if (repeated := len(texts) - len(set(texts))) > MOST_REPEATED * len(scores):
        message = (
            f"Repeats: {repeated:,} of {counted(len(scores), 'label')} {_are(repeated)} on the "
            "same request and answer as another, so the intervals are too narrow. Label others."
        )
        yield Caution("repeated_answers", message)


def _one_sided(confusion: Confusion) -> Iterator[Caution]:
    fewer, more = sorted((confusion.should_fail, confusion.should_pass))
    # Where both are scarce, that is only a matter of few labels.
    if fewer < ENOUGH_OF_EACH and more >= 3 * fewer:
        side, rate = ("fail", "pass") if fewer == confusion.should_fail else ("pass", "fail")
        some = f"only {counted(fewer, 'labelled answer')}" if fewer else "no labelled answer"
        says = "say little" if fewer else "say nothing"
        message = f"One-sided: {some} should {side}, so kappa and the false-{rate} rate {says}."
        yield Caution("one_sided", message)


def _unlike_the_whole(
    labels: Sequence[Label], confusion: Confusion, passing: Rate
) -> Iterator[Caution]:
    """Within passes, or within failures, a queue is fair. The mix of the two is the labeller's."""
    drawn = {each.chosen for each in labels} - {"hand"}
    if drawn in ({"passes"}, {"failures"}):
        (queue,) = drawn
        other = "failures" if queue == "passes" else "passes"
        message = (
            f"Only the queue of {queue} was sampled, so of all the figures only the share of wrong "
            f"{queue} is a fair estimate. Label {other} too, or use the queue of all."
        )
        yield Caution("one_queue", message)
        return
    share, labelled = passing.rate, Rate(confusion.passes, confusion.total).interval
    if drawn <= {"all"} or share is None or not labelled or labelled.low <= share <= labelled.high:
        return
    message = (
        f"Passes are {shown_share(confusion.passes, confusion.total)} of the labels and "
        f"{shown_share(passing.count, passing.of)} of the policy's verdicts. That biases all but "
        "the shares of wrong passes and wrong failures."
    )
    let_through = share * (confusion.wrong_passes.rate or 0)
    if should_fail := let_through + (1 - share) * (1 - (confusion.wrong_fails.rate or 0)):
        message += f" At the policy's mix, the false-pass rate is {let_through / should_fail:.0%}."
    yield Caution("uneven_queues", message)


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
