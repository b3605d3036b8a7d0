"""The page that compares two dataset runs, and its report."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from studio.experiments.browsing.flips import KINDS, Pairing
from studio.experiments.browsing.listing import ListedRun, on_record
from studio.experiments.browsing.outcomes import Outcomes
from studio.experiments.comparing import words
from studio.experiments.comparing.markdown import markdown
from studio.playground.records.paging import Paging
from studio.web.display.downloads import text_file
from studio.web.display.rendering import render
from studio.web.errors import describe
from studio.web.forms.dataset_form import options_for
from studio.web.forms.page_options import whole_number
from studio.web.view import Page, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import Refused

PAGE_OF_CASES = 25
_REACHES = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0)

router = APIRouter()


def show(bench: Workbench, view: View, page: Page) -> Response:
    runs, exports = bench.shelf.runs(), bench.shelf.exports()
    a, b = page.options.get("a", ""), page.options.get("b", "")
    if not (a or b):
        a, b = _latest_pair(bench, runs, list(exports))
    sides: dict[str, Outcomes] = {}
    problems = []
    for reference in filter(None, dict.fromkeys((a, b))):
        try:
            sides[reference] = bench.shelf.outcomes(bench.shelf.find(reference))
        except Refused as refusal:
            problems.append(describe(refusal))
    pairing = bench.shelf.pairing(sides[a], sides[b]) if {a, b} <= sides.keys() else None
    return render(
        "pages/dataset-compare.html",
        # The pair that was chosen for the user stays the same once they filter.
        page=page.model_copy(update={"options": page.options | {"a": a, "b": b}}),
        words=words,
        a=a,
        b=b,
        runs=runs,
        names=Counter(run.name for run in runs),
        exports=exports,
        choices={*(run.id for run in runs), *exports},
        baseline=sides.get(a),
        candidate=sides.get(b),
        problems=dict.fromkeys(problems),
        pairing=pairing,
        **(_changes(bench, view, page, pairing) if pairing else {}),
    )


@router.get("/experiments/report.md")
def report(bench: Bench, a: str, b: str) -> Response:
    baseline, candidate = (bench.shelf.outcomes(bench.shelf.find(each)) for each in (a, b))
    text = markdown(candidate.run, None, bench.shelf.pairing(baseline, candidate).comparison)
    return text_file(text, f"{candidate.run.name}-against-{baseline.run.name}", "md")


def _latest_pair(
    bench: Workbench, runs: Sequence[ListedRun], exports: Sequence[str]
) -> tuple[str, str]:
    latest = next((run for run in runs if run.status == "completed"), None)
    earlier = latest and bench.shelf.baseline_for(latest, runs)
    return earlier.id if earlier else next(iter(exports), ""), latest.id if latest else ""


def _changes(bench: Workbench, view: View, page: Page, pairing: Pairing) -> dict[str, Any]:
    check, text = page.options.get("check", ""), page.options.get("search", "")
    only = page.options["only"] if page.options.get("only") in KINDS else ""
    flips, changes = pairing.flips(check, text), pairing.comparison.changes
    paging = Paging(len(flips[only]), PAGE_OF_CASES, whole_number(page, "page") or 1)
    cases = pairing.side_by_side(paging.of(flips[only]))
    shown = (side.repeat.run_id for it in cases for side in (it.baseline, it.candidate))
    drawn = (x for it in changes if it.interval for x in (it.delta or 0, *it.interval))
    farthest = max(map(abs, drawn), default=0)
    baseline = pairing.baseline.run
    return {
        "like_baseline": options_for(baseline.selection, baseline.population.repetitions),
        "check": check,
        "text": text,
        "only": only,
        "reach": next(each for each in _REACHES if each >= farthest),
        "has_flips": any(change.flips for change in changes),
        "counts": {kind: len(found) for kind, found in flips.items()},
        "cases": cases,
        "paging": paging,
        "recorded": on_record(bench.project, shown),
        "files": bench.shelf.case_files(bench.flow(view.flow), (case.key for case in cases)),
        "flows": {flow.name for flow in bench.survey.current().flows},
    }
