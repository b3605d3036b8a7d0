"""How often a comparison is wrong, and our statistics beside SciPy's and statsmodels'.

python -m pip install scipy statsmodels
python -m tests.benchmarks.verdicts
"""

import math
import random
from fractions import Fraction

from studio.experiments.statistics import change_interval, rate_interval, sign_flip_p
from tests.experiments.simulation import simulated

TRIALS = 2_000


def largest_differences():
    import numpy as np
    from scipy import stats
    from statsmodels.stats.proportion import proportion_confint
    from statsmodels.stats.weightstats import zconfint

    chance, found = random.Random(8), dict.fromkeys(["Wilson", "paired", "McNemar", "flips"], 0.0)

    def note(name, ours, theirs):
        found[name] = max(found[name], float(np.max(np.abs(np.subtract(ours, theirs)))))

    for _ in range(300):
        cases, alpha = chance.randint(1, 400), 0.05 / chance.randint(1, 8)
        passes = chance.randint(0, cases * 3) / 3
        wilson = proportion_confint(passes, cases, alpha, "wilson")
        note("Wilson", rate_interval(passes, cases, alpha), wilson)
        changes = [Fraction(chance.choice([-1, 0, 0, 1, 1])) for _ in range(cases)]
        wald = zconfint([*map(float, changes), 1, -1], alpha=alpha, ddof=0)
        note("paired", change_interval(changes, alpha), np.clip(wald, -1, 1))
        if moved := sum(map(bool, changes)):
            note("McNemar", sign_flip_p(changes), stats.binomtest(changes.count(1), moved).pvalue)
        steps = [chance.randint(-3, 4) for _ in range(chance.randint(2, 10))]
        flips = stats.permutation_test([steps], np.sum, permutation_type="samples")
        note("flips", sign_flip_p([Fraction(each, 4) for each in steps]), flips.pvalue)
    return found


def passes_at_the_margin(cases, margin):
    """The exact chance that a gate passes a check which loses just `margin`, and gains nothing."""
    return sum(
        math.comb(cases, lost) * margin**lost * (1 - margin) ** (cases - lost)
        for lost in range(int(cases * margin) + 1)
        if change_interval([-1] * lost + [0] * (cases - lost)).low >= -margin
    )


if __name__ == "__main__":
    print("Largest differences:", largest_differences())
    for margin in (0.05, 0.1):
        most = max(passes_at_the_margin(cases, margin) for cases in range(1, 401))
        print(f"A drop of just the margin, {margin:.0%}, passes at most {most:.1%} of the time")
    for shape in [(20, 1, 1), (30, 1, 5), (30, 3, 5), (200, 1, 1), (100, 3, 1)]:
        wrong = simulated(TRIALS, *shape, errors=0.03)
        found = [simulated(TRIALS // 10, *shape, gain=gain) for gain in (0.1, 0.3)]
        print("cases, repetitions, checks:", shape, f"false {wrong:.1%}", "found", found)
