"""Holding off the garbage collector while a file is parsed or read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Such work makes tens of thousands of objects, and the collector would keep walking them.

    The collector is the whole process's, so only whoever stopped it starts it again.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
