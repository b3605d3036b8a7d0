"""Which workers on one SQLite file are alive. Each holds a lock, which dies with its process."""

import time
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

_SETTLING_SECONDS = 60
"""A lock's file exists a moment before it is locked."""


class Presence:
    def __init__(self, folder: Path) -> None:
        self.worker = uuid.uuid4().hex
        self._folder = folder
        folder.mkdir(exist_ok=True)
        self._own = FileLock(folder / self.worker, thread_local=False)
        self._own.acquire()
        self._clear_leftovers()

    def is_alive(self, worker: str) -> bool:
        path = self._folder / worker
        if worker == self.worker:
            return True
        if not path.exists():
            return False
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            return True
        _remove(path)
        return False

    def leave(self) -> None:
        self._own.release()
        _remove(self._folder / self.worker)

    def _clear_leftovers(self) -> None:
        for path in self._folder.iterdir():
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _SETTLING_SECONDS:
                    self.is_alive(path.name)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
