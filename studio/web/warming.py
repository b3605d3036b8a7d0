"""Loading, while the user looks at the first page, what a first click would have to wait for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from studio.web.display.rendering import load_template, template_names

AFTER_SECONDS = 1.5
"""Any sooner, and it would take turns from the first page."""
MODULES = ("graph_ir.editing.wiring",)


@contextmanager
def warming_up() -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_warm_up, args=(stopping,), name="warming")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _warm_up(stopping: threading.Event) -> None:
    stopping.wait(AFTER_SECONDS)
    for load, names in ((import_module, MODULES), (load_template, template_names())):
        for name in names:
            if not stopping.is_set():
                load(name)
