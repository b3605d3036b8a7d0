"""Time an import of 200,000 scores, and its views: python -m tests.benchmarks.many_imports"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from studio.playground.records.exporting import export_scores
from studio.playground.records.production.imports import remove_imports
from studio.web.routes import scores
from studio.web.routes import tabs as pages
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.benchmarks.many_runs import report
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


def report_import(title, root, path):
    command = [sys.executable, "-m", "studio", "scores", "import", path, "--project", root]
    with subprocess.Popen(command) as child:
        usage = os.wait4(child.pid, 0)[2]
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{title}: {seconds:.1f} s of processor time, {usage.ru_maxrss / 1024:.0f} MiB at most")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(write_files(Path(folder), PLAIN)) as project,
    ):
        path = project.root / "traces.jsonl"
        for title, turns in (("Import 4 scores", 1), ("Import", TURNS)):
            remove_imports(project, None)
            with path.open("w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line in lines(turns))
            report_import(title, project.root, path)
        report_import("The same file again", project.root, path)
        for each in (path, project.database.path):
            print(f"{each.name}: {each.stat().st_size / 2**20:.0f} MiB")
        bench = Workbench(project)
        report("Recent scores", lambda: scores.scores(bench, View(source="production")))
        for title, runs in (("An evaluator", ""), ("An evaluator, over all samples", "all")):
            options = {"source": "production", "runs": runs}
            view = View(page=Page(kind="evaluator", subject="short", options=options))
            report(title, lambda view=view: pages.page(bench, view))
        export = export_scores(project, "csv", source="production")
        report("Export as CSV", lambda: sum(map(len, export.chunks)), 1)
        report("Remove", lambda: remove_imports(project, None), 1)


if __name__ == "__main__":
    main()
