"""Whose a review is, and what has come or will come of its decision, in a reviewer's words."""

from studio.playground.records.runs import Run, read_run
from studio.playground.reviews.queue import Entry
from studio.playground.reviews.releasing import is_releasable
from studio.runtime.verification.review.records import Review
from studio.workspace.errors import NotFound
from studio.workspace.project import Project


def run_of(project: Project, entry: Entry) -> Run | None:
    if entry.run_id is None or not project.has_records:
        return None
    try:
        return read_run(project, entry.run_id)
    except NotFound:
        return None


def owner_name(review: Review) -> str:
    owner = review.owner
    if owner.run_id:
        return "Playground"
    return owner.agent or ("Served app" if owner.task_id else "Run alone")


def outlook(project: Project, review: Review, run: Run | None) -> str:
    if review.status == "withdrawn":
        return f"Its {'run' if review.owner.run_id else 'task'} ended before anyone decided."
    if review.owner.run_id:
        return _of_run(project, review, run)
    if review.owner.task_id:
        return _of_task(review)
    if review.taken_at:
        return "Its flow has been resumed, and has acted on the decision."
    if review.decision and review.decision.approved:
        return "It is released when its thread is next resumed."
    return "Its flow acts on the decision when its thread is next resumed."


def _of_run(project: Project, review: Review, run: Run | None) -> str:
    if run is None:
        return "Its Playground run is not among this project's, so it can't be continued from here."
    if review.decision is None:
        return "Its run goes on once all that it waits for is decided."
    if run.status == "running":
        return "Its run is going on."
    if run.status == "interrupted":
        return "Its run waits for an answer in the Playground."
    if is_releasable(project, run):
        return "The decision stands, and its run has yet to be continued."
    if run.status == "held":
        return "Its run waits for another review."
    return f"Its run {'was ' * (run.status == 'cancelled')}{run.status}."


def _of_task(review: Review) -> str:
    state = f" Task state: {review.task_state}." if review.task_state else ""
    if review.taken_at:
        return f"The app has acted on the decision.{state}"
    if review.decision is None:
        return f"Once this is decided, the app goes on with the caller's task.{state}"
    verb = "completes" if review.decision.approved else "ends"
    verb = "goes on with" if review.held.kind == "tool_call" else verb
    return f"The app {verb} the caller's task, at once or when it is next started.{state}"
