"""Work for a worker that makes no run, such as trying a draft of the policy."""

import threading
import time
from collections.abc import Callable, Sequence

from studio.playground.launch import Setup
from studio.playground.protocol import Ended, Event, JudgeTest, Rescore, Trial, Tried
from studio.playground.spare import Spare
from studio.playground.supervision import Supervision
from studio.playground.trials.trial_plan import TrialPlan


class ActiveOrder:
    """Starts at once. `on_change` is called, from another thread, as results come."""

    def __init__(
        self,
        setup: Setup,
        order: Trial | Rescore | JudgeTest,
        on_change: Callable[[], None],
        spare: Spare | None,
    ) -> None:
        self.started_at = time.time()
        self.tried: list[Tried] = []
        self.log = ""
        self.ended: Ended | None = None
        self._on_change = on_change
        self._cancelled = threading.Event()
        supervision = Supervision(setup, order, self._hear, self._cancelled.is_set, spare)
        self._thread = threading.Thread(target=self._run, args=(supervision,), name="trial")
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, supervision: Supervision) -> None:
        match supervision.order:
            case Trial(samples=()) | Rescore(copies=()):
                ended = Ended("completed")
            case _:
                ended = supervision.see_through()
        self.ended = self._concluded(ended)
        self._on_change()

    def _concluded(self, ended: Ended) -> Ended:
        """What must be done before anyone hears of the end."""
        return ended

    def _hear(self, events: Sequence[Event], log: str) -> None:
        self.log = log
        if tried := [event for event in events if isinstance(event, Tried)]:
            self.tried = [*self.tried, *tried]
            self._on_change()


class ActiveTrial(ActiveOrder):
    def __init__(
        self, plan: TrialPlan, on_change: Callable[[], None], spare: Spare | None = None
    ) -> None:
        self.plan = plan
        super().__init__(plan.setup, plan.order, on_change, spare)
