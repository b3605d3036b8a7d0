"""Seeing many cases through one worker, and through another when a case has ruined that one.

When a worker dies or its loop is blocked, any of its cases may be the cause. Each then runs again
alone, so that only the one which does it again has failed.
"""

import signal
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol

from studio.experiments.runs.pacing import Pace
from studio.experiments.runs.underway import Job, Underway
from studio.playground.launch import Setup
from studio.playground.process import WorkerProcess
from studio.playground.protocol import (
    CaseEvent,
    Dataset,
    Ended,
    Event,
    Failure,
    Hello,
    InCase,
    Loaded,
    Ready,
    Stop,
    Stopped,
    Strayed,
    Unusable,
)
from studio.playground.supervision import (
    GRACE_SECONDS,
    TICK_SECONDS,
    crash_of,
    start_failure,
    unfitness,
)

BLOCKED_SECONDS = 0.5
"""A loop that takes longer to stop a case that is overdue is blocked."""
_LOG_CHARACTERS, _CAUSE_CHARACTERS = 20_000, 500


class Listener(Protocol):
    def loaded(self, event: Loaded) -> None: ...
    def ready(self, event: Ready) -> None: ...
    def finished(self, underway: Underway) -> None: ...
    def noted(self, note: str) -> None: ...
    def tick(self) -> None: ...


class Schedule:
    def __init__(self, jobs: Iterable[Job], concurrency: int, timeout_seconds: float) -> None:
        self.waiting = deque(jobs)
        self.suspects: deque[Job] = deque()
        self.unfinished = len(self.waiting)
        self.concurrency = concurrency
        self.timeout_seconds = timeout_seconds

    def see_through(
        self, setup: Setup, order: Dataset, listener: Listener, is_cancelled: Callable[[], bool]
    ) -> Failure | None:
        """The failure is why the flow can't be loaded."""
        while self.unfinished and not is_cancelled():
            try:
                worker = WorkerProcess(setup)
            except (OSError, ValueError) as error:
                return start_failure(setup, error)
            try:
                shift = _Shift(self, setup, order, worker, listener)
                while not shift.is_over and not is_cancelled():
                    shift.go_on()
            finally:
                worker.close()
            if shift.failure:
                return shift.failure
        return None


class _Shift:
    """One worker's life."""

    def __init__(
        self,
        schedule: Schedule,
        setup: Setup,
        order: Dataset,
        worker: WorkerProcess,
        listener: Listener,
    ) -> None:
        self._schedule, self._setup, self._order = schedule, setup, order
        self._worker, self._listener = worker, listener
        self._load_by = time.monotonic() + setup.timeout_seconds
        self._is_ready = self._is_spoilt = self._has_a_suspect = False
        self._underway: dict[str, Underway] = {}
        self._pace = Pace(schedule.concurrency)
        self._stopping: set[str] = set()
        """Those whose `Stop` has had no reply."""
        self._overdue: dict[str, float] = {}
        """When it was sent, for those of them that have passed the timeout."""
        self.is_over = False
        self.failure: Failure | None = None

    def go_on(self) -> None:
        worker, asked_at = self._worker, time.monotonic()
        exited = worker.exit_code is not None
        # A reply that is in the pipe is not late, however long we were busy.
        self._listen(GRACE_SECONDS if exited else TICK_SECONDS)
        if self.is_over:
            return
        if exited:
            said = "" if self._is_ready else worker.log[-_CAUSE_CHARACTERS:].strip()
            self._lose(replace(crash_of(worker), cause=said))
        elif not self._is_ready and asked_at > self._load_by:
            self._lose(self._kill(self._setup.timeout_seconds, "Loading the flow"))
        elif any(asked_at - at > BLOCKED_SECONDS for at in self._overdue.values()):
            self._lose(self._kill(self._schedule.timeout_seconds, "The run"))
        else:
            self._watch(asked_at)
            self._feed()
            self.is_over = self._is_ready and not (self._underway or self._has_room())
        self._listener.tick()

    def _listen(self, most_seconds: float) -> None:
        now = time.monotonic()
        until, wait = now + most_seconds, TICK_SECONDS
        if self._has_room():
            wait = self._pace.seconds_to_wait(now)
        while not self.is_over and (events := self._worker.read(wait)) is not None:
            for event in events:
                if not self.is_over:
                    self._hear(event)
            self._feed()
            wait = 0
            if time.monotonic() > until + (BLOCKED_SECONDS if self._overdue else 0):
                break

    def _hear(self, event: Event) -> None:
        match event:
            case InCase():
                self._hear_of(event.run_id, event.event)
            case Hello() | Unusable() if failure := unfitness(self._setup, event, Dataset.level):
                self.failure, self.is_over = failure, True
            case Hello():
                self._worker.send(self._order)
            case Loaded():
                self._listener.loaded(event)
            case Ready():
                self._listener.ready(event)
                self._is_ready = True
            case Strayed() if self._schedule.concurrency > 1:
                self._listener.noted(
                    f"{event.name} was called on a thread of the project's own, which can't be "
                    "told to belong to one case. The rest run one at a time."
                )
                self._schedule.waiting.extendleft(it.job for it in self._underway.values())
                self._schedule.concurrency, self.is_over = 1, True
            case Ended(failure=Failure() as failure):
                self._lose(failure)

    def _hear_of(self, run_id: str, event: CaseEvent) -> None:
        underway = self._underway.get(run_id)
        if isinstance(event, Stopped):
            self._stopping.discard(run_id)
            if underway:
                # Its thread can't be stopped, so the worker is replaced once the others are done.
                self._is_spoilt = True
                underway.fail(_timed_out(self._schedule.timeout_seconds, "The run"))
        elif underway:
            underway.hear(event)
        if underway and underway.is_over:
            self._finish(underway)

    def _watch(self, now: float) -> None:
        for underway in list(self._underway.values()):
            underway.supply_calls()
            if underway.is_over:
                self._finish(underway)
            elif now - underway.began > self._schedule.timeout_seconds:
                self._overdue.setdefault(underway.id, time.monotonic())
                self._stop(underway.id)

    def _has_room(self) -> bool:
        """Whether a case waits, and only the pace may keep it from beginning."""
        schedule = self._schedule
        return (
            self._is_ready
            and not (self._is_spoilt or self.is_over or self._has_a_suspect)
            and bool(schedule.suspects or schedule.waiting)
            and len(self._underway) < schedule.concurrency
        )

    def _feed(self) -> None:
        schedule = self._schedule
        while self._has_room() and self._pace.admits(time.monotonic()):
            self._has_a_suspect = bool(schedule.suspects)
            underway = Underway(
                (schedule.suspects or schedule.waiting).popleft(), self._worker.send
            )
            self._underway[underway.id] = underway

    def _finish(self, underway: Underway) -> None:
        del self._underway[underway.id]
        self._overdue.pop(underway.id, None)
        self._pace.took(time.monotonic() - underway.began)
        self._has_a_suspect = False
        self._schedule.unfinished -= 1
        if underway.needs_stopping:
            self._stop(underway.id)
        self._listener.finished(underway)

    def _stop(self, run_id: str) -> None:
        if run_id not in self._stopping:
            self._stopping.add(run_id)
            self._worker.send(Stop(run_id))

    def _kill(self, seconds: float, what: str) -> Failure:
        """The worker prints its stacks as it goes, which give the line."""
        self._worker.signal(signal.SIGTERM)
        until = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < until:
            exited = self._worker.exit_code is not None
            if self._worker.read(0 if exited else TICK_SECONDS) is None and exited:
                break
        return replace(_timed_out(seconds, what), place=self._worker.dumped_place)

    def _lose(self, failure: Failure) -> None:
        self.is_over, lost = True, list(self._underway.values())
        if not self._is_ready:
            self.failure = failure
        elif len(lost) == 1 and not self._is_spoilt and self._stopping <= {lost[0].id}:
            lost[0].fail(failure)
            lost[0].log = self._worker.log[-_LOG_CHARACTERS:]
            self._finish(lost[0])
        elif lost:
            self._listener.noted(
                "The flow's process was lost or blocked. To find the cause, each case that was "
                f"under way runs again alone: {', '.join(it.job.case.key for it in lost)}."
            )
            self._schedule.suspects.extend(each.job for each in lost)


def _timed_out(seconds: float, what: str) -> Failure:
    return Failure("timed_out", f"{what} was stopped after {seconds:g} seconds.")
