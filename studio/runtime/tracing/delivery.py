"""A bounded queue of records, and the thread that sends them on."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakSet

from studio.runtime.forking import ImportGuard
from studio.runtime.tracing.ids import is_addressed
from studio.runtime.tracing.records import Record

logger = logging.getLogger("studio.runtime.tracing")

QUEUE_SIZE = 10_000
BATCH_SIZE = 256
WARNING_INTERVAL_SECONDS = 60.0
_FORK_WAIT_SECONDS = 5.0
_UNFIT = "a name is no string, or an ObservationRef is not 32 and 16 lower-case hex digits"


@dataclass(frozen=True, slots=True)
class DeliveryStats:
    """What became of the records that this process gave to a backend."""

    pending: int
    """Waiting, or being sent."""
    delivered: int
    dropped: int
    """Refused by a full queue."""
    failed: int
    """Not taken by the destination."""


@dataclass(frozen=True, slots=True)
class Loss:
    """Records that a destination didn't take."""

    count: int
    cause: str
    """In our own words: a library's message may quote credentials."""


class Sender(Protocol):
    def send(self, batch: Sequence[Record]) -> Iterator[Loss]: ...

    def close(self) -> None: ...


class Delivery:
    """Nothing but `flush` waits. The thread makes the sender when it first has records."""

    def __init__(
        self, name: str, make_sender: Callable[[], Sender], queue_size: int, linger_seconds: float
    ) -> None:
        if type(queue_size) is not int or queue_size < 1:
            raise ValueError(f"queue_size must be a whole number from 1, not {queue_size!r}.")
        self._name = name
        self._make_sender = make_sender
        self._queue_size = queue_size
        self._linger_seconds = linger_seconds
        self._closed = False
        self.start_afresh()
        _deliveries.add(self)
        # Now, as the first record may come during exit, when Python 3.12 starts no thread.
        self._start()

    def start_afresh(self) -> None:
        """A forked child has no thread, and its parent sends what was queued."""
        self._changed = threading.Condition()
        self._queue: deque[Record] = deque()
        self._sender: Sender | None = None
        self._started = False
        self._accepted = self._delivered = self._failed = self._dropped = 0
        self._wanted = self._losses_told = 0
        self._failing = False
        self._warned_at: dict[str, float] = {}

    def put(self, record: Record) -> None:
        with self._changed:
            if not self._started:
                self._start()
            if len(self._queue) < self._queue_size:
                self._queue.append(record)
                self._accepted += 1
                if len(self._queue) in (1, self._full_batch):
                    self._changed.notify_all()
                return
            self._dropped += 1
        self._warn(f"its queue of {self._queue_size:,} is full")

    def flush(self, timeout_seconds: float | None) -> bool:
        with self._changed:
            wanted = self._wanted = self._accepted
            losses_told = self._losses_told
            self._changed.notify_all()
            done = self._changed.wait_for(lambda: self._settled >= wanted, timeout_seconds)
            self._losses_told = self._failed + self._dropped
            return done and not self._failing and self._losses_told == losses_told

    def stats(self) -> DeliveryStats:
        with self._changed:
            pending = self._accepted - self._settled
            return DeliveryStats(pending, self._delivered, self._dropped, self._failed)

    def close(self) -> None:
        """Let the thread end once it has sent what is queued."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def finish(self, timeout_seconds: float) -> None:
        self.flush(timeout_seconds)
        if pending := self.stats().pending:
            noun = "record" if pending == 1 else "records"
            logger.warning("%s had not sent %d %s at exit.", self._name, pending, noun)

    @property
    def _settled(self) -> int:
        return self._delivered + self._failed

    @property
    def _full_batch(self) -> int:
        return min(BATCH_SIZE, self._queue_size)

    def _start(self) -> None:
        threading.Thread(target=self._run, name=f"studio-{self._name}", daemon=True).start()
        self._started = True

    def _run(self) -> None:
        while batch := self._next_batch():
            losses = self._send(batch)
            failed = sum(loss.count for loss in losses)
            for loss in losses:
                self._warn(loss.cause)
            with self._changed:
                self._failed += failed
                self._delivered += len(batch) - failed
                self._failing = failed > 0
                self._changed.notify_all()
        if self._sender is not None:
            with suppress(Exception):
                self._sender.close()

    def _next_batch(self) -> list[Record]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            self._changed.wait_for(self._is_due, self._linger_seconds)
            return [self._queue.popleft() for _ in range(min(len(self._queue), BATCH_SIZE))]

    def _is_due(self) -> bool:
        return self._closed or self._wanted > self._settled or len(self._queue) >= self._full_batch

    def _send(self, batch: Sequence[Record]) -> list[Loss]:
        try:
            if self._sender is None:
                with _importing.lock:
                    self._sender = self._make_sender()
            # One such record would cost its whole batch, or make a file unfit to import.
            fit = list(filter(is_addressed, batch))
            unfit = [Loss(len(batch) - len(fit), _UNFIT)] if len(fit) < len(batch) else []
            return [*unfit, *self._sender.send(fit)]
        except Exception as error:
            return [Loss(len(batch), f"sending raised {type(error).__name__}")]

    def _warn(self, cause: str) -> None:
        now = time.monotonic()
        last = self._warned_at.get(cause)
        if last is None or now - last >= WARNING_INTERVAL_SECONDS:
            self._warned_at[cause] = now
            logger.warning("%s is losing records: %s.", self._name, cause)


_deliveries: WeakSet[Delivery] = WeakSet()


def finish_deliveries(deadline: float) -> None:
    """Send what is queued, side by side, until a time of `time.monotonic()`."""
    deliveries = list(_deliveries)
    for delivery in deliveries:
        delivery.flush(0)
    for delivery in deliveries:
        delivery.finish(max(deadline - time.monotonic(), 0))


def _in_child() -> None:
    for delivery in _deliveries:
        delivery.start_afresh()


if hasattr(os, "register_at_fork"):
    # OpenTelemetry's set-up uses this module, whose own hook must take its lock after our wait.
    # Importing it raises once exit has begun.
    with suppress(RuntimeError):
        import concurrent.futures.thread  # noqa: F401
    os.register_at_fork(after_in_child=_in_child)
_importing = ImportGuard(_FORK_WAIT_SECONDS)
