"""Comparing made-up runs whose true difference is known."""

import random

from studio.experiments.comparing.paired import compare
from tests.experiments.runs import run_of


def simulated(trials, cases, repetitions, checks, gain=0.0, errors=0.0, seed=8):
    """The share of verdicts other than `inconclusive`. Cases differ in how hard they are."""
    chance = random.Random(seed)

    def letters(odds, shift):
        return "".join(
            "e" if chance.random() < errors else "p" if chance.random() < each + shift else "f"
            for each in odds
            for _ in range(repetitions)
        )

    found = 0
    for _ in range(trials):
        odds = {f"q{n}": [chance.betavariate(3, 2) for _ in range(cases)] for n in range(checks)}
        runs = (
            run_of("A", repetitions, **{name: letters(it, shift) for name, it in odds.items()})
            for shift in (0, gain)
        )
        found += compare(*runs).verdict != "inconclusive"
    return found / trials
