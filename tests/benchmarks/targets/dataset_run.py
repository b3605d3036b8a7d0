"""A dataset run with a judge that takes 200 ms, 32 cases at a time, beside the ideal time.

1,600 cases go through a flow of one node with one judged evaluator, which would ideally take 10 s.
The judge is the scripted one, over HTTP, in a process of its own on the same machine. The clock
stops when the run's end is recorded. It starts at the first case for the figure that has a target,
so that figure leaves out the worker's start-up, and the next two take in more.
"""

import multiprocessing
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from studio.playground.records.runs import read_run
from studio.runtime.testing import ScriptedJudge
from studio.workspace.project import Project
from tests.benchmarks.measuring import Amount, Ratio
from tests.experiments.datasets import case, says, start
from tests.support.projects import one_node, write_files

JUDGE_SECONDS, AT_ONCE, CASES = 0.2, 32, 1_600
IDEAL = CASES / AT_ONCE * JUDGE_SECONDS
NODE = """\
def work(state):
    return {"messages": [("ai", "It is " + state["messages"][0].text)]}
"""
JUDGED = """\
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import evaluator


@evaluator("short", threshold=0.5, judge_llm=LLMConfig.from_env())
async def short(context, *, judge):
    return await judge.score(criteria="It is short.", input={"answer": context.output_text})
"""


def serve_judge(line):
    with ScriptedJudge(lambda request: time.sleep(JUDGE_SECONDS) or 1.0) as judge:
        line.send(judge.environment())
        line.recv()


@contextmanager
def slow_judge():
    ours, theirs = multiprocessing.Pipe()
    judge = multiprocessing.Process(target=serve_judge, args=(theirs,), daemon=True)
    judge.start()
    os.environ.update(ours.recv())
    yield
    ours.send("done")
    judge.join()


def with_cases(node, count):
    files = one_node(node, "evaluators=[short]")
    for number in range(count):
        files |= case(f"c{number}", expected=says(f"c{number}"))
    return files


def children_seconds():
    return os.times().children_user + os.times().children_system


def figures(kind, node):
    files = with_cases(node, CASES) | {"app/evaluation.py": JUDGED}
    with tempfile.TemporaryDirectory() as root, Project(write_files(Path(root), files)) as project:
        began, spent = time.time(), children_seconds()
        run = start(project, concurrency=AT_ONCE).wait()
        spent = children_seconds() - spent
        passed = [check.outcome == "passed" for each in run.repeats for check in each.checks]
        assert passed == [True] * 2 * CASES
        first = read_run(project, run.repeats[0].run_id).started_at
    work = f"A dataset run with a 200 ms judge, {kind} node, from the first case"
    yield Ratio(work, run.ended_at - first, "The ideal", IDEAL, at_most=1.25)
    yield Ratio("With the worker's start-up", run.ended_at - run.started_at, "The ideal", IDEAL)
    yield Ratio("With checking the case files too", run.ended_at - began, "The ideal", IDEAL)
    yield Amount("The worker's processor time for a case, with start-up", spent / CASES, "s")


def measure():
    with slow_judge():
        yield from figures("sync", NODE)
        yield from figures("async", f"async {NODE}")
