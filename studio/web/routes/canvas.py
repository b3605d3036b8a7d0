"""The canvas. A page that names the drawing that it shows is sent only what has changed."""

from typing import Annotated

from fastapi import APIRouter, Header
from starlette.responses import Response

from studio.store.errors import StoreError
from studio.web.canvas.board import draw, score_names, search_index
from studio.web.canvas.memory import Memory
from studio.web.canvas.overlay import gather, node_records
from studio.web.display.rendering import render
from studio.web.view import PageView
from studio.web.workbench import Bench
from studio.workspace.writing.undoing import NO_STEPS, find_steps

router = APIRouter()


@router.get("/_ui/canvas")
def canvas(
    bench: Bench,
    view: PageView,
    memory: Memory,
    studio_drawing: Annotated[str | None, Header()] = None,
) -> Response:
    flow = bench.flow(view.flow)
    if flow is None:
        return render("canvas/empty.html", problems=bench.survey.current().diagnostics[:3])
    overlay = gather(bench, view, flow, memory)
    try:
        steps = NO_STEPS if flow.stale else find_steps(bench.project, flow)
    except StoreError:
        steps = NO_STEPS
    board = draw(flow.graph, overlay, workflow=flow.workflow)
    name, changed = memory.redraw(studio_drawing, flow, board)
    selected = view.focus.path if view.focus and view.focus.kind == "node" else None
    reply = render(
        "canvas/flow.html",
        flow=flow,
        server=bench.survey.current().server_of(flow),
        board=board,
        drawing_name=name,
        changed=changed,
        index=None if changed else list(search_index(flow.graph, score_names(flow.catalog))),
        overlay=overlay,
        steps=steps,
        records=node_records(bench, view, flow, selected) if selected else None,
    )
    if changed:
        reply.headers["HX-Reswap"] = "none"
    return reply
