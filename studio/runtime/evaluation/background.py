"""The bounded queue of outputs that are scored after they were returned."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import NamedTuple

from studio.runtime.evaluation.errors import PoolFullError
from studio.runtime.evaluation.workers import Threads

MAX_PENDING = 1_000
AT_ONCE = 16
DRAIN_SECONDS = 30.0

logger = logging.getLogger("studio.runtime.evaluation")


class BackgroundStats(NamedTuple):
    """Counts of outputs since the process started."""

    pending: int
    completed: int
    dropped: int


class _Queue:
    def __init__(self) -> None:
        self._drains_at_exit = False
        self.reset()

    def reset(self) -> None:
        self._threads = Threads(AT_ONCE)
        self._changed = threading.Condition()
        self._pending = self._completed = self._dropped = 0

    def submit(self, job: Callable[[], None]) -> bool:
        """Take the job, with the caller's context variables, unless the queue is full."""
        variables = copy_context()
        with self._changed:
            if self._pending < MAX_PENDING and self._start(lambda: variables.run(self._run, job)):
                self._pending += 1
                return True
            self._dropped += 1
            dropped = self._dropped
        if str(dropped).rstrip("0") == "1":
            logger.warning(
                "Background evaluation is full, and has dropped %d outputs so far. Lower "
                "evaluator_sample_rate, or make the evaluators faster.",
                dropped,
            )
        return False

    def stats(self) -> BackgroundStats:
        with self._changed:
            return BackgroundStats(self._pending, self._completed, self._dropped)

    def drain(self, seconds: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._pending, seconds)

    def _start(self, job: Callable[[], None]) -> bool:
        if not self._drains_at_exit:
            self._drains_at_exit = True
            # By the time of `atexit`, thread pools take no more work. They shut down by this
            # hook, which runs the last registered first, and refuses any once the exit has begun.
            with suppress(RuntimeError):
                threading._register_atexit(self._see_out)  # type: ignore[attr-defined]
        try:
            self._threads.submit(job)
        except PoolFullError:
            return False
        return True

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            logger.warning("A background evaluation ended with %s.", type(error).__name__)
        finally:
            with self._changed:
                self._pending -= 1
                self._completed += 1
                self._changed.notify_all()

    def _see_out(self) -> None:
        if not self.drain(DRAIN_SECONDS):
            logger.warning("The process is ending with %d outputs unscored.", self._pending)


queue = _Queue()
if hasattr(os, "register_at_fork"):
    # A forked child has the parent's counts but none of its threads.
    os.register_at_fork(after_in_child=queue.reset)


def background_stats() -> BackgroundStats:
    """How many outputs are `pending`, `completed`, and `dropped` because the queue was full."""
    return queue.stats()


def drain_background(timeout_seconds: float | None = DRAIN_SECONDS) -> bool:
    """Block until no output is pending, and say whether that happened in time."""
    return queue.drain(timeout_seconds)
