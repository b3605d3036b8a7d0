"""Following the stores for a page, which must never wait for one that doesn't answer."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace

from sqlalchemy import func, select

from studio.playground.reviews.sources import PATIENCE_SECONDS, Source, find_sources
from studio.runtime.durable.inbox import Inbox
from studio.runtime.durable.tables import reviews, tasks
from studio.workspace.project import Project

ROUND_SECONDS = 1.5
GLANCE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Pulse:
    pending: int = 0
    closed: int = 0
    marks: tuple[object, ...] = ()
    """They differ once a review has come, gone or been acted on, or its task has ended."""
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Overview:
    sources: list[Source]
    """One that isn't known to answer has its `problem`, so that reading it fails at once."""
    pending: int
    closed: int

    @property
    def problems(self) -> list[str]:
        return [source.problem for source in self.sources if source.problem]


@dataclass(slots=True)
class _Followed:
    pulse: Pulse | None = None
    look: Future[Pulse] | None = None
    asked_at: float = 0.0

    @property
    def answers(self) -> bool:
        return self.pulse is not None and not self.pulse.problem


class InboxWatch:
    """A store that hangs is not asked again. `on_change` is called from any thread."""

    def __init__(self, project: Project, on_change: Callable[[], None]) -> None:
        self._project = project
        self._on_change = on_change
        self._followed: dict[tuple[str, str, str], _Followed] = {}
        self._lock = threading.RLock()

    def overview(self, *, afresh: bool = False) -> Overview:
        """As last seen, or `afresh` for the stores that answer. A first look is waited for."""
        sources = find_sources(self._project)
        with self._lock:
            keys = [(source.key, source.name, source.problem) for source in sources]
            self._followed = {key: self._followed.get(key) or _Followed() for key in keys}
            pairs = list(zip(sources, self._followed.values(), strict=True))
            looks = [(each, self._look(source, each, afresh)) for source, each in pairs]
        for source, (each, look) in zip(sources, looks, strict=True):
            if each.pulse is None or (afresh and each.answers):
                seconds = PATIENCE_SECONDS if source.key == "project" else GLANCE_SECONDS
                wait([look], max(each.asked_at + seconds - time.monotonic(), 0))
            self._hear(each, look)
        pulses = [e.pulse or Pulse(problem=f"Connecting to {s.name}…") for s, e in pairs]
        return Overview(
            [
                replace(source, inbox=None, problem=pulse.problem) if pulse.problem else source
                for source, pulse in zip(sources, pulses, strict=True)
            ],
            pending=sum(pulse.pending for pulse in pulses),
            closed=sum(pulse.closed for pulse in pulses),
        )

    def follow(self, is_wanted: Callable[[], bool], stop: threading.Event) -> None:
        while not stop.wait(ROUND_SECONDS):
            if is_wanted():
                self.overview()

    def _look(self, source: Source, followed: _Followed, afresh: bool) -> Future[Pulse]:
        look, age = followed.look, time.monotonic() - followed.asked_at
        if look is None or (afresh and followed.answers) or (look.done() and age >= ROUND_SECONDS):
            followed.asked_at = time.monotonic()
            followed.look = look = source.start_reading(_take_pulse)
            look.add_done_callback(lambda done: self._hear(followed, done))
        elif not look.done() and age > PATIENCE_SECONDS:
            self._note(followed, Pulse(problem=source.silence))
        return look

    def _hear(self, followed: _Followed, look: Future[Pulse]) -> None:
        with self._lock:
            if look.done() and look is followed.look:
                error = look.exception()
                self._note(followed, Pulse(problem=str(error)) if error else look.result())

    def _note(self, followed: _Followed, pulse: Pulse) -> None:
        if pulse != followed.pulse:
            followed.pulse = pulse
            self._on_change()


def _take_pulse(inbox: Inbox) -> Pulse:
    """From indexes alone: no document is read."""
    by_status = select(reviews.c.status, func.count(), func.max(reviews.c.held_at))
    untaken = select(func.count()).where(reviews.c.is_open == 1)
    busy_tasks = select(tasks.c.id).where(tasks.c.worker > "")
    going_on = select(func.count()).where(reviews.c.task_id.in_(busy_tasks))
    with inbox.store.visiting() as connection:
        if connection is None:
            return Pulse()
        groups = sorted(map(tuple, connection.execute(by_status.group_by(reviews.c.status))))
        marks = (*groups, connection.scalar(untaken), connection.scalar(going_on))
    counts = {status: count for status, count, _ in groups}
    return Pulse(counts.pop("pending", 0), sum(counts.values()), marks)
