"""The review inbox: its count in the activity bar, its page, and deciding."""

from collections.abc import Sequence
from typing import Literal

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.records.run_list import stalled_runs
from studio.playground.reviews.outlook import outlook, owner_name, run_of
from studio.playground.reviews.queue import (
    CLOSED,
    PENDING,
    Entry,
    decide,
    default_reviewer,
    find_review,
    read_queue,
)
from studio.playground.reviews.releasing import is_releasable
from studio.playground.reviews.sources import Source, find_sources
from studio.runtime.verification.review.records import MAX_COMMENT_CHARS, Decision
from studio.store.errors import StoreError
from studio.web.display.rendering import render
from studio.web.errors import describe
from studio.web.forms.page_options import whole_number
from studio.web.view import Form, Page, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import NotFound, Refused

LISTED_STALLED_RUNS = 3

router = APIRouter()


def show(bench: Workbench, view: View, page: Page) -> Response:
    overview = bench.inbox.overview()
    is_decided = page.options.get("show") == "decided"
    statuses = CLOSED if is_decided else PENDING
    queue = read_queue(overview.sources, statuses, whole_number(page, "page") or 1)
    digits = page.options.get("review")
    entry = None if digits else next(iter(queue.entries), None)
    run, can_continue, stalled, problem = None, False, [], None
    try:
        if digits:
            entry = find_review(_among(overview.sources, page.options.get("from")), digits)
        run = run_of(bench.project, entry) if entry else None
        can_continue = bool(run and is_releasable(bench.project, run))
        stalled = stalled_runs(bench.project, LISTED_STALLED_RUNS)
    except (Refused, StoreError) as error:
        problem = describe(error)
    return render(
        "pages/inbox.html",
        page=page,
        is_decided=is_decided,
        overview=overview,
        queue=queue,
        entry=entry,
        problem=problem,
        run=run,
        can_continue=can_continue,
        stalled=stalled,
        outlook=outlook(bench.project, entry.review, run) if entry else "",
        flows={flow.name for flow in bench.survey.current().flows},
        owner_name=owner_name,
        reviewer=default_reviewer(),
        longest_comment=MAX_COMMENT_CHARS,
    )


@router.get("/inbox-entry")
def entry_in_bar(bench: Bench, view: PageView) -> Response:
    overview = bench.inbox.overview()
    return render(
        "shell/inbox-entry.html",
        pending=overview.pending,
        problems=overview.problems,
        is_open=bool(view.page and view.page.kind == "inbox"),
    )


@router.post("/reviews/{source}/{review_id}/{verb}")
def settle(
    bench: Bench,
    view: PageView,
    source: str,
    review_id: str,
    verb: Literal["approve", "reject"],
    form: Form,
) -> Response:
    text = form.get("text") if verb == "approve" else None
    decision = Decision(
        approved=verb == "approve",
        text=text if isinstance(text, str) else None,
        comment=str(form.get("comment", "")),
        reviewer=default_reviewer(),
    )
    entry = decide(find_review(_among(find_sources(bench.project), source), review_id), decision)
    try:
        if entry.run_id and run_of(bench.project, entry):
            bench.runner.releases.release(entry.run_id)
        standing = outlook(bench.project, entry.review, run_of(bench.project, entry))
    except (Refused, StoreError) as error:
        # It stays on this review, where the button is that continues its run.
        bench.inbox.overview(afresh=True)
        said = f"{entry.review.status.capitalize()}, but its run can't go on yet."
        return render("nothing.html", then={"warning": f"{said} {describe(error).message}"})
    then = {
        "toast": f"{entry.review.status.capitalize()}. {standing}",
        "go": {"page": {"kind": "inbox", "options": _after(bench, view, entry)}},
    }
    return render("nothing.html", then=then)


def _among(sources: Sequence[Source], key: str | None) -> list[Source]:
    if found := [source for source in sources if not key or source.key == key]:
        return found
    raise NotFound("STUDIO_DATABASE_URL no longer names the database that this review is in.")


def _after(bench: Workbench, view: View, decided: Entry) -> dict[str, str]:
    """The options that show the next review that waits, or at the queue's end its first."""
    sources = bench.inbox.overview(afresh=True).sources
    number = (view.page and whole_number(view.page, "page")) or 1
    queue = read_queue(sources, PENDING, number)
    later = (entry for entry in queue.entries if _turn(entry) > _turn(decided))
    following = next(later, None) or next(iter(queue.entries), None)
    if following is None:
        return {}
    paged = {"page": str(queue.paging.number)} if queue.paging.number > 1 else {}
    return paged | {"review": following.review.id, "from": following.source.key}


def _turn(entry: Entry) -> tuple[bool, float, str]:
    return entry.source.key != "project", entry.review.held_at, entry.review.id
