"""An import of 200,000 scores in shuffled order, and its views.

An import's figure is the command's processor time, and a view's is the median of five turns.
"""

import random
import tempfile
from functools import partial
from pathlib import Path

from studio.playground.records.exporting import export_scores
from studio.playground.records.production.imports import remove_imports
from studio.web.routes import scores
from studio.web.routes import tabs as pages
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.benchmarks.commands import cost_of
from tests.benchmarks.measuring import Amount, in_turns, seconds
from tests.support.projects import PLAIN, write_files
from tests.support.traces import evaluation, recorded, span

TURNS = 50_000
NAMES = ("relevant", "short", "ready")


def lines(turns):
    """As the backend writes them: each evaluation also has an observation and a score."""
    # The ids of real traces come in no order.
    for turn in random.sample(range(turns), turns):
        for name in NAMES:
            value = random.random()
            yield span(turn, name=f"evaluation:{name}", kind="evaluator")
            yield recorded(turn, value, name, "NUMERIC", evaluation_id="e" * 16)
            yield evaluation(turn, value, name, reason="3 of 4 terms found")
        yield span(turn, f"환불은 언제 되나요? {turn}", "Refunds take five days. " * 20)
        yield recorded(turn, turn % 2, "helpful", "BOOLEAN")


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(write_files(Path(folder), PLAIN)) as project,
    ):
        path = project.root / "traces.jsonl"
        for work, turns in (("Importing 4 scores", 1), ("Importing 200,000 scores", TURNS)):
            remove_imports(project, None)
            with path.open("w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line in lines(turns))
            yield from cost_of(work, folder, "scores", "import", path)
        yield from cost_of("The same file again", folder, "scores", "import", path)
        for work, each in (("The file", path), ("The database", project.database.path)):
            yield Amount(work, each.stat().st_size / 2**20, "MiB")
        bench = Workbench(project)
        views = {"Recent scores": partial(scores.scores, bench, View(source="production"))}
        for work, runs in (("An evaluator", ""), ("An evaluator, over all samples", "all")):
            options = {"source": "production", "runs": runs}
            view = View(page=Page(kind="evaluator", subject="short", options=options))
            views[work] = partial(pages.page, bench, view)
        for work, took in zip(views, in_turns(*views.values(), rounds=5), strict=True):
            yield Amount(work, took, "s")
        export = export_scores(project, "csv", source="production")
        yield Amount("Exporting as CSV", seconds(lambda: sum(map(len, export.chunks))), "s")
        yield Amount("Removing the import", seconds(lambda: remove_imports(project, None)), "s")
