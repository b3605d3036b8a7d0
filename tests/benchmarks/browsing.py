"""Chromium, looking at what `studio open` serves."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.benchmarks.commands import started

NEXT_FRAME = "new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))"
DRAWN_CANVAS = ".world[style]"


@contextmanager
def chromium():
    found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=found) as it:
        yield it


@contextmanager
def new_page(browser):
    """With nothing cached. Without a GPU, a spinner that turns would take much of a core."""
    viewport = {"width": 1520, "height": 900}
    with browser.new_context(viewport=viewport, reduced_motion="reduce") as context:
        context.set_default_timeout(120_000)
        yield context.new_page()


@contextmanager
def opened(page, root):
    """Runs `studio open`, and follows the link that it prints. Gives the server's process."""
    with started("open", root, "--port", "0", "--no-browser") as server:
        link = next(line.strip() for line in server.stdout if line.startswith("http"))
        page.goto(link, wait_until="commit")
        yield server


def wait_for(page, selector, polling_ms=10):
    """Until the frame that shows it. Playwright's locators would cost more than what is timed."""
    page.wait_for_function("(css) => document.querySelector(css)", arg=selector, polling=polling_ms)
    page.evaluate(NEXT_FRAME)
