"""The Verification page: a policy's rollout and its turns, or one turn's attempts."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from studio.experiments.calibration.rollout import GUIDE_LABELS_A_ROUTE, labelled_rollout
from studio.playground.records.labels.policies import count_labels
from studio.playground.records.labels.stored import find_labels
from studio.playground.records.sources import Source
from studio.playground.records.verification import ratings
from studio.playground.records.verification.exporting import export_events
from studio.playground.records.verification.rollout import rollouts
from studio.playground.records.verification.rows import Outcome, in_words
from studio.playground.records.verification.turns import (
    VerifiedTurn,
    find_turns,
    read_turn,
    shown_candidates,
)
from studio.playground.reviews.held_runs import reviews_of_run
from studio.playground.reviews.sources import Unusable
from studio.runtime.verification.review.records import Review
from studio.web.display.downloads import attachment
from studio.web.display.rendering import render
from studio.web.forms.page_options import whole_number
from studio.web.routes.calibration import WORDS
from studio.web.view import Form, Page, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import NotFound
from studio.workspace.watching import Changes

FILTERS: dict[str, tuple[Outcome, ...]] = {
    "passed": ("passed",),
    "revised": ("revise", "revised"),
    "stopped": ("stopped", "sent_back"),
    "errored": ("errored",),
}
LISTED_POLICIES = 200
LISTED_ROUTES = 30

router = APIRouter()


def show(bench: Workbench, view: View, page: Page) -> Response:
    source: Source = "production" if page.options.get("source") == "production" else "playground"
    if turn_id := page.options.get("turn"):
        turn = read_turn(bench.project, source, turn_id)
        return render(
            "pages/verification-turn.html",
            page=page,
            turn=turn,
            review=_review_of(bench, turn) if turn else None,
            candidates=shown_candidates(turn) if turn else (),
            labels=find_labels(bench.project, [a.target for a in turn.attempts] if turn else []),
            flows={flow.name for flow in bench.survey.current().flows},
            **(_rating(bench, source, turn) if turn and turn.revision else {}),
        )
    flow = bench.flow(view.flow)
    if not (flow and flow.workflow):
        flow = next((each for each in bench.survey.current().flows if each.workflow), flow)
    policy = flow.workflow.policy if flow and flow.workflow else None
    current = policy.policy_id if policy else None
    every = rollouts(bench.project, source)
    by_id = {each.policy_id: each for each in every}
    wanted = (page.options.get("policy"), current, *by_id)
    rollout = next((by_id[id] for id in wanted if id in by_id), None)
    only = page.options.get("only", "") if page.options.get("only") in FILTERS else ""
    turns: list[VerifiedTurn] = []
    paging = None
    if rollout:
        outcomes, number = FILTERS.get(only, ()), whole_number(page, "page") or 1
        turns, paging = find_turns(bench.project, source, rollout.policy_id, outcomes, number)
    return render(
        "pages/verification.html",
        page=page,
        source=source,
        flow=flow,
        current=current,
        policies=[each for n, each in enumerate(every) if n < LISTED_POLICIES or each is rollout],
        rollout=rollout,
        label_count=count_labels(bench.project, rollout.policy_id).of() if rollout else 0,
        filters=FILTERS,
        only=only,
        turns=turns,
        paging=paging,
        in_words=in_words,
        **(_labelled(bench, source, rollout.policy_id) if rollout else {}),
    )


def _labelled(bench: Workbench, source: Source, policy_id: str) -> dict[str, Any]:
    return {
        "labelled": labelled_rollout(bench.project, source, policy_id),
        "guide_labels": GUIDE_LABELS_A_ROUTE,
        "listed_routes": LISTED_ROUTES,
        "unrated": _next_unrated(bench, source, policy_id),
        **WORDS,
    }


def _rating(bench: Workbench, source: Source, turn: VerifiedTurn) -> dict[str, Any]:
    return {
        "source": source,
        "rating": ratings.read_rating(bench.project, source, turn.id),
        "unrated": _next_unrated(bench, source, turn.last.event.policy_id),
    }


def _next_unrated(bench: Workbench, source: Source, policy_id: str) -> str | None:
    return next((each.turn_id for each in ratings.unrated(bench.project, source, policy_id)), None)


def _review_of(bench: Workbench, turn: VerifiedTurn) -> Review | None:
    """The one that its evaluator asked for, in a Playground run."""
    if turn.last.run:
        with suppress(Unusable):
            reviews = reviews_of_run(bench.project, turn.last.run.id)
            return next((each for each in reviews if each.held.source == "verification"), None)
    return None


@router.get("/verification.jsonl")
def download(bench: Bench, policy: str = "", source: Source = "playground") -> Response:
    export = export_events(bench.project, source, policy or None)
    return attachment(export.chunks, policy or bench.project.root.name, source, "events", "jsonl")


@router.post("/ratings/set")
def set_rating(bench: Bench, source: Source, turn: str, says: ratings.Says) -> Response:
    ratings.set_rating(bench.project, source, turn, says)
    bench.changed(Changes(frozenset(), records=True))
    return render("nothing.html")


@router.post("/ratings/comment")
def comment_on_rating(bench: Bench, source: Source, turn: str, form: Form) -> Response:
    if (rating := ratings.read_rating(bench.project, source, turn)) is None:
        raise NotFound("That rating was removed, so the comment wasn't saved.")
    ratings.set_rating(bench.project, source, turn, rating.says, str(form.get("comment", "")))
    return render("nothing.html", then={"toast": "Saved the comment."})


@router.post("/ratings/remove")
def remove_rating(bench: Bench, source: Source, turn: str) -> Response:
    ratings.remove_rating(bench.project, source, turn)
    bench.changed(Changes(frozenset(), records=True))
    return render("nothing.html")
