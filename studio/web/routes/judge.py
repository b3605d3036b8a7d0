"""The page of a flow's judges, and testing them."""

from dataclasses import dataclass

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.judges import ActiveJudgeTest, Judge, finding, judges_of, subject_of
from studio.playground.launch import prepare_setup
from studio.web.display.rendering import render
from studio.web.view import Page, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import Refused
from studio.workspace.flow import Flow

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Judges:
    all: tuple[Judge, ...]
    test: ActiveJudgeTest | None = None
    """The last one, unless what it tested has changed since."""


def judges_in_view(bench: Workbench, flow: Flow) -> Judges:
    try:
        setup = prepare_setup(bench.project, bench.survey.current().settings, flow)
        judges = judges_of(bench.project, flow, setup)
    except Refused as refusal:
        return Judges((Judge(origin=".env", problem=str(refusal)),))
    test, subject = bench.runner.judge_test, subject_of(judges, setup.environment)
    return Judges(judges, test if test and test.subject == subject else None)


def show(bench: Workbench, view: View, page: Page) -> Response:
    flow = bench.flow(view.flow)
    judges = judges_in_view(bench, flow) if flow else None
    return render("pages/judge.html", flow=flow, judges=judges, finding=finding)


@router.post("/judge/test")
def start_test(bench: Bench, view: PageView) -> Response:
    bench.runner.test_judges(bench.flow_name(view.flow))
    return render("nothing.html", then={"go": {"page": {"kind": "judge"}}})
