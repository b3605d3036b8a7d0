"""The real command, and Chromium to look at what it serves."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

STUDIO = [sys.executable, "-m", "studio"]
NEXT_FRAME = "new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))"
DRAWN_CANVAS = ".world[style]"


@contextmanager
def started(*command):
    with subprocess.Popen([*STUDIO, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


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


def wait_for(page, selector):
    """Until the frame that shows it. Playwright's locators would cost more than what is timed."""
    page.wait_for_function("(css) => document.querySelector(css)", arg=selector, polling=10)
    page.evaluate(NEXT_FRAME)
