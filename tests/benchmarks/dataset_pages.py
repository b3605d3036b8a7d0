"""The pages of 10,000 cases and two runs of them: python -m tests.benchmarks.dataset_pages

Times are the server's CPU time, for a page's first rendering and for the one after it.
"""

import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from studio.web.routes import experiments
from studio.web.routes import tabs as pages
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.experiments.datasets import case, says
from tests.experiments.runs import run_of
from tests.experiments.stored import store
from tests.support.projects import PLAIN, write_files

CASES = 10_000
CHECKS = ("expected__answer", "expected__actions", "cited", "relevant", "short")


def made_up(name):
    dice = random.Random(name)
    run = run_of(name, **{it: dice.choices("pfe", (90, 9, 1), k=CASES) for it in CHECKS})
    words = [f"word{number}" for number in range(500)]
    answered = (replace(it, answer=" ".join(dice.choices(words, k=40))) for it in run.repeats)
    return replace(run, repeats=tuple(answered))


def timed(title, show):
    times = []
    for _ in range(2):
        began = time.process_time()
        show()
        times.append(time.process_time() - began)
    print(f"{title:32} {times[0] * 1000:6.0f} ms, then {times[1] * 1000:4.0f} ms")


def main():
    files = dict(PLAIN)
    for number in range(CASES):
        files |= case(f"c{number:02}", expected=says("it"), tags=[f"t{number % 9}"])
    with tempfile.TemporaryDirectory() as folder, Project(write_files(Path(folder), files)) as it:
        a, b = (store(it, made_up(name)) for name in "AB")
        bench = Workbench(it)

        def page(kind, **options):
            return lambda: pages.page(bench, View(page=Page(kind=kind, options=options)))

        timed("A run", page("dataset-run", id=a))
        timed("A search of it", page("dataset-run", id=a, search="word7 c1"))
        timed("The comparison", page("dataset-compare", a=a, b=b))
        timed("Its losses on one check", page("dataset-compare", only="loss", check="cited"))
        timed("The side bar's runs", lambda: experiments.dataset_runs(bench, View()))
        timed("The side bar's cases", lambda: experiments.case_files(bench, View()))
        timed("A search of the cases", page("cases", search="c12"))
        timed("The form", page("experiments"))
        timed("Another selection", page("experiments", **{"tag:t1": "on"}))
        bench.survey.changed(frozenset({"app/graph.py"}))
        timed("The form after an edit", page("experiments"))


if __name__ == "__main__":
    main()
