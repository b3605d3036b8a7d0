"""One policy's calibration: all that its labels say about it."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from studio.experiments.calibration.agreement import Confusion, Rate
from studio.experiments.calibration.cautions import Caution, cautions_about, repeats_among
from studio.experiments.calibration.change import Change, change_of, present_of
from studio.experiments.calibration.rescored import Rescoring, rescoring_of
from studio.experiments.calibration.threshold import Point, Suggestion, suggest_threshold
from studio.playground.records.attempts import GATE
from studio.playground.records.figures import counted
from studio.playground.records.labels.label import Labelled
from studio.playground.records.labels.policies import Policy, named_policy
from studio.playground.records.labels.queues import queue_sizes
from studio.playground.records.labels.rescored import read_rescored
from studio.playground.records.labels.stored import list_briefly
from studio.workspace.errors import InvalidInput
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project


@dataclass(frozen=True, slots=True)
class Calibration:
    policy: Policy
    judge: str | None
    labels: int
    confusion: Confusion
    """Without the labels on scores that have no verdict."""
    unjudged: Rate
    """Of those labels, the ones that say that the number fits."""
    suggestion: Suggestion
    cautions: tuple[Caution, ...]
    change: Change | None
    obstacle: str | None
    """Why its answers can't be scored again."""
    rescoring: Rescoring | None
    change_since_rescoring: Change | None

    @property
    def needs_rescoring(self) -> bool:
        is_unanswered = not (self.rescoring and self.rescoring.scored)
        is_due = self.change_since_rescoring or (self.change and is_unanswered)
        return bool(self.labels and is_due and not self.obstacle)


def calibrate(
    project: Project,
    survey: LiveSurvey,
    policy: Policy,
    every: Sequence[Policy],
    now: float | None = None,
) -> Calibration:
    """`every` is all of the project's policies."""
    labels = list_briefly(project, policy.id)
    judged = [each for each in labels if each.should_pass is not None]
    confusion = Confusion.of((e.judged.outcome == "passed", bool(e.should_pass)) for e in judged)
    models = Counter(filter(None, (each.judged.judge_model for each in labels)))
    judge = max(models, key=models.__getitem__, default=None)
    present = present_of(project, survey, policy)
    change = change_of(policy, judge, present)
    rescoring = rescoring_of(labels, read_rescored(project, policy.id))
    new = rescoring.policy if rescoring else None
    passing = _passing(project, policy, judged)
    cautions = cautions_about([e.label for e in judged], confusion, passing, now or time.time())
    repeats = repeats_among([each.judged for each in judged])
    fitting = [each.label.is_right for each in labels if each.should_pass is None]
    return Calibration(
        policy,
        judge,
        len(labels),
        confusion,
        Rate(sum(fitting), len(fitting)),
        _suggestion(policy, judged),
        (*_about_policies(policy, change, every), *cautions, *repeats),
        change,
        present.obstacle,
        rescoring,
        present.change_since(new.judge_model, new.definition_digest) if new else None,
    )


def chosen_policies(every: list[Policy], typed: str | None) -> list[Policy]:
    """Those that have labels. A name adds its policies in force, and an id gives only that one."""
    if typed is None:
        return [each for each in every if each.labels.of()]
    named = [each for each in every if each.name == typed]
    if not named or any(each.id == typed for each in every):
        return [named_policy(every, typed)]
    return [each for each in named if each.labels.of() or not each.is_earlier] or named[:1]


def labelled_relatives(policy: Policy, every: Sequence[Policy]) -> list[Policy]:
    """The earlier policies of the same evaluator or harness that have labels.

    One whose scores are all gone counts as earlier.
    """
    return [
        each
        for each in every
        if (each.name, each.node) == (policy.name, policy.node)
        and each.id != policy.id
        and (each.is_earlier or not each.sources)
        and each.labels.of()
        and policy.sources
        and not policy.is_earlier
    ]


def to_rescore(found: Sequence[Calibration], *, was_named: bool) -> list[Calibration]:
    """Those known to have changed. A policy that was named is scored again in any case."""
    labelled = [each for each in found if each.labels]
    if not labelled:
        raise InvalidInput("There are no labelled answers to score again. See `studio labels`.")
    changed = [each for each in labelled if each.change or each.change_since_rescoring]
    if not (changed or was_named):
        raise InvalidInput(
            "No labelled policy is known to have changed. To score one's answers again all the "
            "same, name it: studio eval calibrate POLICY --rescore"
        )
    chosen = changed or labelled
    if all(each.obstacle for each in chosen):
        raise InvalidInput(f"{chosen[0].policy.name} can't be scored again. {chosen[0].obstacle}")
    return [each for each in chosen if not each.obstacle]


def _about_policies(
    policy: Policy, change: Change | None, every: Sequence[Policy]
) -> Iterator[Caution]:
    if change and policy.labels.of():
        message = f"Stale: these labels are of an earlier policy. {change.message}"
        yield Caution("earlier_policy", message)
    earlier = sum(each.labels.of() for each in labelled_relatives(policy, every))
    if earlier > policy.labels.of():
        message = (
            f"Stale: {counted(earlier, 'label')} of earlier policies "
            f"{'does' if earlier == 1 else 'do'}n't count for this one."
        )
        yield Caution("labels_of_earlier_policies", message)


def _passing(project: Project, policy: Policy, labels: Sequence[Labelled]) -> Rate:
    """Counting is slow in a large import, so it is left out unless both queues were used."""
    if len({each.label.chosen for each in labels} - {"hand"}) < 2:
        return Rate(0, 0)
    sources = {each.judged.source for each in labels}
    sizes = [queue_sizes(project, policy.id, source) for source in sources]
    passes, failures = (sum(each[queue] for each in sizes) for queue in ("passes", "failures"))
    return Rate(passes, passes + failures)


def _suggestion(policy: Policy, labels: Sequence[Labelled]) -> Suggestion:
    if policy.is_verification or policy.name == GATE:
        return Suggestion(None, "Its judge gives a verdict and no score, so it has no threshold.")
    if (current := policy.latest.threshold) is None:
        return Suggestion(
            None, "It has no threshold, so its labels don't say which answers should pass."
        )
    points = [
        Point(
            each.judged.score,
            each.judged.outcome == "passed",
            bool(each.should_pass),
            any(it.required and it.passed is False for it in each.judged.criteria),
        )
        for each in labels
        if each.judged.score is not None
    ]
    has_required = any(it.required for each in labels for it in each.judged.criteria)
    return suggest_threshold(points, current, has_required=has_required)
