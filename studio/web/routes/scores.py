"""The table of recent scores, and downloading every score."""

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.records.exporting import Format, export_scores
from studio.playground.records.production.imports import list_imports
from studio.playground.records.production.recorded import LISTED_NAMES, summarise_recorded
from studio.playground.records.scores import RECENT_RUNS, summarise
from studio.playground.records.sources import Source
from studio.playground.records.standing import EARLIER, imported_standing, standing, with_replaced
from studio.web.display.downloads import attachment
from studio.web.display.rendering import render
from studio.web.view import PageView
from studio.web.workbench import Bench

router = APIRouter()


@router.get("/scores")
def scores(bench: Bench, view: PageView) -> Response:
    flow = bench.flow(view.flow)
    graph = bench.flow_name(view.flow)
    summaries = summarise(bench.project, graph, view.source)
    is_imported = view.source == "production"
    rows = [
        (
            row,
            imported_standing(bench.survey, row.latest)
            if is_imported
            else standing(bench.project, bench.survey, flow, row.latest, row.latest_run),
        )
        for row in summaries
    ]
    if not is_imported:
        found = with_replaced((row.latest, each) for row, each in rows)
        rows = list(zip(summaries, found, strict=True))
    rows.sort(key=lambda each: (each[0].latest.name, each[1] in EARLIER))
    recorded = summarise_recorded(bench.project, most=LISTED_NAMES + 1) if is_imported else []
    return render(
        "panel/scores.html",
        rows=rows,
        graph=graph,
        recent=RECENT_RUNS,
        source=view.source,
        imports=list_imports(bench.project) if is_imported else [],
        recorded=recorded[:LISTED_NAMES],
        has_more_recorded=len(recorded) > LISTED_NAMES,
    )


@router.get("/scores.{form}")
def download(
    bench: Bench, form: Format, graph: str = "", name: str = "", source: Source = "playground"
) -> Response:
    export = export_scores(bench.project, form, graph or None, name or None, source)
    return attachment(
        export.chunks, name or graph or bench.project.root.name, source, "scores", form
    )
