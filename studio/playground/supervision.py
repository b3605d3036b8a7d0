"""Following one worker through one piece of work, until it ends or has to be stopped."""

import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from studio.playground import protocol
from studio.playground.launch import Setup
from studio.playground.process import WorkerProcess
from studio.playground.protocol import (
    Busy,
    Ended,
    Event,
    Failure,
    Hello,
    Imported,
    JudgeTest,
    Place,
    Request,
    Rescore,
    Stale,
    Trial,
    Unusable,
)
from studio.playground.spare import Spare

TICK_SECONDS = 0.05
GRACE_SECONDS = 1.0


@dataclass
class Supervision:
    setup: Setup
    order: Request | Trial | Rescore | JudgeTest
    hear: Callable[[Sequence[Event], str], None]
    """Is given the new events and the whole log, about twenty times a second."""
    is_cancelled: Callable[[], bool]
    spare: Spare | None = None

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + self.setup.timeout_seconds
        self._position: Place | None = None
        self._level = 0
        self._libraries: tuple[str, ...] | None = None

    def see_through(self) -> Ended:
        ended = self._attempt(self.spare.take(self.setup) if self.spare else None)
        if isinstance(ended, Stale):
            if self.spare and ended.cause == "variables":
                self.spare.leave_out_libraries(self.setup)
            ended = self._attempt(None)
        assert isinstance(ended, Ended), "only a spare worker can be stale"
        if self.spare and self._level >= 2:
            self.spare.prepare(self.setup, self._libraries)
        return ended

    def _attempt(self, worker: WorkerProcess | None) -> Ended | Stale:
        try:
            worker = worker or WorkerProcess(self.setup)
        except (OSError, ValueError) as error:
            return Ended("failed", failure=start_failure(self.setup, error))
        try:
            return self._follow(worker)
        finally:
            worker.close()

    def _follow(self, worker: WorkerProcess) -> Ended | Stale:
        while True:
            exited = worker.exit_code is not None
            if ended := self._listen(worker, GRACE_SECONDS if exited else TICK_SECONDS, exited):
                self._listen(worker, TICK_SECONDS, until_quiet=True)  # The last of its log.
                return ended
            if exited:
                return Ended("failed", failure=crash_of(worker))
            if self.is_cancelled():
                return self._stop(worker, "cancelled", "The run was cancelled.")
            if time.monotonic() > self._deadline:
                message = (
                    f"The run was stopped after {self.setup.timeout_seconds:g} seconds. To allow "
                    "more, set run_timeout_seconds under [tool.studio] in pyproject.toml."
                )
                return self._stop(worker, "timed_out", message)

    def _listen(
        self, worker: WorkerProcess, seconds: float, until_quiet: bool
    ) -> Ended | Stale | None:
        """Pass on what the worker says in the next `seconds`, in one batch."""
        until = time.monotonic() + seconds
        events: list[Event] = []
        ended = None
        while ended is None and (left := until - time.monotonic()) > 0:
            heard = worker.read(0 if until_quiet else left)
            if heard is None:
                break
            events += heard
            for event in heard:
                ended = ended or self._act_on(event, worker)
        self.hear(events, worker.log)
        return ended

    def _act_on(self, event: Event, worker: WorkerProcess) -> Ended | Stale | None:
        request = self.order
        match event:
            case Ended() | Stale():
                return event
            case Hello() | Unusable() if failure := unfitness(self.setup, event, request.level):
                return Ended("failed", failure=failure)
            case Hello():
                self._level = event.level
                worker.send(request)
            case Imported():
                self._libraries = event.libraries
            case Busy():
                self._position = event.place
        return None

    def _stop(self, worker: WorkerProcess, code: str, message: str) -> Ended:
        worker.signal(signal.SIGTERM)
        until = time.monotonic() + GRACE_SECONDS
        while worker.exit_code is None and time.monotonic() < until:
            self._listen(worker, TICK_SECONDS, until_quiet=False)
        self._listen(worker, TICK_SECONDS, until_quiet=True)
        ended = _failed(code, message, self._position or worker.dumped_place)
        return replace(ended, status="cancelled") if code == "cancelled" else ended


def start_failure(setup: Setup, error: Exception) -> Failure:
    return Failure("interpreter_unusable", f"Can't start {setup.interpreter.path}: {error}.")


def unfitness(setup: Setup, greeting: Hello | Unusable, level: int) -> Failure | None:
    """Why the worker can't do work of this level."""
    python = setup.interpreter
    match greeting:
        case Unusable(python_version=(major, minor)) if (major, minor) < (3, 11):
            message = f"{python.path} is Python {major}.{minor}; flows need 3.11 or later."
            return Failure("interpreter_unusable", f"{message} Name another with --python.")
        case Unusable():
            problem = f"can't load flow-eval-studio ({greeting.error})"
        case Hello() if greeting.version != protocol.VERSION or greeting.level < level:
            problem = "has another release of flow-eval-studio"
        case _:
            return None
    message = f"{python.path} {problem}. Install it with: {python.install_command()}"
    return Failure("runtime_missing", message)


def crash_of(worker: WorkerProcess) -> Failure:
    code = worker.exit_code or 0
    how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
    message = f"The flow's process {how} before the run had ended."
    return Failure("crashed", message, worker.dumped_place)


def _failed(code: str, message: str, place: Place | None = None) -> Ended:
    return Ended("failed", failure=Failure(code, message, place))
