"""One agent's rows of tasks, and the receipts of the messages that it has taken."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select, tuple_

from studio.runtime.durable.tables import receipts, tasks


@dataclass(frozen=True, slots=True)
class TaskRow:
    id: str
    context_id: str
    state: str
    worker: str | None
    """Who is running its turn."""
    holds: str | None
    """The thread that no other task may use meanwhile."""
    updated_at: int
    document: str


class Receipt(NamedTuple):
    task_id: str
    digest: str


@dataclass(frozen=True, slots=True)
class TaskQuery:
    limit: int
    context_id: str | None = None
    states: Sequence[str] | None = None
    since: int | None = None
    after: tuple[int, str] | None = None
    """The time and id of the previous page's last task."""


class TaskRows:
    def __init__(self, connection: Connection, agent: str) -> None:
        self.connection = connection
        self._agent = agent
        self._ours = tasks.c.agent == agent

    def peek(self, task_id: str) -> TaskRow | None:
        return next(iter(self._rows(self._select(tasks.c.id == task_id))), None)

    def get(self, task_id: str) -> TaskRow | None:
        """No other transaction can change the row until this one ends. So it is with `holding`."""
        return next(iter(self._rows(self._select(tasks.c.id == task_id).with_for_update())), None)

    def holding(self, thread: str) -> TaskRow | None:
        return next(iter(self._rows(self._select(tasks.c.holds == thread).with_for_update())), None)

    def running(self) -> list[tuple[str, str, str]]:
        """The id, state and worker of each task that has a worker."""
        # Not IS NOT NULL, for which SQLite would read all of the agent's tasks.
        query = select(tasks.c.id, tasks.c.state, tasks.c.worker, tasks.c.agent)
        rows = self.connection.execute(query.where(tasks.c.worker > ""))
        return [(row.id, row.state, row.worker) for row in rows if row.agent == self._agent]

    def page(self, query: TaskQuery) -> tuple[list[TaskRow], int]:
        """The latest first, and how many match on all pages."""
        matches = [self._ours]
        if query.context_id is not None:
            matches.append(tasks.c.context_id == query.context_id)
        if query.states is not None:
            matches.append(tasks.c.state.in_(query.states))
        if query.since is not None:
            matches.append(tasks.c.updated_at >= query.since)
        total = self.connection.scalar(select(func.count()).where(*matches)) or 0
        if query.after is not None:
            matches.append(tuple_(tasks.c.updated_at, tasks.c.id) < query.after)
        ordered = self._select(*matches).order_by(tasks.c.updated_at.desc(), tasks.c.id.desc())
        return self._rows(ordered.limit(query.limit)), total

    def add(self, row: TaskRow) -> None:
        self.connection.execute(tasks.insert(), {"agent": self._agent, **asdict(row)})

    def save(self, row: TaskRow) -> None:
        self.connection.execute(tasks.update().where(tasks.c.id == row.id), asdict(row))

    def receipt(self, message_id: str) -> Receipt | None:
        query = select(receipts.c.task_id, receipts.c.digest).where(
            receipts.c.agent == self._agent, receipts.c.message_id == message_id
        )
        row = self.connection.execute(query).first()
        return Receipt(*row) if row else None

    def add_receipt(self, message_id: str, receipt: Receipt) -> None:
        values = {"agent": self._agent, "message_id": message_id, **receipt._asdict()}
        self.connection.execute(receipts.insert(), values)

    def old(self, states: Sequence[str], before: int, limit: int) -> dict[str, str]:
        """The context of each, by its id."""
        old = select(tasks.c.id, tasks.c.context_id).where(
            self._ours, tasks.c.updated_at < before, tasks.c.state.in_(states)
        )
        return {row.id: row.context_id for row in self.connection.execute(old.limit(limit))}

    def delete(self, contexts: Mapping[str, str]) -> set[str]:
        """Delete what `old` found, and return the contexts that are left with no task."""
        self.connection.execute(receipts.delete().where(receipts.c.task_id.in_(contexts)))
        self.connection.execute(tasks.delete().where(tasks.c.id.in_(contexts)))
        used = select(tasks.c.context_id).where(
            self._ours, tasks.c.context_id.in_(contexts.values())
        )
        return set(contexts.values()) - set(self.connection.scalars(used))

    def _select(self, *conditions: ColumnElement[bool]) -> "Select[Any]":
        columns = [column for column in tasks.c if column is not tasks.c.agent]
        return select(*columns).where(self._ours, *conditions)

    def _rows(self, query: "Select[Any]") -> list[TaskRow]:
        return [TaskRow(**row) for row in self.connection.execute(query).mappings()]
