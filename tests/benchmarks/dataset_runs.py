"""A dataset run's time and memory, on Linux: python -m tests.benchmarks.dataset_runs

The judge is a process of its own, and the clock starts at the first case.
"""

import multiprocessing
import os
import tempfile
import time
from pathlib import Path

from studio.playground.records.runs import read_run
from studio.runtime.testing import ScriptedJudge
from studio.workspace.project import Project
from tests.experiments.datasets import case, says, start
from tests.support.projects import one_node, write_files

JUDGE_SECONDS, AT_ONCE, JUDGED_CASES, MANY_CASES = 0.2, 32, 1_600, 10_000
NODE = """\
import os, pathlib

pathlib.Path("pid").write_text(str(os.getpid()))

{kind}def work(state):
    return {{"messages": [("ai", "It is " + state["messages"][0].text)]}}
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
        line.send(judge.base_url)
        line.recv()


def project_in(folder, count, kind="", policy=None):
    files = one_node(NODE.format(kind=kind), "evaluators=[short]")
    for number in range(count):
        files |= case(f"c{number}", expected=says(f"c{number}"))
    return Project(
        write_files(Path(folder), files | ({"app/evaluation.py": policy} if policy else {}))
    )


def worker_seconds():
    return os.times().children_user + os.times().children_system


def time_judged(kind):
    with (
        tempfile.TemporaryDirectory() as folder,
        project_in(folder, JUDGED_CASES, kind, JUDGED) as it,
    ):
        began, spent = time.time(), worker_seconds()
        run = start(it, concurrency=AT_ONCE).wait()
        assert all(check.outcome == "passed" for each in run.repeats for check in each.checks)
        first = read_run(it, run.repeats[0].run_id).started_at
        took, ideal = run.ended_at - first, JUDGED_CASES / AT_ONCE * JUDGE_SECONDS
    print(
        f"{kind or 'sync '}node: {took:.1f} s, {took / ideal:.2f} times the ideal {ideal:.0f} s, "
        f"after {first - began:.1f} s to check the cases and load the flow. The worker "
        f"computed for {(worker_seconds() - spent) / JUDGED_CASES * 1000:.1f} ms a case."
    )


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def watch_memory():
    marks = [MANY_CASES // 10, MANY_CASES // 2, MANY_CASES - 100]

    def note(progress):
        if marks and progress.done >= marks[0]:
            worker = megabytes(Path(folder, "pid").read_text())
            print(f"{marks.pop(0):,} cases: worker {worker} MiB, Studio {megabytes('self')} MiB")

    with tempfile.TemporaryDirectory() as folder, project_in(folder, MANY_CASES) as project:
        run = start(project, concurrency=AT_ONCE, on_progress=note).wait()
        size = (project.root / ".studio/studio.db").stat().st_size >> 20
    seconds = run.ended_at - run.started_at
    print(f"{len(run.repeats):,} cases took {seconds:.0f} s, and {size} MiB on disk")


def main():
    ours, theirs = multiprocessing.Pipe()
    judge = multiprocessing.Process(target=serve_judge, args=(theirs,), daemon=True)
    judge.start()
    os.environ.update(JUDGE_BASE_URL=ours.recv(), JUDGE_MODEL="scripted")
    for kind in ("", "async "):
        time_judged(kind)
    ours.send("done")
    judge.join()
    watch_memory()


if __name__ == "__main__":
    main()
