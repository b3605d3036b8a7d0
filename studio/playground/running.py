"""Seeing one run through, from starting its worker to recording how it ended."""

import signal
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from studio.playground import protocol
from studio.playground.claims import Claim, request_cancel
from studio.playground.launch import Launch
from studio.playground.process import WorkerProcess
from studio.playground.protocol import Ended, Event, Failure, Hello, Unusable
from studio.playground.recording import Recording
from studio.workspace.project import Project

TICK_SECONDS = 0.05
GRACE_SECONDS = 1.0


class ActiveRun:
    """Starts at once. `on_change` is called, from another thread, whenever more is recorded."""

    def __init__(
        self, project: Project, launch: Launch, on_change: Callable[[], None] = lambda: None
    ) -> None:
        self.id = launch.request.run_id
        self._project = project
        self._launch = launch
        self._on_change = on_change
        self._claim = Claim(project, self.id)
        try:
            self._recording = Recording(project, self.id, launch.graph, launch.typed)
        except BaseException:
            self._claim.release()
            raise
        self._error: Exception | None = None
        self._done = threading.Event()
        threading.Thread(target=self._see_through, name=f"run-{self.id}").start()

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def cancel(self) -> None:
        request_cancel(self._project, self.id)

    def wait(self) -> None:
        """Return once the run's end is recorded, or raise what kept it from being recorded."""
        self._done.wait()
        if self._error:
            raise self._error

    def _see_through(self) -> None:
        try:
            self._recording.end(self._run_worker())
        except Exception as error:
            self._error = error
        finally:
            self._claim.release()
            self._done.set()
            self._on_change()

    def _run_worker(self) -> Ended:
        try:
            worker = WorkerProcess(self._launch)
        except (OSError, ValueError) as error:
            path = self._launch.interpreter.path
            return _failed("interpreter_unusable", f"Can't start {path}: {error}.")
        try:
            return self._follow(worker)
        finally:
            worker.close()

    def _follow(self, worker: WorkerProcess) -> Ended:
        deadline = time.monotonic() + self._launch.timeout_seconds
        while True:
            exited = worker.exit_code is not None
            if ended := self._listen(worker, GRACE_SECONDS if exited else TICK_SECONDS, exited):
                self._listen(worker, TICK_SECONDS, until_quiet=True)  # The last of its log.
                return ended
            if exited:
                return self._crashed(worker)
            if self._claim.cancel_requested:
                return self._stop(worker, "cancelled", "The run was cancelled.")
            if time.monotonic() > deadline:
                message = (
                    f"The run was stopped after {self._launch.timeout_seconds:g} seconds. To allow "
                    "more, set run_timeout_seconds under [tool.studio] in pyproject.toml."
                )
                return self._stop(worker, "timed_out", message)

    def _listen(self, worker: WorkerProcess, seconds: float, until_quiet: bool) -> Ended | None:
        """Record what the worker says in the next `seconds`, in one transaction."""
        until = time.monotonic() + seconds
        events: list[Event] = []
        ended = None
        while ended is None and (left := until - time.monotonic()) > 0:
            heard = worker.read(0 if until_quiet else left)
            if heard is None:
                break
            events += heard
            ended = next(filter(None, map(self._ending, heard)), None)
        if self._recording.add(events, worker.log):
            self._on_change()
        return ended

    def _ending(self, event: Event) -> Ended | None:
        python = self._launch.interpreter
        match event:
            case Ended():
                return event
            case Unusable(python_version=(major, minor)) if (major, minor) < (3, 11):
                message = f"{python.path} is Python {major}.{minor}; flows need 3.11 or later."
                return _failed("interpreter_unusable", f"{message} Name another with --python.")
            case Unusable():
                problem = f"{python.path} can't load flow-eval-studio ({event.error})."
            case Hello() if event.version != protocol.VERSION:
                problem = f"{python.path} has another release of flow-eval-studio."
            case _:
                return None
        return _failed("runtime_missing", f"{problem} Install it with: {python.install_command()}")

    def _stop(self, worker: WorkerProcess, code: str, message: str) -> Ended:
        worker.signal(signal.SIGTERM)
        until = time.monotonic() + GRACE_SECONDS
        while worker.exit_code is None and time.monotonic() < until:
            self._listen(worker, TICK_SECONDS, until_quiet=False)
        self._listen(worker, TICK_SECONDS, until_quiet=True)
        ended = _failed(code, message, self._recording.position or worker.dumped_place)
        return replace(ended, status="cancelled") if code == "cancelled" else ended

    def _crashed(self, worker: WorkerProcess) -> Ended:
        code = worker.exit_code or 0
        how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        message = f"The flow's process {how} before the run had ended."
        return _failed("crashed", message, worker.dumped_place)


def _failed(code: str, message: str, place: protocol.Place | None = None) -> Ended:
    return Ended("failed", failure=Failure(code, message, place))
