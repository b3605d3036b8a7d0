"""A paired comparison: each case against itself, with its repeats as one value."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from studio.experiments.comparing.causes import Cause, causes_between, names_of
from studio.experiments.comparing.places import unchecked_failures
from studio.experiments.results import DatasetRun
from studio.experiments.statistics import ALPHA, Interval, change_interval, sign_flip_p
from studio.experiments.summary import Measure, Tally, measures_of
from studio.playground.records.figures import counted

Verdict: TypeAlias = Literal["better", "worse", "inconclusive", "incomparable"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Flip:
    case: str
    check: str
    kind: Literal["gain", "loss", "dropped", "added"]
    """The last two: only the baseline, or only the candidate, has a verdict on it."""
    before: Tally
    after: Tally


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """One check, over the cases on which both runs have a verdict."""

    name: str
    baseline: Measure
    candidate: Measure
    pairs: int
    before: float | None
    after: float | None
    delta: float | None
    interval: Interval | None
    interval_at_worst: Interval | None
    """If each verdict that the candidate has lost were a failure."""
    p_value: float
    verdict: Verdict
    note: str
    flips: tuple[Flip, ...]
    unchecked: int
    """The cases that failed in the baseline only on nodes where the candidate wasn't judged."""
    may_hide_a_loss: bool
    """Whether it gave few verdicts, and is worse if those that it lost are failures."""

    def count(self, kind: str) -> int:
        return sum(flip.kind == kind for flip in self.flips)


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    baseline: DatasetRun
    candidate: DatasetRun
    verdict: Verdict
    causes: tuple[Cause, ...] = ()
    changes: tuple[Change, ...] = ()
    tested: int = 0
    """The checks on which some case changed. They share the 5%."""

    @property
    def names(self) -> tuple[str, str]:
        return names_of(self.baseline, self.candidate)

    @property
    def confidence(self) -> float:
        return 1 - ALPHA / max(self.tested, 1)

    @property
    def flips(self) -> list[Flip]:
        return [flip for change in self.changes for flip in change.flips]

    @property
    def changed_files(self) -> list[str]:
        before, after = self.baseline.code, self.candidate.code
        return sorted(file for file in {*before, *after} if before.get(file) != after.get(file))


def compare(baseline: DatasetRun, candidate: DatasetRun) -> Comparison:
    if causes := causes_between(baseline, candidate):
        return Comparison(
            baseline=baseline, candidate=candidate, verdict="incomparable", causes=tuple(causes)
        )
    after = {each.name: each for each in measures_of(candidate)}
    pairs = [(it, after[it.name]) for it in measures_of(baseline) if it.name in after]
    # The test takes the sizes of the changes as given, so a check with none can't be a false find.
    tested = sum(any(b != a for b, a in _paired(*pair).values()) for pair in pairs)
    alpha, unchecked = ALPHA / max(tested, 1), unchecked_failures(baseline, candidate)
    changes = tuple(_change(b, a, alpha, unchecked.get(b.name, {})) for b, a in pairs)
    found = {change.verdict for change in changes}
    verdict: Verdict = "worse" if "worse" in found else "inconclusive"
    if "better" in found and "worse" not in found and not any(it.may_hide_a_loss for it in changes):
        verdict = "better"
    return Comparison(
        baseline=baseline, candidate=candidate, verdict=verdict, changes=changes, tested=tested
    )


def _paired(baseline: Measure, candidate: Measure) -> dict[str, tuple[Fraction, Fraction]]:
    shares = ((key, it.share, candidate.by_case[key].share) for key, it in baseline.by_case.items())
    return {key: (b, a) for key, b, a in shares if b is not None and a is not None}


def _change(
    baseline: Measure, candidate: Measure, alpha: float, unchecked: Mapping[str, set[str]]
) -> Change:
    paired = _paired(baseline, candidate)
    deltas = [after - before for before, after in paired.values()]
    verdict, interval, p_value = verdict_on(deltas, alpha)
    at_worst = _at_worst(baseline, candidate, unchecked)
    verdict_at_worst, interval_at_worst, _ = verdict_on(at_worst, alpha)
    flips = _flips(baseline.name, baseline.by_case, candidate.by_case)
    notes = list(_gaps(baseline, candidate, flips, unchecked))
    may_hide_a_loss = candidate.is_thin and verdict_at_worst == "worse" and verdict != "worse"
    if may_hide_a_loss:
        notes.append("That could hide a loss.")
    if verdict == "better" and verdict_at_worst != "better":
        verdict = "inconclusive"
        notes.append("It is better only if the verdicts that it lost are left out.")
    return Change(
        name=baseline.name,
        baseline=baseline,
        candidate=candidate,
        pairs=len(paired),
        before=_mean([before for before, _ in paired.values()]),
        after=_mean([after for _, after in paired.values()]),
        delta=_mean(deltas),
        interval=interval,
        interval_at_worst=interval_at_worst,
        p_value=p_value,
        verdict=verdict,
        note=" ".join(notes),
        flips=flips,
        unchecked=len(unchecked),
        may_hide_a_loss=may_hide_a_loss,
    )


def _gaps(
    baseline: Measure,
    candidate: Measure,
    flips: Collection[Flip],
    unchecked: Mapping[str, set[str]],
) -> Iterator[str]:
    """What the paired cases leave out."""
    for side, it in (("baseline", baseline), ("candidate", candidate)):
        if it.is_thin:
            asked = counted(it.total.asked, "run")
            yield f"The {side} has a verdict on {it.total.scored:,} of {asked}."
    if not candidate.is_thin and (dropped := sum(flip.kind == "dropped" for flip in flips)):
        yield f"Only the baseline has a verdict on {counted(dropped, 'case')}."
    if unchecked:
        nodes = ", ".join(sorted({node for each in unchecked.values() for node in each}))
        cases = counted(len(unchecked), "case")
        yield f"The baseline failed {cases} on {nodes}, where the candidate has no verdict."


def verdict_on(deltas: list[Fraction], alpha: float) -> tuple[Verdict, Interval | None, float]:
    """The interval is approximate, so it leaves out zero only where the exact test agrees."""
    interval, p_value = change_interval(deltas, alpha), sign_flip_p(deltas)
    if interval is None:
        return "inconclusive", None, p_value
    if p_value <= alpha and (interval.low > 0 or interval.high < 0):
        return "better" if interval.low > 0 else "worse", interval, p_value
    return "inconclusive", Interval(min(interval.low, 0.0), max(interval.high, 0.0)), p_value


def _at_worst(baseline: Measure, candidate: Measure, unchecked: Collection[str]) -> list[Fraction]:
    """As if each verdict that the candidate lacks, and the baseline has, were a failure."""
    deltas = []
    for key, before in baseline.by_case.items():
        if before.share is not None:
            after = candidate.by_case[key]
            delta = Fraction(after.passed, max(after.scored, before.scored)) - before.share
            deltas.append(min(delta, Fraction()) if key in unchecked else delta)
    return deltas


def _flips(name: str, before: Mapping[str, Tally], after: Mapping[str, Tally]) -> tuple[Flip, ...]:
    flips = []
    for key in sorted(before):
        kind: Literal["gain", "loss", "dropped", "added"]
        was, now = before[key].share, after[key].share
        if was == now:
            continue
        if was is None or now is None:
            kind = "added" if was is None else "dropped"
        else:
            kind = "gain" if now > was else "loss"
        flips.append(Flip(case=key, check=name, kind=kind, before=before[key], after=after[key]))
    return tuple(flips)


def _mean(values: list[Fraction]) -> float | None:
    return float(sum(values) / len(values)) if values else None
