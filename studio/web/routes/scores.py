"""The table of recent scores, and downloading every score."""

import re
from urllib.parse import quote

from fastapi import APIRouter
from starlette.responses import Response, StreamingResponse

from studio.playground.records.exporting import Format, export_scores
from studio.playground.records.scores import RECENT_RUNS, summarise
from studio.web.rendering import render
from studio.web.standing import EARLIER, standing
from studio.web.view import PageView
from studio.web.workbench import Bench

_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}

router = APIRouter()


@router.get("/scores")
def scores(bench: Bench, view: PageView) -> Response:
    flow = bench.flow(view.flow)
    graph = bench.flow_name(view.flow)
    rows = [
        (row, standing(bench, flow, row.latest, row.latest_run))
        for row in summarise(bench.project, graph)
    ]
    rows.sort(key=lambda each: (each[0].latest.name, each[1] in EARLIER))
    return render("panel/scores.html", rows=rows, graph=graph, recent=RECENT_RUNS)


@router.get("/scores.{form}")
def download(bench: Bench, form: Format, graph: str = "", name: str = "") -> Response:
    export = export_scores(bench.project, form, graph or None, name or None)
    stem = re.sub(r"[^\w-]+", "-", name or graph or bench.project.root.name).strip("-")[:60]
    disposition = f"attachment; filename*=UTF-8''{quote(f'{stem}-scores.{form}'.lstrip('-'))}"
    return StreamingResponse(
        export.chunks, media_type=_MEDIA_TYPES[form], headers={"Content-Disposition": disposition}
    )
