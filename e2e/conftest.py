import os
import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from e2e.servers import Forked
from e2e.workbench import Workbench
from tests.support.projects import write_files

expect.set_options(timeout=20_000)

# Their journeys are the longest, and would leave the other core idle if they came last.
SLOW = ("test_wheel.py", "test_records.py", "test_code_help.py", "test_run_view.py")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOW)


@pytest.fixture(scope="session")
def base_url():
    """Each test has a server of its own. The plugin's version of this fixture warns."""


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    # The shell has no window around the page, which would take a second to draw for each journey.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    # No page lives long enough to repay the optimising compiler's work.
    flags = ["--js-flags=--max-optimized-bytecode-size=0"]
    return browser_type_launch_args | {"executable_path": found, "args": flags}


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args):
    # With no GPU, a spinner that turns takes a good part of a core.
    viewport = {"width": 1520, "height": 900}
    return browser_context_args | {"viewport": viewport, "reduced_motion": "reduce"}


@pytest.fixture
def complaints(context):
    """Every journey fails on a console error, a CSP violation or a request to another origin."""
    heard = []

    def on_console(log):
        # Chromium logs each refusal that the page asks for and handles, such as a stale save's 412.
        refused = re.search(r"status of 4\d\d|net::ERR_(CONNECTION|INCOMPLETE)", log.text)
        if (log.type == "error" and not refused) or "Content Security" in log.text:
            heard.append(f"{log.text} ({log.location['url']})")

    def on_request(request):
        origins = {urlsplit(page.url).netloc for page in context.pages}
        if not request.is_navigation_request() and urlsplit(request.url).netloc not in origins:
            heard.append(request.url)

    context.on("weberror", lambda raised: heard.append(raised.error.message))
    context.on("console", on_console)
    context.on("request", on_request)
    yield
    assert heard == []


@pytest.fixture
def serve():
    """Start the real command. It gives the process, and the link that it printed."""
    servers = []

    def serve(command, root, port=0, token="", start=Forked):
        arguments = [command, str(root), "--port", str(port), "--no-browser"]
        servers.append(server := start(arguments, os.environ | {"STUDIO_TOKEN": token}))
        return server, next(line.strip() for line in server.stdout if line.startswith("http"))

    yield serve
    for server in servers:
        server.terminate()
        server.wait(30)
        server.stdout.close()


@pytest.fixture
def open_studio(page, tmp_path, serve, complaints):
    """Serve the demo, or these files, and open the link. Complaints end before the server does."""

    def open_studio(files=None, token="", start=Forked):
        root = tmp_path / "support-bot"
        root.mkdir()
        write_files(root, files or {})
        server, link = serve("demo" if files is None else "open", root, token=token, start=start)
        page.goto(link)
        return Workbench(page, root, server)

    return open_studio
