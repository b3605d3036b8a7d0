"""What an evaluation knows of the model calls made inside it, and they of its deadline."""

import math
import time
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from studio.runtime.tracing.records import JudgeCall

MAX_CALLS = 20


class CallInProgress:
    """Another thread updates it, and it can be read at any time, as after a timeout."""

    def __init__(self, call: JudgeCall) -> None:
        self._call = call
        self._began = time.perf_counter()
        self._ended: float | None = None
        self.retries = 0
        """After a fault on the way. Trying another response format is not one."""

    def update(self, **fields: Any) -> None:
        self._call = replace(self._call, **fields)

    def restart(self) -> None:
        self._began = time.perf_counter()

    def end(self) -> None:
        self._ended = time.perf_counter()

    @property
    def is_over(self) -> bool:
        return self._ended is not None

    def read(self) -> JudgeCall:
        seconds = (self._ended or time.perf_counter()) - self._began
        return replace(self._call, duration_seconds=seconds)


class Watch:
    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline
        """On `time.perf_counter`."""
        self.calls: list[CallInProgress] = []

    def begin(self) -> None:
        """Watch the current context, along with whoever already does."""
        _watches.set((*_watches.get(), self))

    def hear(self, progress: CallInProgress) -> None:
        """Before the call is sent, which raising prevents."""
        if len(self.calls) < MAX_CALLS:
            self.calls.append(progress)


_watches: ContextVar[tuple[Watch, ...]] = ContextVar("watches", default=())


def announce(call: JudgeCall) -> CallInProgress:
    progress = CallInProgress(call)
    for watch in _watches.get():
        watch.hear(progress)
    return progress


def nearest_deadline() -> float:
    return min((watch.deadline for watch in _watches.get()), default=math.inf)
