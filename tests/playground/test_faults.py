import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from studio.playground.protocol import Place
from studio.playground.records.run_list import list_runs
from studio.playground.records.runs import read_run
from studio.playground.records.visits import read_visit
from tests.support.effort import effort
from tests.support.projects import one_node
from tests.support.waiting import eventually


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


@pytest.mark.parametrize(
    ("source", "code", "message", "line"),
    [
        ("\nimport not_installed\n", "import_error", "No module named 'not_installed'", 2),
        ("def work(state):\n    pass\n\nreturn\n", "import_error", "'return' outside function", 4),
        ("def work(state):\n\n    raise KeyError('k')\n", "exception", "KeyError: 'k'", 3),
        ("import sys\ndef work(state):\n    sys.exit(4)\n", "exception", "SystemExit: 4", 3),
        ("def work(state):\n    input()\n", "exception", "EOFError", 2),
        ("import os\ndef work(state):\n    os.abort()\n", "crashed", "was killed", 3),
        ("import os\ndef work(state):\n    os._exit(7)\n", "crashed", "exited with code 7", None),
    ],
)
def test_a_fault_in_the_project_shows_with_its_line(make_project, run, source, code, message, line):
    record = run(make_project(one_node(source)))
    assert (record.status, record.failure.code) == ("failed", code)
    assert message in record.failure.message
    assert record.failure.place == (line and Place("app/nodes.py", line))
    assert "running" not in [visit.status for visit in record.visits]


MEGABYTES = effort(20, 500)
MISCHIEF = """\
import os, subprocess, threading
from langchain_core.messages import AIMessage
from langgraph.types import interrupt

def holding(value):
    return {{"messages": [AIMessage("Hi", additional_kwargs={{"it": value}})]}}

def endless():
    (loop := []).append(loop)
    return loop

def work(state):
    if state["messages"][-1].text == "Behave":
        return {{"messages": [("ai", "Yes.")]}}
    {}
"""


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"for _ in range({MEGABYTES}): print('x' * 2**20)", "completed"),
        (f"os.system('head -c {MEGABYTES * 2**20} /dev/urandom; yes &')", "completed"),
        (f"return holding('x' * {MEGABYTES} * 2**20)", "completed"),
        (f"raise ValueError('x' * {MEGABYTES} * 2**20)", "failed"),
        (f"interrupt([threading.Lock(), 'x' * {MEGABYTES} * 2**20])", "interrupted"),
        (
            r"return holding([endless(), 1e999, b'\xff', '\ud800\0', 2**5000, iter('')])",
            "completed",
        ),
        ("return threading.Lock()", "failed"),
        ("os._exit(0)", "failed"),
    ],
)
def test_a_worker_that_floods_exits_or_returns_no_data_harms_nothing(
    make_project, root, run, line, status
):
    project = make_project(one_node(MISCHIEF.format(line), "evaluators=[ready]"))
    project.database.checkpoint()
    tracemalloc.start()
    try:
        record = run(project)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert record.status == status
    assert peak < 15 * 2**20
    assert sum(file.stat().st_size for file in root.glob(".studio/*")) < 10 * 2**20
    assert run(project, "Behave").answer == "Yes."


def test_what_has_no_json_form_is_recorded_by_the_name_of_its_type(make_project, run):
    record = run(make_project(one_node(MISCHIEF.format("return holding(threading.Lock())"))))
    assert record.output["messages"][-1]["additional_kwargs"] == {"it": "<lock>"}


def test_prints_of_a_character_each_are_kept_in_order_up_to_a_limit(make_project, run):
    source = "def work(state):\n    for n in range(21_000): print(n % 10, end='')\n"
    project = make_project(one_node(source))
    prints = read_visit(project, run(project).id, ("work", 1)).prints
    assert prints == "0123456789" * 2_000 + "\n[The rest is in the run's output]"


@pytest.mark.parametrize(
    "source",
    [
        "def work(state):\n    while True: pass\n",
        "async def work(state):\n    while True: pass\n",
        "async def work(state):\n    while True: await asyncio.sleep(1)\nimport asyncio\n",
        "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)\nwhile True: pass\n",
    ],
)
def test_an_endless_loop_shows_its_line_and_can_be_cancelled(make_project, start, source):
    project = make_project(one_node(source))
    active = start(project)
    eventually(lambda: read_run(project, active.id).position == Place("app/nodes.py", 2))
    active.cancel()
    active.wait()
    record = read_run(project, active.id)
    assert (record.status, record.failure.place) == ("cancelled", Place("app/nodes.py", 2))


def test_code_that_never_lets_go_of_the_interpreter_shows_its_line_too(make_project, start):
    source = "import re\ndef work(state):\n    print('IN'); re.match('(a+)+$', 'a' * 99 + 'b')\n"
    project = make_project(one_node(source))
    active = start(project)
    eventually(lambda: read_run(project, active.id).log.endswith("IN\n"))
    active.cancel()
    active.wait()
    assert read_run(project, active.id).failure.place == Place("app/nodes.py", 3)


def test_a_run_is_stopped_at_the_time_limit(make_project, run):
    settings = {"pyproject.toml": "[tool.studio]\nrun_timeout_seconds = 0.2\n"}
    record = run(make_project(one_node("while True: pass") | settings))
    assert (record.status, record.failure.code) == ("failed", "timed_out")


def test_killing_studio_leaves_no_worker_and_the_run_reads_as_ended(make_project, root):
    source = """\
        import os, pathlib, subprocess, time

        def work(state):
            child = subprocess.Popen(["sleep", "600"])
            pathlib.Path("written").write_text(f"{os.getpid()} {child.pid}")
            os.rename("written", "pids")
            time.sleep(600)
        """
    project = make_project(one_node(source))
    command = [sys.executable, "-m", "studio", "run", "--input", "Hi"]
    with subprocess.Popen(command, cwd=root) as studio:
        try:
            eventually(Path(root, "pids").exists)
            assert list_runs(project, None, 1)[0].status == "running"
        finally:
            studio.kill()
    eventually(lambda: not any(map(is_alive, Path(root, "pids").read_text().split())))
    assert read_run(project, list_runs(project, None, 1)[0].id).failure.code == "abandoned"
