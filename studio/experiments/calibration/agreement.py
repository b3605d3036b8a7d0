"""Verdicts against what people say: the confusion matrix, its rates and Cohen's kappa."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist
from typing import Self

from studio.experiments.statistics import ALPHA, Interval, rate_interval


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    of: int

    @property
    def rate(self) -> float | None:
        return self.count / self.of if self.of else None

    @property
    def interval(self) -> Interval | None:
        return rate_interval(self.count, self.of)


@dataclass(frozen=True, slots=True)
class Confusion:
    true_passes: int = 0
    false_passes: int = 0
    """Passed, and should have failed."""
    false_fails: int = 0
    true_fails: int = 0

    @classmethod
    def of(cls, verdicts: Iterable[tuple[bool, bool]]) -> Self:
        """Each is whether an answer passed, and whether it should have."""
        cells = Counter(verdicts)
        return cls(cells[True, True], cells[True, False], cells[False, True], cells[False, False])

    @property
    def total(self) -> int:
        return self.passes + self.fails

    @property
    def passes(self) -> int:
        return self.true_passes + self.false_passes

    @property
    def fails(self) -> int:
        return self.false_fails + self.true_fails

    @property
    def should_pass(self) -> int:
        return self.true_passes + self.false_fails

    @property
    def should_fail(self) -> int:
        return self.false_passes + self.true_fails

    @property
    def mistakes(self) -> int:
        return self.false_passes + self.false_fails

    @property
    def agreement(self) -> Rate:
        return Rate(self.total - self.mistakes, self.total)

    @property
    def false_pass_rate(self) -> Rate:
        """Of the answers that should fail, those that passed."""
        return Rate(self.false_passes, self.should_fail)

    @property
    def false_fail_rate(self) -> Rate:
        """Of the answers that should pass, those that failed."""
        return Rate(self.false_fails, self.should_pass)

    @property
    def wrong_passes(self) -> Rate:
        return Rate(self.false_passes, self.passes)

    @property
    def wrong_fails(self) -> Rate:
        return Rate(self.false_fails, self.fails)

    @property
    def kappa(self) -> float | None:
        """`None` where both sides always say the same one thing, as chance explains all of that."""
        kappa = self._kappa()
        return None if kappa is None else float(kappa)

    @property
    def kappa_interval(self) -> Interval | None:
        """From Fleiss, Cohen and Everitt's variance, and kept within -1 and 1.

        That variance is 0 with no disagreement, or where one side never varies. An interval of no
        width would claim a certainty that no sample gives, so there is none.
        """
        if (kappa := self._kappa()) is None:
            return None
        total, rest, chance = self.total, 1 - kappa, self._chance()
        terms = (
            self.true_passes * (total - (self.passes + self.should_pass) * rest) ** 2,
            self.true_fails * (total - (self.fails + self.should_fail) * rest) ** 2,
            self.false_passes * ((self.should_pass + self.fails) * rest) ** 2,
            self.false_fails * ((self.should_fail + self.passes) * rest) ** 2,
        )
        spread = sum(terms) / Fraction(total**3) - (kappa - chance * rest) ** 2
        if not (variance := spread / (total * (1 - chance) ** 2)):
            return None
        half = NormalDist().inv_cdf(1 - ALPHA / 2) * math.sqrt(variance)
        return Interval(max(float(kappa) - half, -1.0), min(float(kappa) + half, 1.0))

    def _chance(self) -> Fraction:
        alike = self.passes * self.should_pass + self.fails * self.should_fail
        return Fraction(alike, self.total**2)

    def _kappa(self) -> Fraction | None:
        if not self.total or (chance := self._chance()) == 1:
            return None
        return 1 - Fraction(self.mistakes, self.total) / (1 - chance)
