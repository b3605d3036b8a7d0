"""Trying a draft of the policy on what recent runs recorded. Nothing of it is stored."""

import threading
import time
from collections.abc import Callable, Sequence

from studio.playground.protocol import Ended, Event, Tried
from studio.playground.spare import Spare
from studio.playground.supervision import Supervision
from studio.playground.trial_plan import TrialPlan


class ActiveTrial:
    """Starts at once. `on_change` is called, from another thread, as results come."""

    def __init__(
        self, plan: TrialPlan, on_change: Callable[[], None], spare: Spare | None = None
    ) -> None:
        self.plan = plan
        self.started_at = time.time()
        self.tried: list[Tried] = []
        self.log = ""
        self.ended: Ended | None = None
        self._on_change = on_change
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(spare,), name="trial")
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, spare: Spare | None) -> None:
        setup, order = self.plan.setup, self.plan.order
        supervision = Supervision(setup, order, self._hear, self._cancelled.is_set, spare)
        self.ended = supervision.see_through() if order.samples else Ended("completed")
        self._on_change()

    def _hear(self, events: Sequence[Event], log: str) -> None:
        self.log = log
        if tried := [event for event in events if isinstance(event, Tried)]:
            self.tried = [*self.tried, *tried]
            self._on_change()
