"""Where a chart's marks go, in percent of its width and height, so that it is sharp at any size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from studio.playground.records.samples import Bin, Sample, stretches, tally

MAX_DOTS = 120
GROUPS = 40
MAX_STRETCHES = 40
_LABEL_WIDTH = 12
_LEAST_SHARE = 0.2
_BRIDGED_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Bar:
    bin: Bin
    x: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Point:
    """One sample or, in a long trend, the mean of a few that follow one another."""

    x: float
    y: float | None
    samples: Sequence[Sample]
    top: float = 0
    bottom: float = 0


@dataclass(frozen=True, slots=True)
class Series:
    """One policy's scores while it was in force, from `left` to `right`."""

    first: Sample
    left: float
    right: float
    points: Sequence[Point]
    per_point: int
    is_change: bool
    has_room_for_label: bool

    @property
    def line(self) -> str:
        """An SVG path, with a gap where there is no score."""
        return "".join("M" + "L".join(f"{p.x} {p.y}" for p in part) for part in self._unbroken())

    @property
    def band(self) -> str:
        """An SVG path around the lowest and highest scores."""
        outlines = (
            [f"{p.x} {p.top}" for p in part] + [f"{p.x} {p.bottom}" for p in reversed(part)]
            for part in self._unbroken()
        )
        return "".join(f"M{'L'.join(outline)}Z" for outline in outlines)

    def _unbroken(self) -> list[list[Point]]:
        parts = groupby(self.points, lambda point: point.y is not None)
        return [list(part) for has_scores, part in parts if has_scores]


@dataclass(frozen=True, slots=True)
class Trend:
    series: Sequence[Series]
    first: Sample
    last: Sample

    @property
    def per_point(self) -> int:
        return max(each.per_point for each in self.series)


def bars(bins: Sequence[Bin]) -> list[Bar]:
    """Each bin is as wide as the next, so that a narrow one beside the threshold can be seen."""
    width, tallest = 100 / len(bins), max(each.count for each in bins)
    # One failure among thousands of passes must still show, and the tallest bar's count must fit.
    heights = [each.count and max(round(86 * each.count / tallest, 1), 2) for each in bins]
    return [
        Bar(each, round(index * width, 2), round(width, 2), height)
        for index, (each, height) in enumerate(zip(bins, heights, strict=True))
    ]


def trend(samples: Sequence[Sample], *, take_turns: bool = False) -> Trend:
    """Samples are spaced by their order, not their time, as runs come in bursts days apart.

    Where policies `take_turns`, as replicas make them, a short absence isn't a change of policy.
    """
    patience = int(len(samples) * _BRIDGED_SHARE) if take_turns else 0
    spells = stretches(samples, patience)[-MAX_STRETCHES:]
    shown = samples[samples.index(spells[0][0]) :]
    # The few samples since an edit are the ones that are looked for, so they get room.
    widths = [max(1, len(shown) * _LEAST_SHARE / len(spell)) for spell in spells]
    width_of = {s.id: width for spell, width in zip(spells, widths, strict=True) for s in spell}
    edges = list(accumulate((width_of.get(sample.id, 0) for sample in shown), initial=0))
    place = {sample.id: index for index, sample in enumerate(shown)}

    def extent(some: Sequence[Sample]) -> tuple[float, float]:
        left, right = edges[place[some[0].id]], edges[place[some[-1].id] + 1]
        return round(100 * left / edges[-1], 2), round(100 * right / edges[-1], 2)

    series, labelled_to = [], 0.0
    for spell, width in zip(spells, widths, strict=True):
        left, right = extent(spell)
        spacing = width / edges[-1]
        size = 1 if spacing >= 1 / MAX_DOTS else math.ceil(1 / (spacing * GROUPS))
        groups = (spell[start : start + size] for start in range(0, len(spell), size))
        points = [_point(sum(extent(group)) / 2, group) for group in groups]
        has_room = left >= labelled_to and right - left >= _LABEL_WIDTH
        labelled_to = left + _LABEL_WIDTH if has_room else labelled_to
        is_change = spell[0].run != samples[0].run
        series.append(Series(spell[0], left, right, points, size, is_change, has_room))
    return Trend(series, shown[0], shown[-1])


def height_of(score: float) -> float:
    return round(100 * (1 - score), 2)


def _point(x: float, samples: Sequence[Sample]) -> Point:
    mean = tally(samples).mean
    if mean is None:
        return Point(round(x, 2), None, samples)
    heights = [height_of(sample.score) for sample in samples if sample.score is not None]
    return Point(round(x, 2), height_of(mean), samples, min(heights), max(heights))
