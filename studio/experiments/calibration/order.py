"""Which answers a new policy ranks otherwise than the old one did.

Two judges share no scale, so their numbers aren't compared: only which answer is over which.
"""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

MAX_PAIRS = 200

_BEFORE, _AFTER = attrgetter("before"), attrgetter("after")


class Ranked(NamedTuple):
    label_id: str
    should_pass: bool | None
    before: float
    after: float


class Pair(NamedTuple):
    was_higher: Ranked
    was_lower: Ranked

    @property
    def is_inversion(self) -> bool:
        """An answer that should pass is now at or below one that should fail."""
        return self.was_higher.should_pass is True and self.was_lower.should_pass is False


@dataclass(frozen=True, slots=True)
class Order:
    answers: int
    opposed: int
    """Pairs of one answer that should pass and one that should fail."""
    in_order_before: int
    """Of those, the pairs in which the first has the higher score."""
    in_order_now: int
    inversions: int
    """Of those, the pairs that were in order and no longer are."""
    other_reversals: int
    """Of all other pairs, those in which the lower answer is now the higher."""
    pairs: tuple[Pair, ...]
    """Up to `MAX_PAIRS` of the last two kinds: inversions first, and the widest first."""

    @property
    def mended(self) -> int:
        return self.in_order_now - (self.in_order_before - self.inversions)


def order_of(answers: Sequence[Ranked]) -> Order:
    good, bad, unsaid = ([a for a in answers if a.should_pass is s] for s in (True, False, None))
    inversions, worst = _overtaken(good, bad, ties=True)
    # Between answers on one side, a tie is no news.
    of_good, some = _overtaken(good, [*good, *unsaid], ties=False)
    of_rest, more = _overtaken([*bad, *unsaid], answers, ties=False)
    pairs = [*worst, *sorted([*some, *more], key=_width, reverse=True)]
    before, now = (
        _in_order([*map(score, good)], sorted(map(score, bad))) for score in (_BEFORE, _AFTER)
    )
    return Order(
        len(answers),
        len(good) * len(bad),
        before,
        now,
        inversions,
        of_good + of_rest,
        tuple(pairs[:MAX_PAIRS]),
    )


def _in_order(good: list[float], bad: list[float]) -> int:
    return sum(bisect_left(bad, score) for score in good)


def _overtaken(
    uppers: Sequence[Ranked], lowers: Sequence[Ranked], *, ties: bool
) -> tuple[int, list[Pair]]:
    """The pairs in which one of `lowers` was below one of `uppers`, and now is above it."""
    waiting, below = sorted(lowers, key=_BEFORE, reverse=True), list[Ranked]()
    count, widest = 0, list[Iterator[Pair]]()
    for upper in sorted(uppers, key=_BEFORE):
        while waiting and waiting[-1].before < upper.before:
            insort(below, waiting.pop(), key=_AFTER)
        first = (bisect_left if ties else bisect_right)(below, upper.after, key=_AFTER)
        count += len(below) - first
        widest.append(_paired(upper, below[max(first, len(below) - MAX_PAIRS) :]))
    return count, list(islice(heapq.merge(*widest, key=_width, reverse=True), MAX_PAIRS))


def _paired(upper: Ranked, risen: list[Ranked]) -> Iterator[Pair]:
    return (Pair(upper, each) for each in reversed(risen))


def _width(pair: Pair) -> float:
    return pair.was_lower.after - pair.was_higher.after
