"""One agent's answers whose scores have not reached the trace backend yet."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, select

from studio.runtime.durable.tables import now, outbox


@dataclass(frozen=True, slots=True)
class OutboxRow:
    trace_id: str
    attempts: int
    subject: bytes | None
    """The input and output, until they are scored."""
    records: str | None
    """The evaluations and scores, once they are."""


class OutboxRows:
    def __init__(self, connection: Connection, agent: str, worker: str) -> None:
        self._connection = connection
        self._agent = agent
        self._worker = worker
        self._ours = outbox.c.agent == agent
        self._own = outbox.c.worker == worker

    def add(self, task_id: str, trace_id: str, subject: bytes) -> None:
        owner = {"task_id": task_id, "agent": self._agent, "worker": self._worker}
        entry = {"trace_id": trace_id, "created_at": now(), "attempts": 0, "subject": subject}
        self._connection.execute(outbox.insert(), owner | entry)

    def get(self, task_id: str) -> OutboxRow | None:
        query = select(outbox.c.trace_id, outbox.c.attempts, outbox.c.subject, outbox.c.records)
        row = self._connection.execute(query.where(outbox.c.task_id == task_id, self._own)).first()
        return OutboxRow(*row) if row else None

    def count_attempt(self, task_id: str) -> None:
        update = outbox.update().where(outbox.c.task_id == task_id)
        self._connection.execute(update.values(attempts=outbox.c.attempts + 1))

    def keep_records(self, task_id: str, records: str) -> bool:
        """False if another worker has taken the entry over."""
        update = outbox.update().where(outbox.c.task_id == task_id, self._own)
        return self._connection.execute(update, {"subject": None, "records": records}).rowcount > 0

    def workers(self) -> list[str]:
        return list(self._connection.scalars(select(outbox.c.worker).where(self._ours).distinct()))

    def take_over(self, worker: str) -> list[str]:
        """Make a dead worker's entries our own, and return their tasks' ids."""
        theirs = (self._ours, outbox.c.worker == worker)
        query = select(outbox.c.task_id).where(*theirs).order_by(outbox.c.created_at)
        task_ids = list(self._connection.scalars(query.with_for_update()))
        self._connection.execute(outbox.update().where(*theirs).values(worker=self._worker))
        return task_ids

    def delete(self, task_ids: Collection[str]) -> None:
        self._connection.execute(outbox.delete().where(outbox.c.task_id.in_(task_ids), self._own))

    def delete_old(self, before: int) -> None:
        self._connection.execute(outbox.delete().where(self._ours, outbox.c.created_at < before))
