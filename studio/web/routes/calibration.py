"""A policy's calibration, as a section of a page, and scoring its labelled answers again."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from studio.experiments.calibration import words
from studio.experiments.calibration.report import Calibration, calibrate, labelled_relatives
from studio.experiments.comparing.words import percent, rate_span
from studio.playground.records.labels.policies import Policy, list_policies, named_policy
from studio.playground.trials.rescoring import ActiveRescoring
from studio.web.display.rendering import render
from studio.web.workbench import Bench, Workbench

LISTED_RELATIVES = 3
LISTED_CHANGES = 20
WORDS = {"words": words, "percent": percent, "rate_span": rate_span}

router = APIRouter(prefix="/calibration")


@dataclass(frozen=True, slots=True)
class Section:
    own: Calibration
    earlier: tuple[Calibration, ...]
    """Of the policies that it replaced, whose answers can be scored under it."""
    active: ActiveRescoring | None
    listed: int = LISTED_CHANGES


def section(bench: Workbench, policy_id: str, every: list[Policy] | None = None) -> dict[str, Any]:
    every = every or list_policies(bench.project, bench.survey)
    if (policy := next((each for each in every if each.id == policy_id), None)) is None:
        return {"calibration": None}
    shown = (policy, *labelled_relatives(policy, every)[:LISTED_RELATIVES])
    own, *earlier = (calibrate(bench.project, bench.survey, each, every) for each in shown)
    return {"calibration": Section(own, tuple(earlier), bench.runner.rescoring), **WORDS}


@router.post("/rescore")
def rescore(bench: Bench, policy: str) -> Response:
    bench.runner.rescore(named_policy(list_policies(bench.project, bench.survey), policy))
    return render("nothing.html")


@router.post("/cancel")
def cancel(bench: Bench) -> Response:
    if bench.runner.rescoring:
        bench.runner.rescoring.cancel()
    return Response(status_code=204)
