"""The page that sets two runs side by side."""

from contextlib import suppress

from starlette.responses import Response

from studio.playground.records.comparison import compare
from studio.playground.records.runs import Run, read_run
from studio.web.display.rendering import render
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.errors import NotFound


def show(bench: Workbench, view: View, page: Page) -> Response:
    ids = [page.options.get(side, "") for side in "ab"]
    a, b = (_recorded(bench, run_id) for run_id in ids)
    if a is None or b is None:
        gone = [run_id for run_id, run in zip(ids, (a, b), strict=True) if run_id and not run]
        return render("pages/compare-missing.html", gone=gone, left=a or b)
    flows = {flow.name for flow in bench.survey.current().flows}
    return render("pages/compare.html", page=page, found=compare(bench.project, a, b), flows=flows)


def _recorded(bench: Workbench, run_id: str) -> Run | None:
    with suppress(NotFound):
        return read_run(bench.project, run_id) if bench.project.has_records else None
    return None
