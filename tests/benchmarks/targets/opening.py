"""From starting `studio open` to the frame that shows the canvas, laid out.

Chromium is already running, with an empty cache, and follows the link as soon as it is printed.
The demo has been run once, so it has a database. The first start finds no compiled templates in
its temporary folder, as after an install. The other figure is the median of the next three.
"""

import os
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from unittest.mock import patch

from studio.starters.writing import write_demo
from tests.benchmarks.browsing import DRAWN_CANVAS, chromium, new_page, opened, wait_for
from tests.benchmarks.commands import run_in
from tests.benchmarks.measuring import Amount


def until_drawn(browser, root):
    with new_page(browser) as page:
        began = perf_counter()
        with opened(page, root):
            wait_for(page, DRAWN_CANVAS)
            return perf_counter() - began


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        patch.dict(os.environ, TMPDIR=folder),
    ):
        write_demo(root := Path(folder, "demo"))
        run_in(root, "run", "--input", "How long does a refund take?")
        first, *later = (until_drawn(browser, root) for _ in range(4))
    yield Amount("`studio open` to a drawn canvas, the demo", median(later), "s", at_most=2)
    yield Amount("The same, the first time after an install", first, "s", at_most=2)
