"""The conditions that a run must meet in CI. One that can't be shown to hold has failed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

from studio.experiments.comparing.causes import unfinished
from studio.experiments.comparing.paired import Change, Comparison
from studio.experiments.comparing.words import percent, points, span
from studio.experiments.results import DatasetRun
from studio.experiments.summary import FINISHED, Measure, measures_of
from studio.playground.records.figures import counted

MIN_SCORED_SHARE = 0.9
EVERY = "*"


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """Each mapping is by a check's name, with `*` for all the others."""

    min_pass_rate: Mapping[str, float] = field(default_factory=dict)
    min_scored_share: Mapping[str, float] = field(default_factory=dict)
    margin: float | None = None


@dataclass(frozen=True, slots=True)
class Condition:
    kind: Literal["run", "scored_share", "pass_rate", "comparison", "margin"]
    check: str
    holds: bool
    message: str


@dataclass(frozen=True, slots=True)
class Gate:
    conditions: tuple[Condition, ...]

    @property
    def failures(self) -> list[Condition]:
        return [each for each in self.conditions if not each.holds]

    @property
    def passed(self) -> bool:
        return not self.failures


def gate(run: DatasetRun, terms: Terms, comparison: Comparison | None = None) -> Gate:
    measures = measures_of(run)
    conditions = [*_of_the_run(run, measures, terms)]
    for measure in measures:
        conditions += _of_a_check(measure, terms)
    if comparison:
        conditions += _of_the_change(comparison, terms.margin)
    return Gate(tuple(conditions))


def _of_the_run(run: DatasetRun, measures: Sequence[Measure], terms: Terms) -> Iterator[Condition]:
    cause = unfinished(run)
    done = f"All {counted(run.planned, 'result')} are in."
    yield Condition("run", "complete", cause is None, cause.message if cause else done)
    if not any(each.scored_cases for each in measures if each.name != FINISHED):
        yield Condition("run", "verdicts", False, "No check gave a verdict, so nothing was shown.")
    names = [each.name for each in measures]
    for name in sorted({*terms.min_pass_rate, *terms.min_scored_share} - {EVERY, *names}):
        close = get_close_matches(name, names, n=1, cutoff=0.5)
        hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(names)}."
        yield Condition("run", name, False, f"The run has no check called {name}. {hint}")


def _of_a_check(measure: Measure, terms: Terms) -> Iterator[Condition]:
    name, total = measure.name, measure.total
    least = terms.min_scored_share.get(name, terms.min_scored_share.get(EVERY, MIN_SCORED_SHARE))
    if (share := measure.scored_share) is not None and name != FINISHED:
        said = f"{name} has a verdict on {total.scored:,} of {counted(total.asked, 'run')}"
        said += f" ({percent(share, least)}), and needs {percent(least)}."
        if errors := ", ".join(f"{code} ({count:,})" for code, count in measure.errors.items()):
            said += f" Errors: {errors}."
        if abstained := total.not_evaluated - total.not_reached:
            said += f" It gave no score, or has no threshold, on {abstained:,}."
        yield Condition("scored_share", name, share >= least, said)
    if (wanted := terms.min_pass_rate.get(name, terms.min_pass_rate.get(EVERY))) is None:
        return
    if (rate := measure.pass_rate) is not None:
        said = f"{name} passes {percent(rate, wanted)} of {counted(measure.scored_cases, 'case')}"
        yield Condition("pass_rate", name, rate >= wanted, f"{said}, and needs {percent(wanted)}.")
    elif wanted and (name in terms.min_pass_rate or (total.asked and least)):
        yield Condition(
            "pass_rate", name, False, f"{name} gave no verdict, so it has no pass rate."
        )


def _of_the_change(comparison: Comparison, margin: float | None) -> Iterator[Condition]:
    against = comparison.baseline.name
    if causes := " ".join(cause.message for cause in comparison.causes):
        yield Condition("comparison", "comparable", False, f"Incomparable with {against}. {causes}")
    for change in comparison.changes:
        if margin is not None:
            yield from _within(change, margin)
        elif change.interval and change.delta is not None:
            is_worse = change.verdict == "worse"
            said = f"{change.name} is {'worse' if is_worse else 'not shown to be worse'} than in"
            said += f" {against}: {points(change.delta)} points ({span(change.interval)})."
            yield Condition("comparison", change.name, not is_worse, said)


def _within(change: Change, margin: float) -> Iterator[Condition]:
    name, dropped, interval = change.name, change.count("dropped"), change.interval_at_worst
    if interval is None:
        return
    holds = interval.low >= -margin
    said = f"{name} changed by {span(interval)} points, which {'excludes' if holds else 'allows'}"
    said += f" a drop of over {points(margin).lstrip('+')}."
    if dropped:
        said += f" {counted(dropped, 'case')} that lost a verdict counted as failing."
    if not holds and change.verdict != "worse":
        said += f" {counted(change.pairs, 'case')} may be too few to tell."
    yield Condition("margin", name, holds, said)
