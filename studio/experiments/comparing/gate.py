"""The conditions that a run must meet in CI. One that can't be shown to hold has failed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

from studio.experiments.comparing.causes import unfinished
from studio.experiments.comparing.paired import Change, Comparison
from studio.experiments.comparing.words import exact_percent, percent, points, span
from studio.experiments.results import DatasetRun
from studio.experiments.summary import (
    ALL_CHECKS,
    FINISHED,
    MIN_SCORED_SHARE,
    Measure,
    measures_of,
    overall,
)
from studio.playground.records.figures import counted

EVERY = "*"


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """Each mapping is by a check's name, with `*` for all the others."""

    min_pass_rate: Mapping[str, float] = field(default_factory=dict)
    min_scored_share: Mapping[str, float] = field(default_factory=dict)
    margin: Mapping[str, float] = field(default_factory=dict)

    def least_scored(self, name: str) -> float:
        return self.min_scored_share.get(name, self.min_scored_share.get(EVERY, MIN_SCORED_SHARE))


@dataclass(frozen=True, slots=True)
class Condition:
    kind: Literal["run", "scored_share", "pass_rate", "comparison", "coverage", "margin"]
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
        conditions += _scored(measure, terms.least_scored(measure.name))
        conditions += _passing(measure, terms)
    # It sums up the others, so it is held only to what names it.
    if ALL_CHECKS in terms.min_scored_share:
        conditions += _scored(overall(run), terms.least_scored(ALL_CHECKS))
    if ALL_CHECKS in terms.min_pass_rate:
        conditions += _passing(overall(run), terms)
    if comparison:
        conditions += _of_the_change(comparison, terms)
    return Gate(tuple(conditions))


def _of_the_run(run: DatasetRun, measures: Sequence[Measure], terms: Terms) -> Iterator[Condition]:
    cause = unfinished(run)
    done = f"All {counted(run.planned, 'result')} are in."
    yield Condition("run", "complete", cause is None, cause.message if cause else done)
    if not any(each.scored_cases for each in measures if each.name != FINISHED):
        yield Condition("run", "verdicts", False, "No check gave a verdict, so nothing was shown.")
    names = [each.name for each in measures]
    named = ({*terms.min_pass_rate, *terms.min_scored_share} - {ALL_CHECKS}) | {*terms.margin}
    for name in sorted(named - {EVERY, *names}):
        close = get_close_matches(name, names, n=1, cutoff=0.5)
        hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(names)}."
        yield Condition("run", name, False, f"The run has no check called {name}. {hint}")


def _scored(measure: Measure, least: float) -> Iterator[Condition]:
    name, total = measure.name, measure.total
    if (share := measure.scored_share) is not None and name != FINISHED:
        said = f"{name} has a verdict on {total.scored:,} of {counted(total.asked, 'run')}"
        said += f" ({percent(share, least)}), and needs {exact_percent(least)}."
        if errors := ", ".join(f"{code} ({count:,})" for code, count in measure.errors.items()):
            said += f" Errors: {errors}."
        if abstained := total.not_evaluated - total.not_reached:
            said += f" It gave no score, or has no threshold, on {abstained:,}."
        yield Condition("scored_share", name, share >= least, said)


def _passing(measure: Measure, terms: Terms) -> Iterator[Condition]:
    name, total = measure.name, measure.total
    if (wanted := terms.min_pass_rate.get(name, terms.min_pass_rate.get(EVERY))) is None:
        return
    if (rate := measure.pass_rate) is not None:
        said = f"{name} passes {percent(rate, wanted)} of {counted(measure.scored_cases, 'case')}"
        if total.raised:
            rate = measure.pass_rate_with_raised or 0.0
            said += f", or {percent(rate, wanted)} with the {counted(total.raised, 'run')} in which"
            said += " the flow raised"
        said += f", and needs {exact_percent(wanted)}."
        yield Condition("pass_rate", name, rate >= wanted, said)
    elif wanted and (name in terms.min_pass_rate or (total.asked and terms.least_scored(name))):
        yield Condition(
            "pass_rate", name, False, f"{name} gave no verdict, so it has no pass rate."
        )


def _of_the_change(comparison: Comparison, terms: Terms) -> Iterator[Condition]:
    against = comparison.names[0]
    if causes := " ".join(cause.message for cause in comparison.causes):
        yield Condition("comparison", "comparable", False, f"Incomparable with {against}. {causes}")
    for change in comparison.changes:
        yield from _covered(change, against, terms.least_scored(change.name))
        if (margin := terms.margin.get(change.name, terms.margin.get(EVERY))) is not None:
            yield from _within(change, margin)
        elif change.interval and change.delta is not None:
            is_worse = change.verdict == "worse"
            said = f"{change.name} is {'worse' if is_worse else 'not shown to be worse'} than in"
            said += f" {against}: {points(change.delta)} points ({span(change.interval)})."
            yield Condition("comparison", change.name, not is_worse, said)


def _covered(change: Change, against: str, least: float) -> Iterator[Condition]:
    """A comparison shows nothing of the cases that either run left unjudged."""
    name, before, after = change.name, change.baseline, change.candidate
    # The baseline's own crashes may be just what the change mends.
    scored, asked = before.total.scored, before.total.asked - before.total.raised
    if asked and scored / asked < least:
        said = f"{against} has a verdict of {name} on {scored:,} of {counted(asked, 'run')}, and a"
        said += f" baseline needs {exact_percent(least)}. Run it again."
        yield Condition("coverage", name, False, said)
        return
    then = sum(it.asked > it.raised for it in before.by_case.values())
    now = sum(it.asked > 0 for it in after.by_case.values())
    now -= change.unchecked
    if then and now < then:
        said = f"{name} was asked in full on {counted(now, 'case')}, of {then:,} in {against}"
        said += f" ({percent(now / then, least)}), and needs {exact_percent(least)}."
        if not (holds := now / then >= least):
            said += " If the others should now go round it, lower its --min-scored-share."
        yield Condition("coverage", name, holds, said)


def _within(change: Change, margin: float) -> Iterator[Condition]:
    name, dropped, interval = change.name, change.count("dropped"), change.interval_at_worst
    if interval is None:
        return
    holds = interval.low >= -margin
    said = f"{name} changed by {span(interval)} points, which {'excludes' if holds else 'allows'}"
    said += f" a drop of over {exact_percent(margin).removesuffix('%')}."
    if dropped:
        said += f" {counted(dropped, 'case')} that lost a verdict counted as failing."
    if not holds and change.verdict != "worse":
        said += f" {counted(change.pairs, 'case')} may be too few to tell."
    yield Condition("margin", name, holds, said)
