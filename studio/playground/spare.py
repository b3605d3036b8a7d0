"""A worker that waits for the next run with the libraries loaded, and none of the project."""

import threading
from contextlib import suppress

from studio.playground.launch import Setup
from studio.playground.process import WorkerProcess
from studio.playground.protocol import Preload


class Spare:
    """Holds at most one. Like any worker it serves one run, so no run sees another's modules."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worker: WorkerProcess | None = None
        self._fit: object = None
        self._libraries: dict[str, tuple[str, ...]] = {}
        self._without_libraries: set[str] = set()
        self._closed = False

    def take(self, setup: Setup) -> WorkerProcess | None:
        """The spare, if it was started just as a new worker for `setup` would be."""
        with self._lock, suppress(OSError):
            if self._worker and self._fit == _fit(setup) and self._worker.exit_code is None:
                worker, self._worker = self._worker, None
                return worker
        return None

    def prepare(self, setup: Setup, libraries: tuple[str, ...] | None) -> None:
        """`libraries` is `None` if the run didn't get as far as knowing them."""
        with self._lock, suppress(OSError):
            if libraries is not None:
                self._libraries[setup.graph] = libraries
            self._discard()
            if self._closed:
                return
            self._fit, self._worker = _fit(setup), WorkerProcess(setup)
            wanted = setup.graph not in self._without_libraries
            self._worker.send(Preload(self._libraries.get(setup.graph, ()) if wanted else ()))

    def leave_out_libraries(self, setup: Setup) -> None:
        self._without_libraries.add(setup.graph)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._discard()

    def _discard(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None


def _fit(setup: Setup) -> object:
    # A folder or an environment that was made anew has its old name, and isn't the old one.
    folder, python = setup.folder.stat(), setup.interpreter.path.lstat()
    return setup.graph, setup.command, setup.environment, folder.st_ino, python.st_ctime
