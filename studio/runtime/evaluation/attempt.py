"""One call of one evaluator: where it runs, and which outcome counts."""

import asyncio
import inspect
import math
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar

from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.errors import EvaluationError, EvaluatorTimeoutError, PoolFullError
from studio.runtime.evaluation.result import EvaluationResult, as_result, failed_result
from studio.runtime.evaluation.spec import Spec
from studio.runtime.evaluation.workers import Lane, LoopThread, lanes, wait_for
from studio.runtime.langchain_run import context_outside_run
from studio.runtime.models.watching import Watch

# A loop holds its tasks weakly, and we stop waiting for those that ignore cancellation.
_tasks: set[asyncio.Task[None]] = set()

evaluating: ContextVar[bool] = ContextVar("evaluating", default=False)
"""Whether the calling code is an evaluator's, and no part of the flow."""


class Attempt:
    """The first outcome stands: a result that comes after the deadline changes nothing."""

    result: EvaluationResult

    def __init__(
        self,
        spec: Spec,
        context: EvaluationContext,
        timeout: float | None,
        on_release: Callable[[], None],
    ) -> None:
        self.spec = spec
        self.error: BaseException | None = None
        self.began = time.perf_counter()
        self.duration = 0.0
        self.released = False
        """Whether there is nothing left to wait for."""
        self._timeout = math.inf if timeout is None else timeout
        self.deadline = self.began + self._timeout
        self.watch = Watch(self.deadline)
        self._context = context
        self._on_release: Callable[[], None] | None = on_release
        self._lock = threading.Lock()
        self._queued = False
        self._started = False
        self._settled = False
        self._lane: Lane | None = None
        self._loop: LoopThread | None = None
        self._task: asyncio.Task[None] | None = None

    def start(self, caller_loop: asyncio.AbstractEventLoop | None) -> None:
        """Run a sync evaluator on a thread, and an async one on `caller_loop` or else its own."""
        variables = context_outside_run()
        variables.run(self.watch.begin)
        variables.run(evaluating.set, True)
        if self.spec.is_async and caller_loop is not None:
            variables.run(self._create_task, caller_loop)
            return
        try:
            self._lane = lanes.enter(self.spec.lane, self)
            if self.spec.is_async:
                self._loop = self._lane.free_loop()
                loop = self._loop.loop
                loop.call_soon_threadsafe(self._create_task, loop, context=variables)
            else:
                self._queued = self._lane.threads.submit(lambda: variables.run(self._call))
        except PoolFullError as error:
            self._settle(error)
            self._finish()

    def expire(self, grace: float) -> None:
        """Act on a passed deadline: the timeout's, or that of the grace that follows it."""
        if self._settled:
            self.released = True
        elif self._started or not self._queued:
            self.abandon(self._timed_out(), grace)
        else:
            self.abandon(PoolFullError(f"No thread came free for {self.spec.name!r}."), grace)

    def abandon(self, error: BaseException, grace: float) -> None:
        """Give up. An async evaluator is cancelled, and has `grace` seconds to clean up."""
        with self._lock:
            if self._settled:
                return
            self._record(error)
            if self._lane is not None and self._started and not self.spec.is_async:
                self._lane.threads.abandoned.add(self)
        self.deadline = time.perf_counter() + grace
        if not self.spec.is_async:
            self.released = True
        elif self._loop is not None:
            self._loop.interrupt(self._cancel_task)
        else:
            self._cancel_task()

    def _call(self) -> None:
        if self._claim():
            try:
                returned = self.spec.function(self._context)
                if inspect.isawaitable(returned):
                    # A sync decorator or a lambda made an async evaluator look sync.
                    returned = wait_for(returned)
                self._settle(as_result(returned))
            except BaseException as error:
                self._settle(error)
        self._finish()

    async def _await(self) -> None:
        if self._claim():
            if self._lane is None:
                # On the caller's loop, time lost behind a blocking sibling isn't this one's.
                self.began = time.perf_counter()
                self.deadline = self.watch.deadline = self.began + self._timeout
            try:
                self._settle(as_result(await self.spec.function(self._context)))
            except BaseException as error:
                self._settle(error)
                # On the caller's thread this is the user's Ctrl-C.
                if isinstance(error, KeyboardInterrupt) and self._lane is None:
                    self._finish()
                    raise
        self._finish()

    def _create_task(self, loop: asyncio.AbstractEventLoop) -> None:
        self._task = loop.create_task(self._await())
        if not self._task.done():
            _tasks.add(self._task)

    def _cancel_task(self) -> None:
        if self._task is None:
            return
        if self._task.done():
            # A closing loop may have cancelled it before its first line.
            self._finish()
        elif self._started:
            # One that has not started finds the attempt settled, and ends by itself.
            self._task.cancel()

    def _claim(self) -> bool:
        with self._lock:
            self._started = not self._settled
            return self._started

    def _settle(self, outcome: EvaluationResult | BaseException) -> None:
        with self._lock:
            if self._settled:
                return
            if time.perf_counter() > self.deadline:
                outcome = self._timed_out()
            elif isinstance(outcome, asyncio.CancelledError):
                # Raised to our caller, it would pass for the cancellation of the caller's task.
                cause, outcome = outcome, EvaluationError(f"{self.spec.name!r} was cancelled.")
                outcome.__cause__ = cause
            self._record(outcome)

    def _record(self, outcome: EvaluationResult | BaseException) -> None:
        if isinstance(outcome, BaseException):
            self.error, self.result = outcome, failed_result(outcome)
        else:
            self.result = outcome
        self.duration = time.perf_counter() - self.began
        self._settled = True

    def _finish(self) -> None:
        if self._lane is not None:
            self._lane.threads.abandoned.discard(self)
            self._lane.calls.discard(self)
        if self._task is not None:
            _tasks.discard(self._task)
        self.released = True
        # Letting go of the batch frees the input and output now, and not at the next collection.
        on_release, self._on_release = self._on_release, None
        if on_release is not None:
            on_release()

    def _timed_out(self) -> EvaluatorTimeoutError:
        return EvaluatorTimeoutError(
            f"Evaluator {self.spec.name!r} did not finish within {self._timeout:g} s."
        )
