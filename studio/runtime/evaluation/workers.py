"""Threads and event loops that run evaluators apart from the application.

Each evaluator has a lane of its own, so one that hangs uses up only its own workers. All threads
are daemons: Python can't stop a hung call, and the standard executor would wait for it at exit.
"""

import asyncio
import os
import queue
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from typing import Any, TypeVar

from studio.runtime.evaluation.errors import PoolFullError

MAX_THREADS = 64
MAX_LOOPS = 4
MAX_IDLE_LANES = 128
_IDLE_SECONDS = 30.0

_T = TypeVar("_T")


class Threads:
    """Up to `limit` threads, started on demand, with a queue behind them."""

    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit or MAX_THREADS
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._unfinished = 0
        self.abandoned: set[object] = set()
        """Calls that still hold a thread though nobody waits for them."""

    def submit(self, job: Callable[[], None]) -> bool:
        """Take a job, and say whether it must wait for a thread."""
        with self._lock:
            if len(self.abandoned) >= self._limit:
                raise PoolFullError(f"All {self._limit} threads of this evaluator are hung.")
            if self._threads <= self._unfinished and self._threads < self._limit:
                _start_thread(self._work)
                self._threads += 1
            self._unfinished += 1
            self._jobs.put(job)
            return self._unfinished > self._limit

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)

    def _work(self) -> None:
        while self._run_one():
            pass

    def _run_one(self) -> bool:
        # A method of its own, so that an idle thread keeps no job, and no state, alive.
        try:
            job = self._jobs.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            job = None
        if job is not None:
            job()
        with self._lock:
            if job is not None:
                self._unfinished -= 1
            elif self._threads > self._unfinished:
                self._threads -= 1
                return False
        return True


class DaemonExecutor(ThreadPoolExecutor):
    """An executor that never delays the process's exit. asyncio insists on this base class."""

    def __init__(self) -> None:
        super().__init__()
        self._daemons = Threads()

    def submit(self, fn: Callable[..., _T], /, *args: Any, **kwargs: Any) -> Future[_T]:
        future: Future[_T] = Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        self._daemons.submit(job)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._daemons.close()


def new_event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(DaemonExecutor())
    return loop


def wait_for(awaitable: Awaitable[_T]) -> _T:
    """Finish an awaitable on a thread that has no event loop."""
    loop = new_event_loop()
    try:
        return loop.run_until_complete(awaitable)
    finally:
        loop.close()


class LoopThread:
    """An event loop that outlives each call, so that an evaluator's clients stay usable."""

    def __init__(self) -> None:
        try:
            self.loop = new_event_loop()
        except OSError as error:
            raise PoolFullError("The process could not open another event loop.") from error
        self._closing = False
        self._unanswered: set[object] = set()
        try:
            _start_thread(self._run)
        except PoolFullError:
            self.loop.close()
            raise

    @property
    def blocked(self) -> bool:
        return bool(self._unanswered)

    def interrupt(self, cancel: Callable[[], None]) -> None:
        """Run `cancel` on the loop. Until it gets there, the loop counts as blocked."""

        def answer() -> None:
            self._unanswered.discard(answer)
            cancel()

        self._unanswered.add(answer)
        with suppress(RuntimeError):
            self.loop.call_soon_threadsafe(answer)

    def close(self) -> None:
        def stop() -> None:
            self._closing = True
            self.loop.stop()

        self.loop.call_soon_threadsafe(stop)

    def _run(self) -> None:
        # The runner cancels whatever tasks the evaluator left behind, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self.loop):
            while not self._closing:
                # A task that an evaluator started may exit, or stop the loop.
                with suppress(SystemExit, KeyboardInterrupt):
                    self.loop.run_forever()


class Lane:
    """The workers of one evaluator."""

    def __init__(self) -> None:
        self.threads = Threads()
        self.calls: set[object] = set()
        self._loops: list[LoopThread] = []
        self._lock = threading.Lock()

    def free_loop(self) -> LoopThread:
        """Always the same loop, except while a call that timed out is blocking it."""
        with self._lock:
            for loop in self._loops:
                if not loop.blocked:
                    return loop
            if len(self._loops) == MAX_LOOPS:
                raise PoolFullError(f"All {MAX_LOOPS} event loops of this evaluator are blocked.")
            self._loops.append(LoopThread())
            return self._loops[-1]

    def close(self) -> None:
        self.threads.close()
        for loop in self._loops:
            loop.close()


class _Lanes:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lanes: OrderedDict[Hashable, Lane] = OrderedDict()
        self._lock = threading.Lock()

    def enter(self, key: Hashable, call: object) -> Lane:
        """The lane for `key`, which stays open until `call` is removed from its `calls`."""
        with self._lock:
            if key not in self._lanes:
                self._close_oldest_idle()
                self._lanes[key] = Lane()
            self._lanes.move_to_end(key)
            lane = self._lanes[key]
            lane.calls.add(call)
            return lane

    def _close_oldest_idle(self) -> None:
        idle = [key for key, lane in self._lanes.items() if not lane.calls]
        for key in idle[: max(0, len(idle) + 1 - MAX_IDLE_LANES)]:
            self._lanes.pop(key).close()


def _start_thread(target: Callable[[], None]) -> None:
    # An empty context: where threads inherit one, a worker would keep its first caller's.
    thread = threading.Thread(
        target=Context().run, args=(target,), name="studio-evaluator", daemon=True
    )
    try:
        thread.start()
    except RuntimeError as error:
        raise PoolFullError("The process could not start another thread.") from error


lanes = _Lanes()
if hasattr(os, "register_at_fork"):
    # A forked child has the parent's lanes but none of their threads.
    os.register_at_fork(after_in_child=lanes.reset)
