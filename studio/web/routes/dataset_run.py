"""A dataset run's page, and its export."""

from collections import Counter

from fastapi import APIRouter
from starlette.responses import Response

from studio.experiments.browsing.listing import ListedRun, on_record
from studio.experiments.browsing.outcomes import RESULTS, CaseFilter
from studio.experiments.comparing import words
from studio.experiments.exchange import exported
from studio.experiments.runs.records import read_dataset_run
from studio.experiments.summary import MIN_SCORED_SHARE
from studio.playground.records.paging import Paging
from studio.web.display.downloads import text_file
from studio.web.display.rendering import render
from studio.web.errors import describe
from studio.web.forms.dataset_form import options_for
from studio.web.forms.page_options import whole_number
from studio.web.view import Page, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import Refused

MARKED_REPEATS = 5
PAGE_OF_CASES = 50

router = APIRouter()


def show(bench: Workbench, view: View, page: Page) -> Response:
    options = page.options
    try:
        found = bench.shelf.find(options.get("id", ""))
        outcomes = bench.shelf.outcomes(found)
    except Refused as refusal:
        return render("pages/dataset-missing.html", problem=describe(refusal))
    run, listed = outcomes.run, found if isinstance(found, ListedRun) else None
    if listed and len(run.repeats) < listed.done:
        bench.datasets.tell_soon()  # The next result, which would do that, may be long in coming.
    wanted = CaseFilter(
        check=options.get("check", ""), node=options.get("node", ""), text=options.get("search", "")
    )
    every = outcomes.cases(wanted)
    only = options.get("only") if options.get("only") in RESULTS else ""
    chosen = [case for case in every if case.has(only)] if only else every
    paging = Paging(len(chosen), PAGE_OF_CASES, whole_number(page, "page") or 1)
    cases = paging.of(chosen)
    linked = (it for case in cases for it in (case.telling, *case.repeats[:MARKED_REPEATS]))
    active = bench.datasets.active
    return render(
        "pages/dataset-run.html",
        page=page,
        words=words,
        reference=options["id"],
        run=run,
        listed=listed,
        baseline=listed and bench.shelf.baseline_for(listed, bench.shelf.runs()),
        notes=active.progress.notes if active and active.id == options["id"] else (),
        again=options_for(run.selection, run.population.repetitions),
        outcomes=outcomes,
        least_share=MIN_SCORED_SHARE,
        wanted=wanted,
        only=only,
        total=len(every),
        counts=Counter(result for case in every for result in RESULTS if case.has(result)),
        cases=cases,
        paging=paging,
        marked_repeats=MARKED_REPEATS,
        recorded=on_record(bench.project, (each.run_id for each in linked)),
        files=bench.shelf.case_files(bench.flow(view.flow), (case.key for case in cases)),
        flows={flow.name for flow in bench.survey.current().flows},
    )


@router.get("/experiments/{run_id}/export")
def export(bench: Bench, run_id: str) -> Response:
    run = read_dataset_run(bench.project, run_id)
    return text_file(exported(run), run.name, "json")
