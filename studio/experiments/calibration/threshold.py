"""The threshold under which a policy's scores would agree best with people."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from studio.experiments.calibration.agreement import Confusion
from studio.experiments.statistics import ALPHA, sign_flip_p
from studio.playground.records.figures import counted

LEAST_OF_EACH = 5
LEAST_GAIN = 2


class Point(NamedTuple):
    """A labelled answer that has a score."""

    score: float
    passed: bool
    should_pass: bool
    misses_required: bool = False
    """A required criterion of a harness failed it, which no total makes up for."""

    def passes_at(self, threshold: float) -> bool:
        return self.score >= threshold and not self.misses_required


@dataclass(frozen=True, slots=True)
class Suggestion:
    threshold: float | None
    explanation: str
    """What it would change, or why there is none."""
    confusion: Confusion | None = None
    mended: int = 0
    broken: int = 0
    may_be_chance: bool = False


def suggest_threshold(
    points: Sequence[Point], current: float, *, has_required: bool = False
) -> Suggestion:
    """The fewest wrong verdicts, then the fewest false passes, then the smallest move."""
    now = Confusion.of((each.passed, each.should_pass) for each in points)
    if min(now.should_pass, now.should_fail) < LEAST_OF_EACH:
        return Suggestion(
            None,
            f"It takes {LEAST_OF_EACH} scored answers that should pass and {LEAST_OF_EACH} that "
            f"should fail. There are {now.should_pass:,} and {now.should_fail:,}.",
        )
    threshold = _best(points, current)
    then = Confusion.of((each.passes_at(threshold), each.should_pass) for each in points)
    if now.mistakes and then.mistakes >= min(now.should_pass, now.should_fail):
        return Suggestion(
            None,
            "No threshold does better than passing every answer or failing every one: the scores "
            "don't tell them apart. Change the evaluator or its judge.",
        )
    if now.mistakes - then.mistakes < LEAST_GAIN:
        does = "does clearly better than" if then.mistakes < now.mistakes else "does better than"
        return Suggestion(None, f"No threshold {does} {current:g} on these labels.")
    flipped = [each for each in points if each.passes_at(threshold) != each.passed]
    mended = sum(each.passed != each.should_pass for each in flipped)
    broken = len(flipped) - mended
    may_be_chance = sign_flip_p([Fraction(1)] * mended + [Fraction(-1)] * broken) > ALPHA
    said = [
        f"In place of {current:g}, it would put right {counted(mended, 'labelled verdict')} and "
        f"spoil {broken or 'none'}: false passes {_moved(now.false_passes, then.false_passes)}, "
        f"and false fails {_moved(now.false_fails, then.false_fails)}.",
        "So small a gain may be chance: label more first." * may_be_chance,
        "Required criteria are taken to keep their bars. One that has no min_score follows the "
        "threshold, so give it one first." * has_required,
    ]
    return Suggestion(threshold, " ".join(filter(None, said)), then, mended, broken, may_be_chance)


def _moved(now: int, then: int) -> str:
    return f"stay at {now:,}" if now == then else f"go from {now:,} to {then:,}"


def _best(points: Sequence[Point], current: float) -> float:
    free = [each for each in points if not each.misses_required]
    good, bad = (sorted(p.score for p in free if p.should_pass is side) for side in (True, False))

    def cost(threshold: float) -> tuple[int, int, float]:
        false_passes = len(bad) - bisect_left(bad, threshold)
        return false_passes + bisect_left(good, threshold), false_passes, abs(threshold - current)

    edges = sorted({0.0, 1.0, *good, *bad})
    return min((current, *(_roundest(*gap) for gap in pairwise(edges))), key=cost)


def _roundest(low: float, high: float) -> float:
    """Over `low` and at most `high`: near the middle, in as few decimals as will do."""
    for digits in range(1, 16):
        middle = math.floor((low + high) / 2 * 10**digits)
        near = (round((low + high) / 2, digits), (middle + 1) / 10**digits)
        if found := [each for each in near if low < each <= high]:
            return found[0]
    return high
