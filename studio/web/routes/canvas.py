"""The canvas."""

from fastapi import APIRouter
from starlette.responses import Response

from studio.store.errors import StoreError
from studio.web.board import draw
from studio.web.overlay import gather
from studio.web.rendering import render
from studio.web.view import PageView
from studio.web.workbench import Bench
from studio.workspace.undoing import NO_STEPS, find_steps

router = APIRouter()


@router.get("/_ui/canvas")
def canvas(bench: Bench, view: PageView) -> Response:
    flow = bench.flow(view.flow)
    if flow is None:
        return render("canvas/empty.html", problems=bench.survey.current().diagnostics[:3])
    overlay = gather(bench, view, flow)
    try:
        steps = NO_STEPS if flow.stale else find_steps(bench.project, flow)
    except StoreError:
        steps = NO_STEPS
    chosen = overlay.run if view.run else None
    board = draw(flow.graph, overlay)
    return render("canvas/flow.html", flow=flow, board=board, chosen_run=chosen, steps=steps)
