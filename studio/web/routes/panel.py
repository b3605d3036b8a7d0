"""The bottom panel: recent scores, problems and output."""

from fastapi import APIRouter
from starlette.responses import Response

from studio.web.canvas.overlay import shown_run
from studio.web.display.problems import problems_of
from studio.web.display.rendering import render
from studio.web.view import PageView
from studio.web.workbench import Bench

router = APIRouter(prefix="/_ui")


@router.get("/output")
def output(bench: Bench, view: PageView) -> Response:
    return render("panel/output.html", run=shown_run(bench, view))


@router.get("/problems")
def problems(bench: Bench) -> Response:
    return render("panel/problems.html", problems=problems_of(bench))
