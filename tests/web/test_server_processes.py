"""Real servers: two that share a project, and one that is killed."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from studio.experiments.runs.records import read_dataset_run
from studio.playground.records.run_list import list_runs
from studio.playground.records.runs import read_run
from tests.experiments.datasets import case
from tests.support.commands import run_studio
from tests.support.effort import effort
from tests.support.projects import POLICY, contents, one_node
from tests.support.saves import versions
from tests.support.servers import studios
from tests.support.waiting import eventually

WRITERS = 50

# The search never lets go of the interpreter's lock, so no thread of the worker can end it.
STUCK = """\
import os, pathlib, re, subprocess

def stick(name):
    subprocess.Popen(["sh", "-c", "trap '' TERM HUP; sleep 600 & wait"])
    pathlib.Path(f"{name}.stuck").touch()
    re.match("(a+)+$", "a" * 99 + "b")

def work(state):
    if (text := state["messages"][-1].text) != "Hi" and not os.path.exists("mended"):
        stick(text)
    return {"messages": [("ai", "Hello.")]}
"""


def test_of_fifty_writers_at_two_servers_one_wins_and_no_version_is_lost(make_project, root):
    project, written = make_project({"a.py": "a = 0\n"}), [b"a = 0\n"]
    together = threading.Barrier(WRITERS)

    def write(number, turn, tag):
        together.wait()
        client, text = servers[number % 2].client, f"a = {turn}, {number}\n"
        return client.put("/api/files/a.py", content=text, headers={"If-Match": tag})

    with studios(root, 2) as servers, ThreadPoolExecutor(WRITERS) as pool:
        for turn in range(effort(1, 30)):
            (tag,) = {each.client.get("/api/files/a.py").headers["ETag"] for each in servers}
            replies = list(pool.map(write, range(WRITERS), [turn] * WRITERS, [tag] * WRITERS))
            assert sorted(reply.status_code for reply in replies) == [200] + [412] * (WRITERS - 1)
            written += [reply.request.content for reply in replies if reply.status_code == 200]
            assert contents(root) == {"a.py": written[-1]}
    (root / "a.py").write_text("a = 'from outside'\n")
    assert versions(project) == written[::-1]


def processes_in(folder):
    """The command of each living process that works there, by its id."""
    found = {}
    for each in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (each / "cwd").readlink().is_relative_to(folder):
                found[int(each.name)] = (each / "cmdline").read_text()
    return found


@pytest.fixture
def _no_survivors(tmp_path):
    yield
    for pid in processes_in(tmp_path):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="It finds processes in /proc.")
@pytest.mark.usefixtures("_no_survivors")
def test_a_killed_server_leaves_no_process_and_its_runs_read_as_ended(make_project, root, tmp_path):
    project = make_project(one_node(STUCK, "evaluators=[short]") | case("case"))
    draft = POLICY.replace("return 0.75", "from app.nodes import stick; stick('trial')")
    spot = {"path": "app/nodes.py", "text": "import os\nos.", "line": 2, "column": 3}

    def post(path, **body):
        assert (reply := server.client.post(f"/_ui/{path}", **body)).is_success, reply.text

    def run_to_the_end():
        before = len(list_runs(project, None, 9))
        post("runs", data={"input": "Hi"})
        eventually(
            lambda: (runs := list_runs(project, None, 9))[before:] and runs[0].status == "completed"
        )

    with studios(root, runs_flows=True, TMPDIR=str(tmp_path)) as (server,):
        post("code/symbols/completions", json=spot)
        run_to_the_end()
        post("trial", data={"path": "app/evaluation.py", "draft": draft, "node": ""})
        post("runs", data={"input": "run"})
        post("experiments/start", data={"name": "cut"})
        eventually(lambda: len(list(root.glob("*.stuck"))) == 3, 90)
        run_to_the_end()
        started = processes_in(tmp_path).values()
        assert sum(command.startswith("sleep") for command in started) == 3
        # Three workers that are stuck, a spare, and jedi, which is stuck too once it is stopped.
        assert sum(command.startswith(sys.executable) for command in started) == 5
        (jedi,) = [pid for pid, command in processes_in(tmp_path).items() if "confined" in command]
        os.kill(jedi, signal.SIGSTOP)
        server.process.kill()
    eventually(lambda: not processes_in(tmp_path))
    runs = [read_run(project, each.id) for each in list_runs(project, None, 9)]
    assert [run.failure and run.failure.code for run in runs] == [None, "abandoned", None]
    assert (runs[1].status, [visit.status for visit in runs[1].visits]) == ("failed", ["stopped"])
    assert read_dataset_run(project, "cut").status == "interrupted"
    assert not list(root.glob(".studio/run-*.lock"))
    (root / "mended").touch()
    resumed = run_studio("eval", "resume", "cut", "--project", root, "--json")
    assert resumed["status"] == "completed"
