"""The pages of 10,000 cases and two runs of them, with five checks.

Times are the server's processor time, for a page's first rendering and for the one after it.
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
from tests.benchmarks.measuring import Amount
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
    for work in (f"{title}, the first time", "After that"):
        began = time.process_time()
        show()
        yield Amount(work, time.process_time() - began, "s")


def measure():
    files = dict(PLAIN)
    for number in range(CASES):
        files |= case(f"c{number:02}", expected=says("it"), tags=[f"t{number % 9}"])
    with tempfile.TemporaryDirectory() as folder, Project(write_files(Path(folder), files)) as it:
        a, b = (store(it, made_up(name)) for name in "AB")
        bench = Workbench(it)

        def page(kind, **options):
            return lambda: pages.page(bench, View(page=Page(kind=kind, options=options)))

        yield from timed("A run", page("dataset-run", id=a))
        yield from timed("A search of it", page("dataset-run", id=a, search="word7 c1"))
        yield from timed("The comparison", page("dataset-compare", a=a, b=b))
        yield from timed(
            "Its losses on one check", page("dataset-compare", only="loss", check="cited")
        )
        yield from timed("The side bar's runs", lambda: experiments.dataset_runs(bench, View()))
        yield from timed("The side bar's cases", lambda: experiments.case_files(bench, View()))
        yield from timed("A search of the cases", page("cases", search="c12"))
        yield from timed("The form", page("experiments"))
        yield from timed("Another selection", page("experiments", **{"tag:t1": "on"}))
        bench.survey.changed(frozenset({"app/graph.py"}))
        yield from timed("The form after an edit", page("experiments"))
