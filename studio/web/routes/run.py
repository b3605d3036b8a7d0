"""One run and its visits: looking at them, and going on from them."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from studio.experiments.browsing.origins import origin_of
from studio.playground import starts
from studio.playground.launch import Launch
from studio.playground.protocol import VisitKey
from studio.playground.records.runs import Run, read_run
from studio.playground.records.verification.turns import attempts_of_run
from studio.playground.records.visits import read_visit
from studio.playground.reviews.held_runs import reviews_of_run
from studio.playground.reviews.releasing import cancel_run, is_releasable
from studio.playground.reviews.sources import Unusable
from studio.web.canvas.attempts import attempt_scores
from studio.web.canvas.overlay import changed_since, earlier_policy, shown_run
from studio.web.display.rendering import render
from studio.web.display.timeline import timeline
from studio.web.view import Form, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.watching import Changes

_ANSWER = "answer:"

router = APIRouter(prefix="/_ui")


@router.get("/run")
def run(bench: Bench, view: PageView) -> Response:
    run = shown_run(bench, view)
    flow = bench.survey.current().find(run.graph) if run else None
    return render(
        "playground/run.html",
        run=run,
        is_server=bool(flow and flow.graph.is_server),
        is_gone=bool(view.run and (run is None or run.id != view.run)),
        timeline=timeline(run, view.visit) if run else None,
        chosen=view.visit,
        thread=view.thread,
        changed=changed_since(bench, run) if run else (),
        attempts=attempts_of_run(bench.project, run.id) if run and run.is_workflow else (),
        can_retry=bool(run and starts.can_retry(bench.project, run)),
        has_states=bool(run and starts.has_states(bench.project, run.id)),
        **(_reviews(bench, run) if run else {}),
        **(_origin(bench, run, run.dataset_run) if run and run.dataset_run else {}),
    )


def _origin(bench: Workbench, run: Run, dataset_run: str) -> dict[str, Any]:
    origin = origin_of(bench.project, dataset_run, run.id)
    keys = [origin.repeat.case] if origin else []
    return {"origin": origin, "case_files": bench.shelf.case_files(bench.flow(run.graph), keys)}


def _reviews(bench: Workbench, run: Run) -> dict[str, Any]:
    try:
        reviews = {review.id: review for review in reviews_of_run(bench.project, run.id)}
        can_continue = is_releasable(bench.project, run)
    except Unusable as error:
        return {"reviews": {}, "reviews_problem": error.message, "can_continue": False}
    return {"reviews": reviews, "reviews_problem": "", "can_continue": can_continue}


@router.get("/visit")
def visit(bench: Bench, view: PageView) -> Response:
    return show_visit(bench, view, "inspector/visit.html")


def show_visit(bench: Workbench, view: View, template: str) -> Response:
    run = shown_run(bench, view)
    run = run if run and view.run in (None, run.id) else None
    visit = run.find(view.visit) if run else None
    flow = bench.survey.current().find(run.graph) if run else None
    detail = read_visit(bench.project, run.id, visit.key) if run and visit else None
    return render(
        template,
        run=run,
        wanted=view.visit,
        visit=visit,
        detail=detail,
        attempt_scores=attempt_scores(detail.harness, visit.scores) if visit and detail else {},
        node=flow.graph.node(visit.node) if flow and visit else None,
        catalog=bench.catalog(flow),
        is_earlier=earlier_policy(bench, bench.catalog(flow)),
        has_states=bool(run and starts.has_states(bench.project, run.id)),
    )


@router.post("/runs/{run_id}/cancel")
def cancel(bench: Bench, run_id: str) -> Response:
    cancel_run(bench.project, read_run(bench.project, run_id))
    bench.changed(Changes(frozenset(), records=True))
    return Response(status_code=204)


@router.post("/runs/{run_id}/release")
def release(bench: Bench, run_id: str) -> Response:
    bench.runner.release(read_run(bench.project, run_id))
    return render("nothing.html")


@router.post("/runs/{run_id}/resume")
def resume(bench: Bench, run_id: str, form: Form) -> Response:
    run = read_run(bench.project, run_id)
    typed = {
        k.removeprefix(_ANSWER): str(text) for k, text in form.items() if k.startswith(_ANSWER)
    }
    launch = bench.runner.prepare(run.graph, run.input)
    bench.runner.start(starts.resume(bench.project, launch, run, typed))
    return render("nothing.html")


@router.post("/runs/{run_id}/retry")
def retry(bench: Bench, run_id: str) -> Response:
    run = read_run(bench.project, run_id)
    bench.runner.start(starts.retry(bench.project, bench.runner.prepare(run.graph, run.input), run))
    return render("nothing.html")


@router.post("/runs/{run_id}/repeat")
def repeat(bench: Bench, view: PageView, run_id: str) -> Response:
    run = read_run(bench.project, run_id)
    launch = starts.repeat(bench.project, bench.runner.prepare(run.graph, run.input), run)
    return _start(bench, view, launch, None)


@router.post("/runs/{run_id}/rerun")
def rerun(bench: Bench, view: PageView, run_id: str, node: str, visit: int, form: Form) -> Response:
    run, state = read_run(bench.project, run_id), form.get("state")
    launch = bench.runner.prepare(run.graph, run.input)
    launch = starts.rerun(
        bench.project, launch, run, (node, visit), state if isinstance(state, str) else None
    )
    return _start(bench, view, launch, view.visit and (node, visit))


def _start(bench: Workbench, view: View, launch: Launch, visit: VisitKey | None) -> Response:
    then: dict[str, object] = {}
    destination = {"run": bench.runner.start(launch), "visit": visit}
    turn = launch.request.turn
    if turn and view.thread and turn.thread != view.thread:
        destination["thread"] = turn.thread
        then["toast"] = "It goes on in a thread of its own. The other keeps its later turns."
    return render("nothing.html", then=then | {"go": destination})
