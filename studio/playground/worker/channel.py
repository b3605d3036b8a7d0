"""The worker's private line to Studio."""

import faulthandler
import os
import signal
import threading
from collections.abc import Callable

from studio.playground.protocol import ORDERS, STEPS, Dataset, Event, Order, Preload, Step, encode

Send = Callable[[Event], None]


class Channel:
    """Takes over standard input and output, so that what the project prints goes to its log."""

    def __init__(self) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._events = os.fdopen(os.dup(1), "wb")
        self._sending = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        # These give the line even when the interpreter has crashed or C code holds its lock.
        faulthandler.enable(self._events)
        faulthandler.register(signal.SIGTERM, self._events, chain=True)

    def receive(self) -> Order:
        line = self._requests.readline()
        if not line:
            os._exit(0)
        order = ORDERS.validate_json(line)
        if not isinstance(order, Preload | Dataset):
            threading.Thread(target=self._end_with_studio, daemon=True).start()
        return order

    def follow(self, take: Callable[[Step], None]) -> None:
        """After a `Dataset`: pass on each step that Studio sends, on a thread of its own."""

        def read() -> None:
            try:
                for line in self._requests:
                    take(STEPS.validate_json(line))
            finally:
                _end()

        threading.Thread(target=read, daemon=True).start()

    def send(self, event: Event) -> None:
        line = encode(event)
        with self._sending:
            self._events.write(line)
            self._events.flush()

    def _end_with_studio(self) -> None:
        """Studio holds the other end open for as long as it lives."""
        while os.read(self._requests.fileno(), 1024):
            pass
        _end()


def _end() -> None:
    os.killpg(os.getpid(), signal.SIGKILL)
