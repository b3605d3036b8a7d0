"""Intervals and tests. Each takes one value a case, however often the case was repeated."""

import math
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
_MOST_EXACT_STEPS = 2_000_000


class Interval(NamedTuple):
    low: float
    high: float


def rate_interval(passes: float, cases: int, alpha: float = ALPHA) -> Interval | None:
    """Wilson's. A case that passes half of its repeats is half a pass, so it errs wide."""
    if not cases:
        return None
    rate, spread = passes / cases, _z(alpha) ** 2 / cases
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (rate * (1 - rate) + spread / 4)) / (1 + spread)
    return Interval(centre - half if passes else 0.0, centre + half if passes < cases else 1.0)


def change_interval(changes: Sequence[Fraction], alpha: float = ALPHA) -> Interval | None:
    """Bonett and Price's, for the mean of paired changes from -1 to 1.

    One made-up gain and one loss keep it from closing to nothing where no case has changed.
    """
    if not changes:
        return None
    padded = [*map(float, changes), 1.0, -1.0]
    mean = math.fsum(padded) / len(padded)
    half = _z(alpha) * math.sqrt(math.fsum((it - mean) ** 2 for it in padded)) / len(padded)
    return Interval(max(mean - half, -1.0), min(mean + half, 1.0))


def sign_flip_p(changes: Sequence[Fraction]) -> float:
    """The chance of a mean this far from zero if each change were as likely to go the other way.

    With one repetition this is McNemar's exact test. Only for very many changed cases is it
    approximated, by the normal distribution.
    """
    moved = [each for each in changes if each]
    if not moved:
        return 1.0
    scale = math.lcm(*(each.denominator for each in moved))
    signed = [int(each * scale) for each in moved]
    unit = math.gcd(*signed)
    sizes, observed = [abs(each) // unit for each in signed], abs(sum(signed)) // unit
    tail = (sum(sizes) - observed) // 2
    if len(sizes) * tail > _MOST_EXACT_STEPS:
        deviations = max(observed - min(sizes), 0) / math.sqrt(sum(each**2 for each in sizes))
        return 2 * NormalDist().cdf(-deviations)
    # The chance of each total, up to `tail`, of the changes that go against the observed way.
    chances = [1.0] + [0.0] * tail
    for size in sizes:
        shifted = [0.0] * min(size, tail + 1) + chances
        chances = [(stays + flips) / 2 for stays, flips in zip(chances, shifted, strict=False)]
    return min(2 * math.fsum(chances), 1.0)


def _z(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)
