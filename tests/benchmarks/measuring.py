"""What a benchmark reports, and how work is timed beside its reference."""

from dataclasses import dataclass
from importlib import import_module
from statistics import median
from time import perf_counter


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


@dataclass(frozen=True)
class Ratio:
    """Seconds for our work and for its reference, both from this run."""

    work: str
    ours: float
    reference: str
    theirs: float
    at_most: float | None = None

    @property
    def met(self):
        return self.at_most is None or self.ours <= self.at_most * self.theirs

    def cells(self):
        return (
            self.work,
            duration(self.ours),
            f"{self.reference}: {duration(self.theirs)}",
            f"{self.ours / self.theirs:.2f}×",
            "" if self.at_most is None else f"{self.at_most:.2f}×",
        )


@dataclass(frozen=True)
class Amount:
    """A figure that has no reference. Its unit is "s" for a time."""

    work: str
    value: float
    unit: str
    at_most: float | None = None

    @property
    def met(self):
        return self.at_most is None or self.value <= self.at_most

    def cells(self):
        return self.work, self._shown(self.value), "", "", self._shown(self.at_most)

    def _shown(self, value):
        if value is None:
            return ""
        return duration(value) if self.unit == "s" else f"{value:,.4g} {self.unit}"


def seconds(work):
    started = perf_counter()
    work()
    return perf_counter() - started


def in_turns(*works, rounds, timer=seconds):
    """Each one's median time, after a round to warm up. Taking turns shares the machine's noise."""
    times = [[timer(work) for work in works] for _ in range(rounds + 1)]
    return [median(each) for each in zip(*times[1:], strict=True)]


def figures_of(module):
    return list(import_module(module).measure())
