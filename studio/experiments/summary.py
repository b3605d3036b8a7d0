"""A dataset run's figures. What did not get a verdict is counted, and never quietly dropped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from studio.experiments.results import EXPECTED, Check, DatasetRun, Repeat
from studio.experiments.statistics import Interval, rate_interval

FINISHED = "run:finished"
"""Every run has this check: the flow did not raise, and was not stopped for its time."""

ALL_CHECKS = "all checks"

MIN_SCORED_SHARE = 0.9
"""Below this, a check's verdicts are not taken to speak for the runs that have none."""

Result: TypeAlias = Literal["passed", "failed", "not_evaluated", "errored"]

_WORST_FIRST: tuple[Result, ...] = ("failed", "errored", "passed", "not_evaluated")


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    """Counts of runs, of which each case has one for each repetition."""

    passed: int = 0
    failed: int = 0
    not_evaluated: int = 0
    errored: int = 0
    not_reached: int = 0
    """Those of `not_evaluated` in which the check had nothing to do, as on another route."""
    raised: int = 0
    """Those of `errored` in which the flow itself raised or timed out."""

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    @property
    def asked(self) -> int:
        return self.scored + self.errored + self.not_evaluated - self.not_reached

    @property
    def share(self) -> Fraction | None:
        return Fraction(self.passed, self.scored) if self.scored else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Measure:
    """One check over a run's cases."""

    name: str
    by_case: Mapping[str, Tally]
    total: Tally
    scored_cases: int
    pass_rate: float | None
    """The mean, over the cases that have a verdict, of each one's share of passes."""
    interval: Interval | None
    errors: Mapping[str, int]
    """By their codes."""

    @property
    def scored_share(self) -> float | None:
        return self.total.scored / self.total.asked if self.total.asked else None

    @property
    def is_thin(self) -> bool:
        return self.scored_share is not None and self.scored_share < MIN_SCORED_SHARE

    @property
    def pass_rate_with_raised(self) -> float | None:
        """With each run in which the flow raised as no pass. Crashing can't lift this one."""
        tallies = [each for each in self.by_case.values() if each.scored + each.raised]
        shares = [Fraction(each.passed, each.scored + each.raised) for each in tallies]
        return float(sum(shares) / len(shares)) if shares else None


def results_of(repeat: Repeat) -> dict[str, Result]:
    """By check. One that ran on several nodes or visits has its worst result."""
    found: dict[str, list[Result]] = defaultdict(list)
    found[FINISHED].append("failed" if repeat.status == "failed" else "passed")
    for check in repeat.checks:
        found[check.name].append("not_evaluated" if check.outcome == "unjudged" else check.outcome)
    return {name: worst(results) for name, results in found.items()}


def result_of(repeat: Repeat) -> Result:
    """Of the whole run. Merely finishing is no pass, and raising is no verdict on an answer."""
    results = results_of(repeat)
    return "errored" if results.pop(FINISHED) == "failed" else worst(results.values())


def faults_of(repeat: Repeat) -> list[tuple[str, str]]:
    """Each check that failed or gave an error, and why."""
    raised = [(FINISHED, repeat.failure)] if repeat.status == "failed" else []
    return raised + [
        (check.name, _why(check))
        for check in repeat.checks
        if check.outcome in ("failed", "errored")
    ]


def _why(check: Check) -> str:
    bare = check.outcome if check.score is None else f"scored {check.score:g}"
    return " ".join(filter(None, [check.error_code, check.reason])) or bare


def worst(results: Iterable[Result]) -> Result:
    return min(results, key=_WORST_FIRST.index, default="not_evaluated")


def measures_of(run: DatasetRun) -> list[Measure]:
    """What the cases expect, then the evaluators, and last `run:finished`."""
    results = [(repeat, results_of(repeat)) for repeat in run.repeats]
    names = {*run.policies, *(name for _, found in results for name in found)}
    ordered = sorted(
        names, key=lambda name: (name == FINISHED, not name.startswith(EXPECTED), name)
    )
    return [
        _measure(name, [(it, _result(name, it, found)) for it, found in results])
        for name in ordered
    ]


def overall(run: DatasetRun) -> Measure:
    """A case passes if a check passed, and none failed or gave an error."""
    return _measure(ALL_CHECKS, [(repeat, result_of(repeat)) for repeat in run.repeats])


def _result(name: str, repeat: Repeat, found: Mapping[str, Result]) -> Result | None:
    # Nobody knows which evaluators a flow that raised would have reached.
    is_lost = repeat.status == "failed" and not name.startswith(EXPECTED)
    return found.get(name, "errored" if is_lost else None)


def _measure(name: str, results: list[tuple[Repeat, Result | None]]) -> Measure:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    total: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for repeat, result in results:
        kinds: list[str] = [result] if result else ["not_evaluated", "not_reached"]
        if result == "errored" and repeat.status == "failed":
            kinds.append("raised")
        counts[repeat.case].update(kinds)
        total.update(kinds)
        if result == "errored":
            errored = (it for it in repeat.checks if it.outcome == "errored")
            own = (it.error_code for it in errored if name in (it.name, ALL_CHECKS))
            errors[next(own, None) or "flow_failed"] += 1
    by_case = {case: Tally(**counted) for case, counted in counts.items()}
    shares = [each.share for each in by_case.values() if each.share is not None]
    passes = sum(shares, Fraction())
    return Measure(
        name=name,
        by_case=by_case,
        total=Tally(**total),
        scored_cases=len(shares),
        pass_rate=float(passes / len(shares)) if shares else None,
        interval=rate_interval(float(passes), len(shares)),
        errors=dict(errors.most_common()),
    )
