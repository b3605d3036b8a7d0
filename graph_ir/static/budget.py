"""The limits that keep reading quick, whatever the source does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from graph_ir.parsing import Source

MAX_STEPS = 500_000
LOOP_STEPS = 100_000
"""After this many, a loop's remaining rounds are read as one with unknown values."""
ASIDE_STEPS = 10_000
"""For a call that seems to have nothing to do with the topic, such as making a model client."""


class OutOfSteps(Exception):
    pass


class Budget:
    def __init__(self, topics: Sequence[str]) -> None:
        self.steps = 0
        self._limit = self._deadline = MAX_STEPS
        self._topics = topics
        self._on_topic: dict[str, bool] = {}

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._deadline:
            raise OutOfSteps

    def renew(self) -> None:
        self._limit = self._deadline = self.steps + MAX_STEPS

    def on_topic(self, source: Source) -> bool:
        if source.path not in self._on_topic:
            self._on_topic[source.path] = any(topic in source.text for topic in self._topics)
        return self._on_topic[source.path]

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        """Give up on the block quietly after this many steps, unless an outer limit came first."""
        outer = self._deadline
        self._deadline = min(outer, self.steps + steps)
        try:
            yield
        except OutOfSteps:
            if self.steps > outer:
                raise
        finally:
            self._deadline = outer

    @contextmanager
    def in_full(self) -> Iterator[None]:
        """Run the block under the overall limit alone, at no cost to a smaller one around it."""
        outer, start = self._deadline, self.steps
        self._deadline = self._limit
        try:
            yield
        finally:
            self._deadline = min(outer + self.steps - start, self._limit)
