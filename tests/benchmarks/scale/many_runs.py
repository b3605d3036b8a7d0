"""The pages about runs, among 30,000 runs with 90,000 visits and 90,000 scores.

The time is the server's, from the route to the rendered HTML: the median of five turns.
"""

import random
import tempfile
from functools import partial
from pathlib import Path

from sqlalchemy import insert

from studio.playground.records.deleting import prune_runs
from studio.playground.records.exporting import export_scores
from studio.playground.records.run_list import RunFilter
from studio.store.tables import RunRow, ScoreRow, VisitRow
from studio.web.routes import tabs as pages
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.benchmarks.measuring import Amount, in_turns, seconds
from tests.support.projects import PLAIN, write_files
from tests.support.records import score

RUNS = 30_000
NODES = {"retrieve": "relevant", "answer": "short", "check": "ready"}
PAGES = {
    "The list": Page(kind="runs"),
    "Search": Page(kind="runs", options={"search": "환불 12345"}),
    "Failed, by evaluator": Page(kind="runs", options={"only": "failed", "evaluator": "short"}),
    "By node": Page(kind="runs", options={"node": "check"}),
    "An evaluator": Page(kind="evaluator", subject="short"),
    "An evaluator, over all runs": Page(kind="evaluator", subject="short", options={"runs": "all"}),
}


def fill(project):
    state = {"text": "x" * 2_000}
    answer = "Refunds take five days. " * 20
    run = RunRow(graph="graph", status="completed", answer=answer, output=state).model_dump()
    visited = VisitRow(visit=1, status="completed", input=state).model_dump()
    scored = ScoreRow(graph="graph").model_dump()
    runs, visits, scores = [], [], []
    for n in range(1, RUNS + 1):
        runs.append(run | {"id": f"{n:012x}", "input": f"환불은 언제 되나요? {n}", "started_at": n})
        for node, name in NODES.items():
            visits.append(visited | {"run": n, "node": node, "started_at": n})
            scores.append(scored | score(random.random(), name, node, run=n, recorded_at=n))
    with project.database.session() as session:
        for table, rows in ((RunRow, runs), (VisitRow, visits), (ScoreRow, scores)):
            session.connection().execute(insert(table), rows)


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(write_files(Path(folder), PLAIN)) as project,
    ):
        fill(project)
        bench = Workbench(project)
        for title, page in PAGES.items():
            (took,) = in_turns(partial(pages.page, bench, View(page=page)), rounds=5)
            yield Amount(title, took, "s")
        took = seconds(lambda: sum(map(len, export_scores(project, "csv").chunks)))
        yield Amount("Export as CSV", took, "s")
        took = seconds(lambda: prune_runs(project, RunFilter(beyond_newest=200), RUNS))
        yield Amount("Prune to 200", took, "s")
