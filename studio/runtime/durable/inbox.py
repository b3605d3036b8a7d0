"""A store's held answers, for the people who decide them. Every method blocks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from studio.runtime.durable.reviews import ReviewRows
from studio.runtime.durable.store import Store
from studio.runtime.serving.parts import sendable_text
from studio.runtime.verification.review.errors import AlreadyDecided, InvalidDecision, UnknownReview
from studio.runtime.verification.review.records import (
    MAX_COMMENT_CHARS,
    MAX_EDIT_CHARS,
    Decision,
    Held,
    Review,
    Status,
)

_MOST_OF_A_RUN = 1_000


class Inbox:
    """It makes and migrates nothing: a store with no table of reviews is an empty one."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def page(self, statuses: Sequence[Status], limit: int, offset: int = 0) -> list[Review]:
        with self.store.visiting() as connection:
            return ReviewRows(connection).page(statuses, limit, offset) if connection else []

    def count(self, statuses: Sequence[Status]) -> int:
        with self.store.visiting() as connection:
            return ReviewRows(connection).count(statuses) if connection else 0

    def starting_with(self, digits: str, limit: int = 2) -> list[Review]:
        with self.store.visiting() as connection:
            return ReviewRows(connection).starting_with(digits, limit) if connection else []

    def of_run(self, run_id: str) -> list[Review]:
        with self.store.visiting() as connection:
            return ReviewRows(connection).of_run(run_id, _MOST_OF_A_RUN) if connection else []

    def decide(self, review_id: str, decision: Decision) -> Review:
        """Record the one decision. The app that holds the answer acts on it."""
        with self.store.visiting(writing=True) as connection:
            rows = ReviewRows(connection) if connection else None
            if rows is None or (review := rows.get(review_id)) is None:
                raise UnknownReview(f"There is no review {review_id[:40]!r} in {self.store.name}.")
            is_first = rows.decide(review_id, _checked(decision, review.held))
            review = rows.get(review_id) or review
        if not is_first:
            raise AlreadyDecided(_why_closed(review))
        return review

    def withdraw_run(self, run_id: str) -> None:
        with self.store.visiting(writing=True) as connection:
            if connection:
                ReviewRows(connection).withdraw(run_id=run_id)

    def delete_runs(self, run_ids: Collection[str]) -> None:
        with self.store.visiting(writing=True) as connection:
            if connection:
                ReviewRows(connection).delete(run_ids=run_ids)


def _checked(decision: Decision, held: Held) -> Decision:
    text = decision.text
    if len(decision.comment) > MAX_COMMENT_CHARS:
        raise InvalidDecision(f"A comment may have {MAX_COMMENT_CHARS:,} characters.")
    # A browser sends its line ends as CRLF, and a file ends with one.
    if text is not None and _as_typed(text) == _as_typed(held.pending_text):
        text = None
    if decision.approved and text is None and not held.pending:
        cure = "Write one in its place, or reject it." if held.is_editable else "Reject it."
        raise InvalidDecision(f"The held answer is empty, or can't be read. {cure}")
    if text is not None:
        if not decision.approved:
            raise InvalidDecision("A rejection takes no new text. Put it in the comment.")
        if not held.is_editable:
            raise InvalidDecision("This can't be edited. Approve it as it is, or reject it.")
        if not text.strip():
            raise InvalidDecision("The edited answer is empty. To release nothing, reject it.")
        if len(text) > MAX_EDIT_CHARS:
            raise InvalidDecision(f"An edited answer may have {MAX_EDIT_CHARS:,} characters.")
    return replace(
        decision,
        text=text and _as_typed(text),
        comment=_as_typed(decision.comment),
        reviewer=_as_typed(decision.reviewer)[:200],
    )


def _as_typed(text: str) -> str:
    return sendable_text(text).replace("\r\n", "\n").strip()


def _why_closed(review: Review) -> str:
    if review.decision is None:
        return "This review was withdrawn, as its task or run has ended. Nothing was changed."
    by = f" by {review.decision.reviewer}" if review.decision.reviewer else ""
    return f"This review was already {review.status}{by}. Nothing was changed."
