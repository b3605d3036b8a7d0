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
    order: Request | Trial | JudgeTest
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
            path = self.setup.interpreter.path
            return _failed("interpreter_unusable", f"Can't start {path}: {error}.")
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
                return self._crashed(worker)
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
        python, request = self.setup.interpreter, self.order
        match event:
            case Ended() | Stale():
                return event
            case Unusable(python_version=(major, minor)) if (major, minor) < (3, 11):
                message = f"{python.path} is Python {major}.{minor}; flows need 3.11 or later."
                return _failed("interpreter_unusable", f"{message} Name another with --python.")
            case Unusable():
                return self._missing(f"can't load flow-eval-studio ({event.error})")
            case Hello() if event.version != protocol.VERSION or event.level < request.level:
                return self._missing("has another release of flow-eval-studio")
            case Hello():
                self._level = event.level
                worker.send(request)
            case Imported():
                self._libraries = event.libraries
            case Busy():
                self._position = event.place
        return None

    def _missing(self, problem: str) -> Ended:
        python = self.setup.interpreter
        message = f"{python.path} {problem}. Install it with: {python.install_command()}"
        return _failed("runtime_missing", message)

    def _stop(self, worker: WorkerProcess, code: str, message: str) -> Ended:
        worker.signal(signal.SIGTERM)
        until = time.monotonic() + GRACE_SECONDS
        while worker.exit_code is None and time.monotonic() < until:
            self._listen(worker, TICK_SECONDS, until_quiet=False)
        self._listen(worker, TICK_SECONDS, until_quiet=True)
        ended = _failed(code, message, self._position or worker.dumped_place)
        return replace(ended, status="cancelled") if code == "cancelled" else ended

    def _crashed(self, worker: WorkerProcess) -> Ended:
        code = worker.exit_code or 0
        how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        message = f"The flow's process {how} before the run had ended."
        return _failed("crashed", message, worker.dumped_place)


def _failed(code: str, message: str, place: Place | None = None) -> Ended:
    return Ended("failed", failure=Failure(code, message, place))
