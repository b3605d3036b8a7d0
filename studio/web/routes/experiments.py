"""The Experiments page and side bar: starting, listing, stopping and deleting dataset runs."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from graph_ir import Diagnostic
from studio.experiments.cases.case import Selection
from studio.experiments.comparing import words
from studio.experiments.runs.records import delete_run
from studio.experiments.runs.running import DEFAULT_CONCURRENCY, checked_name
from studio.playground.records.paging import Paging
from studio.store.errors import StoreError
from studio.web.display.rendering import render
from studio.web.errors import describe
from studio.web.forms.dataset_form import DatasetForm, options_for
from studio.web.forms.page_options import whole_number
from studio.web.view import Form, Page, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import InvalidInput, Refused

LISTED_CHOICES = 30
LISTED_ISSUES = 10
PAGE_OF_CASES = 100
PAGE_OF_RUNS = 20
SIDE_BAR_CASES = 50
SIDE_BAR_RUNS = 8

router = APIRouter()


def show(bench: Workbench, view: View, page: Page) -> Response:
    every = bench.shelf.runs()
    paging = Paging(len(every), PAGE_OF_RUNS, whole_number(page, "page") or 1)
    runs = paging.of(every)
    ended = [run for run in runs if run.status != "running" and run.done]
    rates = bench.shelf.rates(ended)
    if len(rates) < len(ended):
        bench.datasets.tell_soon()  # So the page asks again, and gets some more.
    return render(
        "pages/experiments.html",
        page=page,
        words=words,
        runs=runs,
        paging=paging,
        rates=rates,
        sizes={run.id: bench.shelf.size(run) for run in runs},
        baselines={run.id: bench.shelf.baseline_for(run, every) for run in runs},
        **_new_run(bench, view, DatasetForm(page.options)),
    )


def show_cases(bench: Workbench, view: View, page: Page) -> Response:
    index = bench.shelf.cases(bench.flow(view.flow))
    locale, tag, text = (page.options.get(name, "") for name in ("locale", "tag", "search"))
    found = index.find(locale=locale, tag=tag, text=text)
    invalid = [case for case in found if case.issues]
    only = "invalid" if page.options.get("only") == "invalid" else ""
    listed = invalid if only else found
    paging = Paging(len(listed), PAGE_OF_CASES, whole_number(page, "page") or 1)
    return render(
        "pages/cases.html",
        page=page,
        index=index,
        locale=locale,
        tag=tag,
        text=text,
        only=only,
        total=len(found),
        invalid=len(invalid),
        cases=paging.of(listed),
        paging=paging,
        run_options=options_for(
            Selection(locales=(locale,) * bool(locale), tags=(tag,) * bool(tag))
        ),
    )


@router.get("/dataset-runs")
def dataset_runs(bench: Bench, view: PageView) -> Response:
    runs, problem = [], None
    try:
        runs = bench.shelf.runs()
    except StoreError as error:
        problem = describe(error)
    shown = view.page.options.get("id") if view.page and view.page.kind == "dataset-run" else None
    return render(
        "sidebar/dataset-runs.html",
        runs=runs[:SIDE_BAR_RUNS],
        total=len(runs),
        sizes={run.id: bench.shelf.size(run) for run in runs[:SIDE_BAR_RUNS]},
        chosen=shown,
        problem=problem,
    )


@router.get("/case-files")
def case_files(bench: Bench, view: PageView) -> Response:
    index = bench.shelf.cases(bench.flow(view.flow))
    return render("sidebar/cases.html", view=view, index=index, listed=SIDE_BAR_CASES)


@router.post("/experiments/start")
def start(bench: Bench, view: PageView, form: Form) -> Response:
    filled = DatasetForm({name: str(value) for name, value in form.items()})
    run_id = bench.datasets.start(bench.flow_name(view.flow), filled)
    page = {"kind": "dataset-run", "options": {"id": run_id}}
    return render("nothing.html", then={"go": {"page": page}})


@router.post("/experiments/{run_id}/cancel")
def cancel(bench: Bench, run_id: str) -> Response:
    bench.datasets.cancel(run_id)
    return render("nothing.html")


@router.post("/experiments/{run_id}/resume")
def resume(bench: Bench, run_id: str) -> Response:
    bench.datasets.resume(run_id)
    return render("nothing.html")


@router.post("/experiments/{run_id}/delete")
def delete(bench: Bench, view: PageView, run_id: str) -> Response:
    run = delete_run(bench.project, run_id)
    bench.records_changed()
    go: dict[str, object] = {"page": {"kind": "experiments"}}
    if view.run in {each.run_id for each in run.repeats}:
        go["run"] = None
    return render("nothing.html", then={"toast": f"Deleted {run.name}.", "go": go})


def _new_run(bench: Workbench, view: View, form: DatasetForm) -> dict[str, Any]:
    flow = bench.flow(view.flow)
    checked, index = bench.shelf.preflight(flow, form.selection), bench.shelf.cases(flow)
    repetitions: int | None = None
    stop: Diagnostic | None = None
    try:
        repetitions = form.repetitions
        _ = form.concurrency, form.name and checked_name(form.name)
        if flow is None:
            raise InvalidInput("The project has no flow that can be read. See the Problems panel.")
    except Refused as refusal:
        stop = describe(refusal)
    return {
        "flow": flow,
        "form": form,
        "index": index,
        "by_model": sum(case.file in index.model_labelled for case in checked.cases),
        "min_valid_share": bench.survey.current().settings.min_valid_share,
        "checked": checked,
        "repetitions": repetitions,
        "stop": describe(checked.stop) if checked.stop else stop or (flow and flow.stale),
        "active": bench.datasets.active,
        "default_concurrency": DEFAULT_CONCURRENCY,
        "listed_choices": LISTED_CHOICES,
        "listed_issues": LISTED_ISSUES,
    }
