"""Time the pages about runs on a large database: python -m tests.benchmarks.many_runs"""

import random
import statistics
import tempfile
import time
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


def report(title, work, times=5):
    seconds = []
    for _ in range(times):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    print(f"{title}: {statistics.median(seconds) * 1000:,.0f} ms of processor time")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(write_files(Path(folder), PLAIN)) as project,
    ):
        fill(project)
        bench = Workbench(project)
        for title, page in PAGES.items():
            report(title, lambda page=page: pages.page(bench, View(page=page)))
        report("Export as CSV", lambda: sum(map(len, export_scores(project, "csv").chunks)), 1)
        report("Prune to 200", lambda: prune_runs(project, RunFilter(beyond_newest=200), RUNS), 1)


if __name__ == "__main__":
    main()
