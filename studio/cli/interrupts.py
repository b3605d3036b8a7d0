"""Ctrl+C while a command waits for a worker."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(cancel: Callable[[], object]) -> Iterator[None]:
    """SIGINT and SIGTERM call `cancel`, so that the work ends in order and is recorded."""
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = {stop: signal.signal(stop, lambda *_: cancel()) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
