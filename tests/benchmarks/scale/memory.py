"""Whether memory stays flat over 1,000 Playground runs, and over a dataset run of 10,000 cases.

The server is the real command, asked over HTTP for what an open page asks for. The figures are
resident memory. Growth is counted from when the caches have filled: after 250 runs, as summaries
cover 200, and after 1,000 cases. The Playground's workers are forks of a process that has the
libraries loaded, which only saves time.
"""

import json
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from sqlmodel import func, select

from e2e.servers import Forked, started_afresh
from studio.experiments.runs.records import read_dataset_run
from studio.store.tables import RepeatRow, RunRow
from studio.workspace.project import Project
from tests.benchmarks.commands import resident
from tests.benchmarks.measuring import Amount
from tests.benchmarks.targets.dataset_run import AT_ONCE, NODE, with_cases
from tests.support.projects import write_files
from tests.support.waiting import eventually

RUN_MARKS, CASE_MARKS = (250, 500, 750, 1_000), (1_000, 5_000, 9_500)
CASES = 10_000
FLAT_MIB = 5
REGIONS = ("canvas", "sidebar", "run", "scores", "output")
TELLS_ITS_PID = f'import os\nopen("pid", "w").write(str(os.getpid()))\n{NODE}'


@contextmanager
def served(files, start):
    with tempfile.TemporaryDirectory() as root, Project(write_files(Path(root), files)) as project:
        command = ["open", root, "--port", "0", "--no-browser"]
        server = start(command, os.environ | {"STUDIO_TOKEN": "token"})
        try:
            link = next(line for line in server.stdout if line.startswith("http"))
            login = {"Authorization": "Bearer token"}
            address = link.partition("?")[0]
            with httpx.Client(base_url=address, headers=login, timeout=600, trust_env=False) as it:
                yield project, server.pid, it
        finally:
            server.terminate()
            server.wait()


def count(project, table, **having):
    with project.database.session() as session:
        return session.exec(select(func.count()).select_from(table).filter_by(**having)).one()


def growth(whose, unit, readings):
    for done, size in readings.items():
        yield Amount(f"{whose} after {done:,} {unit}", size, "MiB")
    first, *_, last = readings.values()
    yield Amount("Its growth", round(last - first, 1) or 0, "MiB", at_most=FLAT_MIB)


def playground_runs():
    readings = {}
    with served(with_cases(NODE, 0), Forked) as (project, server, client):
        for done in range(1, RUN_MARKS[-1] + 1):
            client.post("/_ui/runs", data={"input": f"Question {done}"}).raise_for_status()
            eventually(lambda done=done: count(project, RunRow, status="completed") == done)
            for region in REGIONS:
                client.get(f"/_ui/{region}").raise_for_status()
            if done in RUN_MARKS:
                readings[done] = resident(server)
    yield from growth("The server", "Playground runs", readings)


def dataset_run(is_watched):
    servers, workers = {}, {}
    with served(with_cases(TELLS_ITS_PID, CASES), started_afresh) as (project, server, client):
        client.post("/_ui/experiments/start", data={"concurrency": AT_ONCE}).raise_for_status()
        options = {"id": read_dataset_run(project, "run-1").id}
        view = json.dumps({"page": {"kind": "dataset-run", "options": options}})
        for mark in CASE_MARKS:
            while count(project, RepeatRow) < mark:
                if is_watched:
                    assert "run-1" in client.get("/_ui/page", headers={"Studio-View": view}).text
                time.sleep(0.3)
            servers[mark] = resident(server)
            workers[mark] = resident((project.root / "pid").read_text())
    if is_watched:
        yield from growth("The server, with the run's page open,", "cases", servers)
    else:
        yield from growth("The server", "cases", servers)
        yield from growth("The worker", "cases", workers)


def measure():
    yield from playground_runs()
    yield from dataset_run(is_watched=False)
    yield from dataset_run(is_watched=True)
