"""Run evaluators side by side, and wait until each has an outcome."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from studio.runtime.evaluation.attempt import Attempt
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.copies import private_context
from studio.runtime.evaluation.spec import Spec

CLEANUP_SECONDS = 0.1
"""How long we wait for a cancelled evaluator while an answer is being held up."""
CANCELLED_CLEANUP_SECONDS = 5.0
"""The same when the caller itself is cancelled, and its loop may be about to close."""
_LONGEST_WAIT_SECONDS = 3600.0


async def run_async(
    specs: Sequence[Spec], context: EvaluationContext, *, timeout: float | None, isolated: bool
) -> list[Attempt]:
    """Finished attempts, in order. `isolated` keeps evaluators off our loop and our values."""
    loop = asyncio.get_running_loop()
    thread = threading.get_ident()
    changed = asyncio.Event()

    def wake() -> None:
        if threading.get_ident() == thread:
            changed.set()
        else:
            # An abandoned call may end after the loop has closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(changed.set)

    async def wait() -> None:
        while (seconds := batch.seconds_to_wait()) is not None:
            timer = loop.call_later(seconds, changed.set)
            try:
                await changed.wait()
            finally:
                timer.cancel()
            changed.clear()

    batch = _Batch(specs, context, timeout, isolated, wake)
    batch.start(None if isolated else loop)
    try:
        await wait()
    except asyncio.CancelledError as cancellation:
        batch.abandon(cancellation, CLEANUP_SECONDS if isolated else CANCELLED_CLEANUP_SECONDS)
        await wait()
        raise
    return batch.attempts


def run_blocking(
    specs: Sequence[Spec], context: EvaluationContext, *, timeout: float | None
) -> list[Attempt]:
    """Finished attempts, in order, for a caller with no event loop. Always isolated."""
    changed = threading.Event()
    batch = _Batch(specs, context, timeout, True, changed.set)
    try:
        batch.start(None)
        while (seconds := batch.seconds_to_wait()) is not None:
            changed.wait(seconds)
            changed.clear()
    except KeyboardInterrupt as interruption:
        batch.abandon(interruption, 0)
        raise
    return batch.attempts


def failed_attempts(specs: Sequence[Spec], error: BaseException) -> list[Attempt]:
    """The outcome of evaluators that could not be given a context."""
    batch = _Batch(specs, EvaluationContext(), None, False, lambda: None)
    batch.abandon(error, 0)
    return batch.attempts


class _Batch:
    def __init__(
        self,
        specs: Sequence[Spec],
        context: EvaluationContext,
        timeout: float | None,
        isolated: bool,
        wake: Callable[[], None],
    ) -> None:
        self._wake = wake
        self.attempts = [
            Attempt(
                spec, private_context(context) if isolated else context, timeout, self._on_release
            )
            for spec in specs
        ]

    def start(self, caller_loop: asyncio.AbstractEventLoop | None) -> None:
        for attempt in self.attempts:
            attempt.start(caller_loop)

    def abandon(self, error: BaseException, grace: float) -> None:
        for attempt in self.attempts:
            attempt.abandon(error, grace)

    def seconds_to_wait(self) -> float | None:
        """Expire what is overdue. The time to the next deadline, or None when all are done."""
        now = time.perf_counter()
        for attempt in self.attempts:
            if not attempt.released and attempt.deadline <= now:
                attempt.expire(CLEANUP_SECONDS)
        deadlines = [attempt.deadline for attempt in self.attempts if not attempt.released]
        return min(min(deadlines) - now, _LONGEST_WAIT_SECONDS) if deadlines else None

    def _on_release(self) -> None:
        if all(attempt.released for attempt in self.attempts):
            self._wake()
