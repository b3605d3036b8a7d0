"""Seeing stored records into the trace backend, away from the answer's path."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from studio.runtime.tracing.backend import FLUSH_SECONDS, TraceBackend, call_backend, hand_over
from studio.runtime.tracing.records import Record

logger = logging.getLogger("studio.runtime.serving")

LINGER_SECONDS = 0.5
"""A flush for each answer would defeat the backend's batches."""
RETRY_SECONDS = 30.0


class Courier:
    """A task's entry is deleted only once the backend has said that its records arrived."""

    def __init__(self, delete: Callable[[list[str]], None]) -> None:
        self._delete = delete
        self._changed = threading.Condition()
        self._confirming = threading.Lock()
        self._unconfirmed: dict[str, TraceBackend | None] = {}
        self._doubtful: dict[str, float] = {}
        self._thread: threading.Thread | None = None

    def hand_over(self, task_id: str, records: Sequence[Record], backend: TraceBackend) -> None:
        with self._changed:
            for record in records:
                hand_over(backend, record)
            self._unconfirmed[task_id] = backend if records else None
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="studio-outbox", daemon=True)
                self._thread.start()

    def due_again(self) -> list[str]:
        """The tasks whose records may have been lost, now that the backend has had a rest."""
        with self._changed:
            due = [each for each, when in self._doubtful.items() if when <= time.monotonic()]
            for task_id in due:
                del self._doubtful[task_id]
        return due

    def confirm(self) -> None:
        with self._confirming:
            with self._changed:
                handed, self._unconfirmed = self._unconfirmed, {}
                self._changed.notify_all()
            for backend in {id(each): each for each in handed.values()}.values():
                task_ids = [task_id for task_id, each in handed.items() if each is backend]
                if backend is None or call_backend(backend, "flush", FLUSH_SECONDS) is True:
                    self._forget(task_ids)
                else:
                    self._doubt(task_ids, backend)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self._unconfirmed, LINGER_SECONDS)
                if not self._unconfirmed:
                    self._thread = None
                    return
            self.confirm()

    def _forget(self, task_ids: list[str]) -> None:
        try:
            self._delete(task_ids)
        except Exception:
            logger.exception("Delivered scores could not be cleared from the store.")

    def _doubt(self, task_ids: list[str], backend: TraceBackend) -> None:
        with self._changed:
            # A backend reports a loss once, and it may have been of records handed over since.
            since = [task_id for task_id, each in self._unconfirmed.items() if each is backend]
            for task_id in (*task_ids, *since):
                self._unconfirmed.pop(task_id, None)
                self._doubtful[task_id] = time.monotonic() + RETRY_SECONDS
