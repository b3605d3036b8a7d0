"""Try on recent runs: starting a trial of the policy's draft, and what it found."""

from collections import Counter

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.trials.flips import findings
from studio.playground.trials.trial_plan import MAX_SAMPLES, RUN_COUNTS
from studio.web.display.rendering import render
from studio.web.errors import describe, status_of
from studio.web.view import Form, PageView
from studio.web.workbench import Bench
from studio.workspace.errors import Refused

SHOWN_DIFFERENCES = 50

router = APIRouter(prefix="/_ui")


@router.get("/trial")
def trial(bench: Bench, view: PageView) -> Response:
    trial = bench.runner.trial
    # The end is read first, so that a trial shown as ended is shown whole.
    ended, tried = (trial.ended, trial.tried) if trial else (None, [])
    return render(
        "panel/trial.html",
        policy=bench.catalog(bench.flow(view.flow)).file,
        trial=trial,
        ended=ended,
        done=len(tried),
        findings=findings(trial.plan.recorded, tried) if trial else [],
        problems=Counter(each.problem for each in tried if each.problem),
        run_counts=RUN_COUNTS,
        max_samples=MAX_SAMPLES,
        shown=SHOWN_DIFFERENCES,
    )


@router.post("/trial")
def start(bench: Bench, view: PageView, form: Form) -> Response:
    runs = next((count for count in RUN_COUNTS if str(count) == form.get("runs")), RUN_COUNTS[1])
    # A form sends its line ends as CRLF.
    path, draft = str(form.get("path", "")), str(form.get("draft", "")).replace("\r\n", "\n")
    try:
        bench.runner.try_draft(bench.flow_name(view.flow), path, draft, runs, str(form.get("node")))
    except Refused as refusal:
        return render(
            "error.html", status=status_of(refusal), problem=describe(refusal), draft=path
        )
    return render("nothing.html")


@router.post("/trial/cancel")
def cancel(bench: Bench) -> Response:
    if bench.runner.trial:
        bench.runner.trial.cancel()
    return Response(status_code=204)
