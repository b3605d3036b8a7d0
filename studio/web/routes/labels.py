"""The Labels page, and the control that labels one score wherever it is shown."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.records.labels import labelling
from studio.playground.records.labels.held import read_held_item
from studio.playground.records.labels.label import Label, Queue
from studio.playground.records.labels.policies import Policy, list_policies
from studio.playground.records.labels.queues import Population, position, queue_sizes
from studio.playground.records.labels.stored import find_labels, list_labels
from studio.playground.records.labels.targets import HeldAttempt, Target, read_target
from studio.playground.records.paging import Paging
from studio.playground.records.sources import Source
from studio.web.display.rendering import render
from studio.web.forms.page_options import whole_number
from studio.web.routes import calibration
from studio.web.view import Form, Page, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import InvalidInput

LISTED_POLICIES = 200
LISTED_LABELS = 10

router = APIRouter(prefix="/labels")


def show(bench: Workbench, view: View, page: Page) -> Response:
    every = list_policies(bench.project, bench.survey)
    asked = page.options.get("policy")
    policy = next((each for each in every if each.id == asked), None if asked else _first(every))
    return render(
        "pages/labels.html",
        page=page,
        policies=[each for n, each in enumerate(every) if n < LISTED_POLICIES or each is policy],
        unlisted_policies=max(len(every) - LISTED_POLICIES, 0),
        policy=policy,
        **(_queue(bench, page, policy) | _listed(bench, page, policy) if policy else {}),
        **(calibration.section(bench, policy.id, every) if policy else {}),
    )


@router.get("/control")
def control(bench: Bench, target: str) -> Response:
    """For a page that doesn't know the label. A held answer's store may be far away."""
    named = read_target(target)
    own = read_held_item(bench.project, named).target if isinstance(named, HeldAttempt) else named
    return _control(named, find_labels(bench.project, [own]).get(own.label_id))


@router.post("/set")
def set_label(bench: Bench, target: str, is_right: bool, compact: bool = False) -> Response:
    named = read_target(target)
    return _changed(named, labelling.set_label(bench.project, named, is_right).label, compact)


@router.post("/comment")
def set_comment(bench: Bench, label: str, form: Form) -> Response:
    labelling.set_comment(bench.project, label, str(form.get("comment", "")))
    return render("nothing.html", then={"toast": "Saved the comment."})


@router.post("/remove")
def remove_label(bench: Bench, target: str, label: str, compact: bool = False) -> Response:
    named = read_target(target)
    labelling.remove_label(bench.project, Target(label))
    return _changed(named, None, compact)


@router.post("/next")
def label_and_go_on(bench: Bench, view: PageView, target: str, form: Form) -> Response:
    """The form also holds the options of the page that shows the next in the queue."""
    if (says := form.get("says")) not in ("right", "wrong"):
        raise InvalidInput("Choose Right or Wrong.")
    comment = str(form.get("comment", ""))
    labelling.set_label(bench.project, read_target(target), says == "right", comment)
    options = view.page.options if view.page and view.page.kind == "labels" else {}
    options |= {name: str(form.get(name, "")) for name in ("policy", "source", "at")}
    return render("nothing.html", then={"go": {"page": {"kind": "labels", "options": options}}})


def _control(target: Target | HeldAttempt, label: Label | None, compact: bool = False) -> Response:
    return render("label-control.html", target=target, label=label, compact=compact)


def _changed(target: Target | HeldAttempt, label: Label | None, compact: bool) -> Response:
    """The control asks for no swap, so that a refusal is a toast and leaves it as it was."""
    reply = _control(target, label, compact)
    reply.headers["HX-Reswap"] = "outerMorph"
    return reply


def _first(policies: list[Policy]) -> Policy | None:
    return next((each for each in policies if each.sources), next(iter(policies), None))


def _queue(bench: Workbench, page: Page, policy: Policy) -> dict[str, Any]:
    is_imported = (page.options.get("source") or policy.usual_source) == "production"
    source: Source = "production" if is_imported else "playground"
    sizes = queue_sizes(bench.project, policy.id, source)
    # Scores without a threshold are neither passes nor failures.
    usual: Queue = "passes" if sizes["passes"] or not sizes["all"] else "all"
    queue = next((each for each in sizes if each == page.options.get("queue")), usual)
    population = Population(policy.id, source, queue)
    at = page.options.get("at", "")
    here = position(bench.project, population, int(at) if _is_draw(at) else None)
    labels = find_labels(bench.project, [here.item.target] if here.item else [])
    return {
        "source": source,
        "sizes": sizes,
        "queue": queue,
        "position": here,
        "label": next(iter(labels.values()), None),
    }


def _is_draw(typed: str) -> bool:
    return typed.isascii() and typed.isdigit() and len(typed) <= 10


def _listed(bench: Workbench, page: Page, policy: Policy) -> dict[str, Any]:
    is_right = False if page.options.get("only") == "wrong" else None
    total = policy.labels.of(is_right=is_right)
    paging = Paging(total, LISTED_LABELS, whole_number(page, "page") or 1)
    return {
        "only_wrong": is_right is False,
        "labelled": list_labels(bench.project, policy.id, is_right, paging.first - 1, paging.size),
        "paging": paging,
    }
