"""Holding off the garbage collector while a file is parsed or read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Such work makes tens of thousands of objects, and the collector would keep walking them.

    A collection can also let another thread parse, which breaks a parse under way in Python 3.11.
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
