import os
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from e2e.workbench import Workbench
from tests.projects import write_files

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def base_url():
    """Each test has a server of its own. The plugin's version of this fixture warns."""


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    names = ("chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    return browser_type_launch_args | {"executable_path": found}


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args):
    return browser_context_args | {"viewport": {"width": 1520, "height": 900}}


@pytest.fixture
def open_studio(page, tmp_path):
    """Start the real command on the demo, or on these files, and open the link that it prints."""
    servers, complaints = [], []
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("console", lambda log: "Content Security" in log.text and complaints.append(log.text))

    def open_studio(files=None):
        root = tmp_path / "support-bot"
        root.mkdir()
        write_files(root, files or {})
        command = ["demo" if files is None else "open", str(root), "--port", "0", "--no-browser"]
        server = subprocess.Popen(
            [sys.executable, "-m", "studio", *command],
            stdout=subprocess.PIPE,
            text=True,
            env={name: value for name, value in os.environ.items() if name != "STUDIO_TOKEN"},
        )
        servers.append(server)
        page.goto(next(line.strip() for line in server.stdout if line.startswith("http")))
        return Workbench(page, root, server)

    yield open_studio
    for server in servers:
        server.send_signal(signal.SIGTERM)
        server.communicate(timeout=30)
    assert complaints == []
