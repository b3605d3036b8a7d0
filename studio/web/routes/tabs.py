"""The tabs that the server renders, by their kind."""

from collections.abc import Callable

from fastapi import APIRouter
from starlette.responses import Response

from studio.web.display.rendering import render
from studio.web.routes import (
    calibration,
    comparison,
    dataset_comparison,
    dataset_run,
    evaluator,
    experiments,
    judge,
    labels,
    review,
    run_list,
    scores,
    verification,
)
from studio.web.view import Page, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import NotFound

_KINDS: dict[str, Callable[[Workbench, View, Page], Response]] = {
    "cases": experiments.show_cases,
    "compare": comparison.show,
    "dataset-compare": dataset_comparison.show,
    "dataset-run": dataset_run.show,
    "evaluator": evaluator.show,
    "experiments": experiments.show,
    "inbox": review.show,
    "judge": judge.show,
    "labels": labels.show,
    "runs": run_list.show,
    "verification": verification.show,
}

router = APIRouter(prefix="/_ui")
router.include_router(calibration.router)
router.include_router(dataset_comparison.router)
router.include_router(dataset_run.router)
router.include_router(experiments.router)
router.include_router(judge.router)
router.include_router(labels.router)
router.include_router(review.router)
router.include_router(run_list.router)
router.include_router(scores.router)
router.include_router(verification.router)


@router.get("/page")
def page(bench: Bench, view: PageView) -> Response:
    if view.page is None:
        return render("nothing.html")
    if view.page.kind not in _KINDS:
        raise NotFound(f"Studio has no page of the kind {view.page.kind!r}.")
    return _KINDS[view.page.kind](bench, view, view.page)
