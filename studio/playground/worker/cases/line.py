"""One case's share of the line to Studio."""

import asyncio
import threading
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from contextvars import ContextVar
from itertools import count
from typing import cast

from pydantic import JsonValue

from studio.playground.protocol import Begin, CaseEvent, Event, InCase
from studio.playground.worker.channel import Send

current_line: ContextVar["Line | None"] = ContextVar("line", default=None)


class Line:
    """Once it is closed, nothing more of the case is heard, and none of its calls is made."""

    def __init__(self, order: Begin, send: Send) -> None:
        self.order = order
        self.call_numbers = count()
        self.open_calls: set[int] = set()
        self.is_closed = False
        self._send = send
        self._lock = threading.Lock()
        self._awaited: dict[int | None, Future[JsonValue]] = {}

    def send(self, event: Event | CaseEvent) -> None:
        if not self.is_closed:
            self._send(InCase(self.order.run_id, cast(CaseEvent, event)))

    def ask(self, call: int | None, event: CaseEvent) -> Future[JsonValue]:
        """Send the event, and give what Studio will supply in reply."""
        with self._lock:
            self.require_open()
            supplied = self._awaited[call] = Future()
        self.send(event)
        return supplied

    def wait_for(self, call: int, event: CaseEvent) -> JsonValue:
        with suppress(CancelledError):
            return self.ask(call, event).result()
        raise asyncio.CancelledError

    def supply(self, call: int | None, value: JsonValue) -> None:
        with self._lock:
            supplied = self._awaited.pop(call, None)
        if supplied and supplied.set_running_or_notify_cancel():
            supplied.set_result(value)

    def require_open(self) -> None:
        if self.is_closed:
            # No `except Exception` of the flow's stops this one.
            raise asyncio.CancelledError

    def close(self) -> None:
        with self._lock:
            self.is_closed, awaited, self._awaited = True, self._awaited, {}
        for supplied in awaited.values():
            supplied.cancel()
