"""The bottom panel: the Playground, recent scores, problems and output."""

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.claims import request_cancel
from studio.playground.runs import read_run
from studio.web.overlay import changed_since, shown_run
from studio.web.rendering import render
from studio.web.view import Form, PageView
from studio.web.workbench import Bench

SHOWN_VISITS = 200

router = APIRouter(prefix="/_ui")


@router.get("/samples")
def samples(bench: Bench, view: PageView) -> Response:
    samples = bench.survey.current().settings.samples
    return render("panel/samples.html", samples=samples, flow=bench.flow(view.flow))


@router.post("/runs")
def start_run(bench: Bench, view: PageView, form: Form) -> Response:
    flow = bench.flow(view.flow)
    bench.start_run(flow.name if flow else None, str(form.get("input", "")))
    return render("nothing.html", then={"go": {"run": None}})


@router.post("/runs/{run_id}/cancel")
def cancel_run(bench: Bench, run_id: str) -> Response:
    request_cancel(bench.project, read_run(bench.project, run_id).id)
    return Response(status_code=204)


@router.get("/run")
def run(bench: Bench, view: PageView) -> Response:
    run = shown_run(bench, view)
    return render(
        "panel/run.html",
        run=run,
        visits=run.visits[-SHOWN_VISITS:] if run else (),
        changed=changed_since(bench, run) if run else (),
    )


@router.get("/output")
def output(bench: Bench, view: PageView) -> Response:
    return render("panel/output.html", run=shown_run(bench, view))


@router.get("/problems")
def problems(bench: Bench) -> Response:
    return render("panel/problems.html", problems=bench.survey.current().diagnostics)
