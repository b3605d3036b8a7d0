"""A Playground run's reviews: which it waits for, and what becomes of them when it ends."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlmodel import col, select

from studio.playground.protocol import Question
from studio.playground.reviews.sources import Unusable, project_source
from studio.runtime.verification.review.records import Review
from studio.store.tables import RunRow
from studio.workspace.project import Project


def reviews_of_run(project: Project, run_id: str) -> list[Review]:
    return project_source(project).read(lambda inbox: inbox.of_run(run_id))


def decided_questions(project: Project, run_id: str, questions: Sequence[Question]) -> list[str]:
    """The ids of those whose review a person has decided."""
    if not any(question.review_id for question in questions):
        return []
    decided = {review.id for review in reviews_of_run(project, run_id) if review.decision}
    return [each.id for each in questions if each.id and each.review_id in decided]


def can_go_on(project: Project, run_id: str) -> bool:
    """Whether a run that has ended waits for a person, or may be retried."""
    query = select(RunRow.status, col(RunRow.failure)).where(RunRow.id == run_id)
    with project.database.session() as session:
        status, failure = session.exec(query).one()
    is_retryable = isinstance(failure, dict) and bool(failure.get("retryable"))
    return status in ("interrupted", "held") or is_retryable


def withdraw_reviews(project: Project, run_id: str) -> None:
    """A store that is out of order must not keep a run from ending. The inbox reports it."""
    source = project_source(project)
    with suppress(Unusable), source.opened() as inbox:
        # Most runs hold nothing, and needn't wait for a served app's turn to write.
        if inbox.of_run(run_id):
            inbox.withdraw_run(run_id)


def delete_reviews(project: Project, run_ids: Collection[str]) -> None:
    with suppress(Unusable), project_source(project).opened() as inbox:
        inbox.delete_runs(run_ids)
