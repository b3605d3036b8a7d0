"""Loading large libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """What an import makes is never garbage, so the collector needn't keep looking through it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
