"""The rows of held answers. Each change is one conditional statement, so a race has one winner."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import ColumnElement, Connection, case, func, select

from studio.runtime.durable.tables import now, reviews, tasks
from studio.runtime.serving.parts import Content
from studio.runtime.verification.review.records import Decision, Held, Owner, Review, Status

_HELD = TypeAdapter(Held)
_DECISION = TypeAdapter(Decision)
_DECIDED = reviews.c.status.in_(["approved", "rejected"])


class ReviewRows:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, review_id: str, owner: Owner, held: Held, kept: bytes | None) -> None:
        if self.status(review_id) is None:
            row = {"id": review_id, "status": "pending", "is_open": 1, "held_at": now()}
            document = _HELD.dump_json(held).decode()
            self._connection.execute(
                reviews.insert(), row | asdict(owner) | {"document": document, "kept": kept}
            )

    def status(self, review_id: str, task_id: str | None = None) -> Status | None:
        """With `task_id`, only if the review is that task's."""
        query = select(reviews.c.status).where(reviews.c.id == review_id)
        status: Status | None = self._connection.scalar(
            query if task_id is None else query.where(reviews.c.task_id == task_id)
        )
        return status

    def get(self, review_id: str) -> Review | None:
        return next(iter(self._reviews([reviews.c.id == review_id], reviews.c.id, 1)), None)

    def starting_with(self, digits: str, limit: int) -> list[Review]:
        begins = reviews.c.id.startswith(digits, autoescape=True)
        return self._reviews([begins], reviews.c.id, limit)

    def page(self, statuses: Sequence[Status], limit: int, offset: int = 0) -> list[Review]:
        """Those that wait come in their order of arrival, and any others the latest first."""
        order = reviews.c.held_at if list(statuses) == ["pending"] else reviews.c.held_at.desc()
        return self._reviews([reviews.c.status.in_(statuses)], order, limit, offset)

    def of_run(self, run_id: str, limit: int) -> list[Review]:
        return self._reviews([reviews.c.run_id == run_id], reviews.c.held_at, limit)

    def count(self, statuses: Sequence[Status]) -> int:
        query = select(func.count()).where(reviews.c.status.in_(statuses))
        return self._connection.scalar(query) or 0

    def kept(self, review_id: str) -> bytes | None:
        kept: bytes | None = self._connection.scalar(
            select(reviews.c.kept).where(reviews.c.id == review_id)
        )
        return kept

    def decide(self, review_id: str, decision: Decision) -> bool:
        return self._changed(
            [reviews.c.id == review_id, reviews.c.status == "pending"],
            status="approved" if decision.approved else "rejected",
            decision=_DECISION.dump_json(decision).decode(),
            decided_at=now(),
        )

    def take(self, review_id: str) -> bool:
        untaken = [reviews.c.id == review_id, _DECIDED, reviews.c.taken_at.is_(None)]
        return self._changed(untaken, taken_at=now(), is_open=0)

    def tasks_to_wake(self, agent: str) -> list[str]:
        """Those with a decision that nothing has acted on."""
        query = select(reviews.c.task_id).where(
            reviews.c.is_open == 1, reviews.c.agent == agent, reviews.c.task_id > "", _DECIDED
        )
        return list(self._connection.scalars(query.distinct()))

    def first_to_act_on(self, task_id: str) -> str | None:
        query = select(reviews.c.id).where(reviews.c.task_id == task_id, reviews.c.is_open == 1)
        first: str | None = self._connection.scalar(query.where(_DECIDED).order_by(reviews.c.id))
        return first

    def withdraw(self, *, task_id: str | None = None, run_id: str | None = None) -> None:
        """Their owner has ended, so no decision could change anything."""
        theirs = reviews.c.task_id == task_id if task_id else reviews.c.run_id == (run_id or "")
        status = case((reviews.c.status == "pending", "withdrawn"), else_=reviews.c.status)
        closing = reviews.update().where(theirs).values(status=status, is_open=0, kept=None)
        self._connection.execute(closing)

    def delete(self, *, task_ids: Collection[str] = (), run_ids: Collection[str] = ()) -> None:
        theirs = reviews.c.task_id.in_(task_ids) | reviews.c.run_id.in_(run_ids)
        self._connection.execute(reviews.delete().where(theirs))

    def _changed(self, conditions: Sequence[ColumnElement[bool]], **values: object) -> bool:
        return self._connection.execute(reviews.update().where(*conditions), values).rowcount > 0

    def _reviews(
        self,
        conditions: Sequence[ColumnElement[bool]],
        order: ColumnElement[Any],
        limit: int,
        offset: int = 0,
    ) -> list[Review]:
        columns = [column for column in reviews.c if column is not reviews.c.kept]
        query = select(*columns, tasks.c.state).outerjoin(tasks, tasks.c.id == reviews.c.task_id)
        query = query.where(*conditions).order_by(order, reviews.c.id).limit(limit).offset(offset)
        return list(map(_review, self._connection.execute(query)))


def _held(document: str) -> Held:
    """One that can't be read must not hide the others. With no answer, it can only be rejected."""
    try:
        return _HELD.validate_json(document)
    except ValidationError:
        return Held(
            source="harness",
            place="?",
            reason="unreadable",
            explanation="This review is damaged, or is of a later release.",
            request=Content(),
            pending=Content(),
            is_editable=False,
        )


def _review(row: Any) -> Review:
    return Review(
        id=row.id,
        owner=Owner(
            agent=row.agent, task_id=row.task_id, run_id=row.run_id, thread_id=row.thread_id
        ),
        held=_held(row.document),
        held_at=row.held_at / 1e6,
        status=row.status,
        decision=row.decision and _DECISION.validate_json(row.decision),
        decided_at=row.decided_at and row.decided_at / 1e6,
        taken_at=row.taken_at and row.taken_at / 1e6,
        task_state=row.state,
    )
