"""Keeping a fork from splitting an import that one of our threads has begun."""

import os
import threading


class ImportGuard:
    """A fork waits while `lock` is held, or its child would be left with half-loaded modules.

    It waits at most `wait_seconds`; -1 is for as long as it takes.
    """

    def __init__(self, wait_seconds: float = -1) -> None:
        self.lock = threading.Lock()
        self._wait_seconds = wait_seconds
        self._forking = threading.local()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._wait, after_in_parent=self._release, after_in_child=self._renew
            )

    def _wait(self) -> None:
        self._forking.holds_lock = self.lock.acquire(timeout=self._wait_seconds)

    def _release(self) -> None:
        if getattr(self._forking, "holds_lock", False):
            self.lock.release()

    def _renew(self) -> None:
        self.lock = threading.Lock()
