"""Loading what the first page needs as the browser starts, and then what first clicks need."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import takewhile

from studio.playground.importing import lasting_imports
from studio.web.display.rendering import load_template, template_names

FOR_THE_PAGE = ("graph_ir.reading.flows", "graph_ir.catalog", "jsonschema")
FOR_CLICKS = ("graph_ir.editing.wiring",)
PAUSE_SECONDS = 1.0
"""Between the two, so that the second takes no turns from the first page."""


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
    def each(load: Callable[[str], object], names: Iterable[str]) -> None:
        with lasting_imports():
            for name in takewhile(lambda _: not stopping.is_set(), names):
                load(name)

    each(import_module, FOR_THE_PAGE)
    stopping.wait(PAUSE_SECONDS)
    each(import_module, FOR_CLICKS)
    each(load_template, template_names())
