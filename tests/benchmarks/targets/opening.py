"""From starting `studio open` to the frame that shows the canvas, laid out.

Chromium is already running, with an empty cache, and follows the link as soon as it is printed.
The demo has been run once, so it has a database. The figure is the median of three starts.
"""

import subprocess
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from studio.starters.writing import write_demo
from tests.benchmarks.browsing import DRAWN_CANVAS, STUDIO, chromium, new_page, opened, wait_for
from tests.benchmarks.measuring import Amount


def until_drawn(browser, root):
    with new_page(browser) as page:
        began = perf_counter()
        with opened(page, root):
            wait_for(page, DRAWN_CANVAS)
            return perf_counter() - began


def measure():
    with tempfile.TemporaryDirectory() as root, chromium() as browser:
        write_demo(Path(root))
        run = [*STUDIO, "run", "--project", root, "--input", "How long does a refund take?"]
        subprocess.run(run, stdout=subprocess.DEVNULL, check=True)
        seconds = median(until_drawn(browser, root) for _ in range(3))
    yield Amount("`studio open` to a drawn canvas, the demo", seconds, "s", at_most=2)
