"""Keeping the starts of a dataset run's repeats apart.

Repeats that begin together share the worker's processor, so they reach their model together, and
come back together. The worker then idles while they all wait, and the model while they all compute.
"""

import math
from collections import deque

LONGEST_GAP_SECONDS = 0.01
_SHARE = 0.9


class Pace:
    """Spreads as many starts as run at once over a little less than the quickest recent repeat.

    Repeats can't end faster than that for long, so the pace is never what limits a run.
    """

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._recent: deque[float] = deque(maxlen=concurrency)
        self._last_start = -math.inf

    def took(self, seconds: float) -> None:
        self._recent.append(seconds)

    def seconds_to_wait(self, now: float) -> float:
        return max(self._last_start + self._gap() - now, 0)

    def admits(self, now: float) -> bool:
        """Whether a repeat may begin. If so, it is taken to."""
        gap = self._gap()
        if now < self._last_start + gap:
            return False
        # From when it was due, so that waking late doesn't widen every gap.
        self._last_start = max(self._last_start + gap, now - gap)
        return True

    def _gap(self) -> float:
        quickest = min(self._recent, default=math.inf)
        return min(_SHARE * quickest / self._concurrency, LONGEST_GAP_SECONDS)
