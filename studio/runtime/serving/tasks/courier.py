"""Seeing stored records into the trace backend, away from the answer's path."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias
from weakref import WeakSet

from studio.runtime.tracing.backend import TraceBackend, call_backend, hand_over
from studio.runtime.tracing.records import Record

logger = logging.getLogger("studio.runtime.serving")

LINGER_SECONDS = 0.5
"""A flush for each answer would defeat the backend's batches."""
EXIT_SECONDS = 1.0
PATIENCE_SECONDS = 300.0
"""Long, since records that are only slow would arrive twice if they were sent again."""
RETRY_SECONDS = (30, 120, 480, 1800, 7200)
"""Few, since a receiver that always refuses some records gets the others each time."""

_Handed: TypeAlias = dict[str, TraceBackend | None]
"""By task. None where there was nothing to deliver."""


class Courier:
    """A task's entry is deleted only once the backend has said that its records arrived."""

    def __init__(self, delete: Callable[[list[str]], None]) -> None:
        self._delete = delete
        self._changed = threading.Condition()
        self._confirming = threading.Lock()
        self._unconfirmed: _Handed = {}
        self._retries: dict[str, int] = {}
        self._doubtful: dict[str, float] = {}
        self._thread: threading.Thread | None = None
        _couriers.add(self)

    def hand_over(self, task_id: str, records: Sequence[Record], backend: TraceBackend) -> None:
        with self._changed:
            for record in records:
                hand_over(backend, record)
            self._unconfirmed[task_id] = backend if records else None
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="studio-outbox", daemon=True)
                self._thread.start()

    def put_off(self, task_ids: Iterable[str]) -> None:
        """Have these offered again later, or give them up."""
        lost = []
        with self._changed:
            for task_id in task_ids:
                self._unconfirmed.pop(task_id, None)
                retries = self._retries[task_id] = self._retries.get(task_id, -1) + 1
                if retries < len(RETRY_SECONDS):
                    self._doubtful[task_id] = time.monotonic() + RETRY_SECONDS[retries]
                else:
                    lost.append(task_id)
        if lost:
            logger.error("The trace backend never confirmed the scores of %d tasks.", len(lost))
            self._forget(lost)

    def due_again(self) -> list[str]:
        with self._changed:
            due = [each for each, when in self._doubtful.items() if when <= time.monotonic()]
            for task_id in due:
                del self._doubtful[task_id]
        return due

    def confirm(self, seconds: float = PATIENCE_SECONDS) -> bool:
        """Flush what was handed over, and say whether all of it arrived."""
        if not self._confirming.acquire(timeout=seconds):
            return False
        try:
            with self._changed:
                handed, self._unconfirmed = self._unconfirmed, {}
                self._changed.notify_all()
            backends = {id(each): each for each in handed.values()}.values()
            arrived = [self._flush(backend, handed, seconds) for backend in backends]
            return all(arrived)
        finally:
            self._confirming.release()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self._unconfirmed, LINGER_SECONDS)
                if not self._unconfirmed:
                    self._thread = None
                    return
            self.confirm()

    def _flush(self, backend: TraceBackend | None, handed: _Handed, seconds: float) -> bool:
        task_ids = [task_id for task_id, each in handed.items() if each is backend]
        if backend is None or call_backend(backend, "flush", seconds) is True:
            self._forget(task_ids)
            return True
        with self._changed:
            # A backend reports a loss once, and it may have been of records handed over since.
            since = [task_id for task_id, each in self._unconfirmed.items() if each is backend]
        self.put_off([*task_ids, *since])
        return False

    def _forget(self, task_ids: list[str]) -> None:
        for task_id in task_ids:
            self._retries.pop(task_id, None)
        try:
            self._delete(task_ids)
        except Exception:
            logger.exception("Delivered scores could not be cleared from the store.")


_couriers: WeakSet[Courier] = WeakSet()


@atexit.register
def _confirm_at_exit() -> None:
    """For an app with no lifespan, whose last scores the next process would deliver again."""
    deadline = time.monotonic() + EXIT_SECONDS
    for courier in list(_couriers):
        courier.confirm(max(deadline - time.monotonic(), 0))
