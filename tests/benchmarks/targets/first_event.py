"""From Run, just after an edit to the node's code, until that node's start is on record.

That is the moment at which open pages are told. The flow has one node and one evaluator, and has
been run before, so a spare worker waits. The reference is a new Python process that only imports
the same flow and invokes it, until the node begins. Each figure is the median of five turns.
"""

import queue
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from studio.playground.records.runs import read_run
from studio.playground.runner import Runner
from studio.workspace.project import Project
from tests.benchmarks.measuring import Ratio, in_turns
from tests.support.projects import one_node, write_files

EDITING_SECONDS = 2
"""Between a run and the next edit, in which the spare worker starts."""
# It takes a while, so that its start is heard apart from the run's end.
NODE = """\
import time

def work(state):
    print("begun", flush=True)
    time.sleep(0.2)
    return {{"messages": [("ai", "Edit {}")]}}
"""
INVOKE = "from app.graph import graph; graph.invoke({'messages': [('user', 'Hi')]})"


def in_a_cold_process(root):
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", INVOKE], cwd=root, stdout=subprocess.PIPE) as it:
        assert it.stdout.readline() == b"begun\n"
        seconds = time.perf_counter() - began
        it.communicate()
    return seconds


def in_studio(project, runner, told, edit):
    write_files(project.root, {"app/nodes.py": NODE.format(edit)})
    began = time.perf_counter()
    run_id = runner.start(runner.prepare(None, "Hi"))
    seconds = None
    while True:
        told.get(timeout=120)
        run = read_run(project, run_id)
        if run.visits and seconds is None:
            seconds = time.perf_counter() - began
        if run.status != "running":
            assert run.answer == f"Edit {edit}", run.failure
            time.sleep(EDITING_SECONDS)
            return seconds


def measure():
    files = one_node(NODE.format(0), "evaluators=[short]")
    with tempfile.TemporaryDirectory() as root, Project(write_files(Path(root), files)) as project:
        told, edits = queue.SimpleQueue(), count(1)
        runner = Runner(project, None, told.put)
        try:
            ours, cold = in_turns(
                lambda: in_studio(project, runner, told, next(edits)),
                lambda: in_a_cold_process(root),
                rounds=5,
                timer=lambda work: work(),
            )
        finally:
            runner.stop()
    yield Ratio("Run to the first node event, after an edit", ours, "A cold process", cold, 1 / 4)
