"""Telling open pages what changed."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict

from studio.workspace.watching import Changes

PAUSE_SECONDS = 0.05


class Feed:
    """`publish` may be called from any thread. A slow page is sent the sum of what it missed."""

    def __init__(self) -> None:
        self._listeners: set[_Listener] = set()
        self._lock = threading.Lock()

    def publish(self, changes: Changes) -> None:
        with self._lock:
            for listener in self._listeners:
                with suppress(RuntimeError):  # Its loop has closed.
                    listener.loop.call_soon_threadsafe(listener.add, changes)

    @property
    def is_heard(self) -> bool:
        return bool(self._listeners)

    async def listen(self) -> AsyncIterator[dict[str, str]]:
        """The first event says that anything may have changed, as it may while a page was away."""
        listener = _Listener()
        with self._lock:
            self._listeners.add(listener)
        try:
            while True:
                changes = await listener.take()
                files = None if changes.files is None else sorted(changes.files)
                yield {"data": json.dumps(asdict(changes) | {"files": files})}
                await asyncio.sleep(PAUSE_SECONDS)
        finally:
            with self._lock:
                self._listeners.discard(listener)


class _Listener:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._pending = Changes(None, records=True, trial=True, reviews=True)
        self._ready = asyncio.Event()
        self._ready.set()

    def add(self, new: Changes) -> None:
        old = self._pending
        files = None if old.files is None or new.files is None else old.files | new.files
        self._pending = Changes(
            files,
            old.records or new.records,
            old.tokens or new.tokens,
            old.trial or new.trial,
            old.reviews or new.reviews,
        )
        self._ready.set()

    async def take(self) -> Changes:
        await self._ready.wait()
        self._ready.clear()
        taken, self._pending = self._pending, Changes(frozenset())
        return taken
