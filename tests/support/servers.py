"""`studio open` in a process of its own, which a test may kill."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support.effort import effort
from tests.support.forks import fork_server, forking_workers

_REPOSITORY = Path(__file__).parents[2]


class Server(NamedTuple):
    process: subprocess.Popen
    client: httpx.Client


@contextmanager
def studios(root, count=1, *, runs_flows=False, **variables):
    """Servers of one project. Their workers are forks, unless the tests are thorough."""
    forked = runs_flows and effort(True, False)
    program = ["-m", __name__, fork_server()] if forked else ["-m", "studio"]
    command = [sys.executable, *program, "open", root, "--port", "0", "--no-browser"]
    environment = os.environ | {"STUDIO_TOKEN": "the-token", **variables}
    options = {"cwd": _REPOSITORY, "env": environment, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        processes = []
        for _ in range(count):
            processes.append(stack.enter_context(subprocess.Popen(command, **options)))
            stack.callback(processes[-1].kill)
        yield [Server(each, stack.enter_context(_client_of(each))) for each in processes]


def _client_of(process):
    assert "is open" in process.stdout.readline()
    address = process.stdout.readline().partition("/?")[0]
    # On a slow machine, a server closes an idle connection just as it is used again.
    headers = {"Authorization": "Bearer the-token", "Connection": "close"}
    return httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60)


if __name__ == "__main__":
    from studio.cli import main

    forks = sys.argv.pop(1)
    with forking_workers(lambda: forks):
        main()
