"""What the canvas costs at 300 nodes against 10, in four shapes of flow, each after one run.

Every figure is processor time, so that a busy machine changes it little. Linux only.
"""

import os
import subprocess
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.browsing import (
    DRAWN_CANVAS,
    NEXT_FRAME,
    chromium,
    new_page,
    opened,
    wait_for,
)
from tests.benchmarks.commands import STUDIO, started
from tests.benchmarks.measuring import Ratio
from tests.support.large_flows import chain, fan, large_flow, layers
from tests.support.projects import write_files

SIZES = (10, 300)
SHAPES = {"Bare chain": (chain, ""), "Chain": (chain,), "Fan-out": (fan,), "Layers": (layers,)}
FRAMES, CLICKS, REFRESHES = 60, 6, 5
POLLING_MS = 200
CLICK = f"""async (selector) => {{
    const card = document.querySelector(selector);
    card.click();
    await {NEXT_FRAME};
    if (!card.matches(".selected")) throw new Error("The next frame doesn't show the selection.");
}}"""
ONLY_THE_CANVAS = """() => {
    for (const region of document.querySelectorAll("[data-follows]:not(#canvas)"))
        region.dataset.follows = "";
    window.refreshes = 0;
    document.querySelector("#canvas").addEventListener("htmx:finally:request", () => refreshes++);
}"""


class Meter:
    def __init__(self, browser, page, server):
        self.figures = defaultdict(float)
        self._server = server
        self._browser = browser.new_browser_cdp_session()
        self._page = page.context.new_cdp_session(page)
        self._page.send("Performance.enable", {"timeDomain": "threadTicks"})

    @contextmanager
    def measure(self, name, times, *clocks):
        before = self._seconds()
        yield
        after = self._seconds()
        for clock in clocks:
            self.figures[f"{name}, {clock}"] += (after[clock] - before[clock]) / times

    def _seconds(self):
        metrics = self._page.send("Performance.getMetrics")["metrics"]
        processes = self._browser.send("SystemInfo.getProcessInfo")["processInfo"]
        user, system = Path(f"/proc/{self._server.pid}/stat").read_text().split()[13:15]
        return {
            "main thread": next(m["value"] for m in metrics if m["name"] == "TaskDuration"),
            "whole browser": sum(process["cpuTime"] for process in processes),
            "server": (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"),
        }


def pan(page, meter, name):
    frame = page.locator("flow-canvas").bounding_box()
    x, y = frame["x"] + 30, frame["y"] + frame["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    with meter.measure(name, FRAMES, "main thread", "whole browser"):
        page.mouse.move(x + 120, y, steps=FRAMES // 2)
        page.mouse.move(x, y, steps=FRAMES // 2)
    page.mouse.up()


def zoom(page, meter):
    with meter.measure("zoom frame", FRAMES, "main thread", "whole browser"):
        for frame in range(FRAMES):
            page.mouse.wheel(0, -60 if frame < FRAMES / 2 else 60)
            page.evaluate(NEXT_FRAME)


def select(page, meter):
    """The first click also zooms to the node, so it isn't counted."""

    def click(number):
        page.evaluate(CLICK, f"[data-node=n{number % 2 + 1}]")

    click(1)
    for number in range(CLICKS):
        page.wait_for_timeout(500)
        with meter.measure("click to selection", CLICKS, "main thread"):
            click(number)


def follow_a_run(page, meter, root):
    def after(refreshes):
        page.wait_for_function("(count) => refreshes >= count", arg=refreshes, polling=POLLING_MS)

    with started("run", "--project", root, "--input", "slowly"):
        wait_for(page, ".card.running", POLLING_MS)
        # The start of a run changes every card, and its later records only a few.
        after(page.evaluate("refreshes") + 1)
        first = page.evaluate("refreshes")
        with meter.measure("refresh in a run", 1, "main thread", "server"):
            after(first + REFRESHES)
            count = page.evaluate("refreshes") - first
    for clock in ("main thread", "server"):
        meter.figures[f"refresh in a run, {clock}"] /= count


def costs(browser, files):
    with tempfile.TemporaryDirectory() as root, new_page(browser) as page:
        write_files(Path(root), files)
        run = [*STUDIO, "run", "--project", root, "--input", "Hi"]
        subprocess.run(run, stdout=subprocess.DEVNULL, check=False)
        with opened(page, root) as server:
            meter = Meter(browser, page, server)
            with meter.measure("first drawing", 1, "main thread"):
                wait_for(page, DRAWN_CANVAS, POLLING_MS)
            page.wait_for_timeout(1000)
            pan(page, meter, "pan frame, as opened")
            page.wait_for_timeout(500)  # Until a gesture has settled, no detail is dropped.
            page.locator("[data-zoom=fit]").click()
            pan(page, meter, "pan frame, all in view")
            zoom(page, meter)
            page.evaluate(ONLY_THE_CANVAS)
            select(page, meter)
            follow_a_run(page, meter, root)
            return meter.figures


def measure():
    with chromium() as browser:
        for name, (shape, *evaluators) in SHAPES.items():
            small, large = (costs(browser, large_flow(shape, n, *evaluators)) for n in SIZES)
            for figure, base in small.items():
                yield Ratio(f"{name} of 300 nodes: {figure}", large[figure], "10 nodes", base)
