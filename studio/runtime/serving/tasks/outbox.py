"""Scoring an answer so that a crash neither loses the score nor records it twice.

The answer is stored with what is to be scored. The records are held back until they are stored in
its place, so scores computed again were never seen, and records sent again keep their ids.
"""

import logging
import threading
from collections import deque
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from langgraph.checkpoint.serde.base import SerializerProtocol

from studio.runtime.durable.errors import Fenced
from studio.runtime.durable.outbox import OutboxRow, OutboxRows
from studio.runtime.durable.store import Session
from studio.runtime.evaluation.automatic import score_output_blocking, scoring_is_off
from studio.runtime.evaluation.outputs import RuntimeOutput
from studio.runtime.serving.definition import ServedAgent
from studio.runtime.serving.tasks.courier import Courier
from studio.runtime.serving.tasks.holding import HoldingBackend
from studio.runtime.serving.turns import AgentRequest, Completed, evaluated_input
from studio.runtime.tracing.backend import (
    FLUSH_SECONDS,
    TraceBackend,
    call_backend,
    use_trace_backend,
)
from studio.runtime.tracing.lines import from_line, to_line
from studio.runtime.tracing.records import Record
from studio.runtime.tracing.spans import trace

logger = logging.getLogger("studio.runtime.serving")

MAX_ATTEMPTS = 3
"""An evaluator that kills its process must not kill every later one."""
REDELIVERED_AT_ONCE = 100
"""A whole backlog at once would overflow the backend's queue, and so never be confirmed."""


class Outbox:
    def __init__(self, session: Session, served: ServedAgent, serde: SerializerProtocol) -> None:
        self._session = session
        self._served = served
        self._serde = serde
        self._courier = Courier(self._delete)
        self._backlog: deque[str] = deque()
        self._catching_up: threading.Thread | None = None
        self._closing = False

    def subject(self, request: AgentRequest, completed: Completed) -> bytes:
        """What to score after a crash. An output that can't be stored gives way to its answer."""
        asked, answer = evaluated_input(request), completed.answer
        try:
            return self._serde.dumps_typed([completed.output, asked])[1]
        except Exception:
            output = RuntimeOutput(answer.text, answer.data, answer.files)
            return self._serde.dumps_typed([output, asked])[1]

    async def score(self, request: AgentRequest, end: Completed, backend: TraceBackend) -> None:
        task_id, holding = request.task_id, HoldingBackend(backend)
        with use_trace_backend(holding):
            if self._served.scoring.background:
                await self._served.score(request, end, lambda: self._settle(task_id, holding))
                return
            await self._served.score(request, end)
        records = holding.release()
        if not records or await self._session.run(self._keep, task_id, records):
            self._courier.hand_over(task_id, records, backend)

    def catch_up(self, backend: TraceBackend) -> None:
        """Start on what dead workers left, and on what the backend may have lost."""
        with self._session.reading() as connection:
            workers = OutboxRows(connection, self._served.name, self._session.worker).workers()
        for worker in workers:
            if not self._session.is_alive(worker):
                with self._rows() as rows:
                    self._backlog += rows.take_over(worker)
        self._backlog += self._courier.due_again()
        if self._backlog and not (self._catching_up and self._catching_up.is_alive()):
            self._catching_up = threading.Thread(
                target=self._work_off, args=[backend], name="studio-recovery", daemon=True
            )
            self._catching_up.start()

    def close(self, seconds: float) -> bool:
        """Finish what is under way. False if something still is."""
        if self._catching_up:
            self._catching_up.join(seconds)
        self._closing = True
        self._courier.confirm(FLUSH_SECONDS)
        return not (self._catching_up and self._catching_up.is_alive())

    def _settle(self, task_id: str, holding: HoldingBackend) -> None:
        records = holding.release()
        if not records or self._keep(task_id, records):
            self._courier.hand_over(task_id, records, holding.backend)

    def _keep(self, task_id: str, records: Sequence[Record]) -> bool:
        """Whether the records are ours to deliver."""
        try:
            with self._rows() as rows:
                return rows.keep_records(task_id, "\n".join(map(to_line, records)))
        except Fenced:
            return False
        except Exception:
            logger.exception("The scores of task %s could not be stored.", task_id)
            return True

    def _work_off(self, backend: TraceBackend) -> None:
        scored: dict[str, list[Record]] = {}
        while self._backlog and not self._closing:
            task_id = self._backlog.popleft()
            try:
                with self._rows() as rows:
                    row = rows.get(task_id)
                if row and row.records is not None:
                    scored[task_id] = list(map(from_line, row.records.split("\n")))
                elif row:
                    self._score_again(task_id, row, backend)
            except Fenced:
                return
            except Exception:
                logger.exception("The scores of task %s could not be recovered.", task_id)
            if len(scored) == REDELIVERED_AT_ONCE:
                self._redeliver(scored, backend)
        self._redeliver(scored, backend)

    def _redeliver(self, scored: dict[str, list[Record]], backend: TraceBackend) -> None:
        if not scored:
            return
        ids = [record.id for records in scored.values() for record in records]
        known = call_backend(backend, "already_recorded", ids)
        if isinstance(known, Container):
            for task_id, records in scored.items():
                missing = [record for record in records if record.id not in known]
                self._courier.hand_over(task_id, missing, backend)
        else:
            self._courier.put_off(scored)
        scored.clear()
        if not self._courier.confirm():
            self._courier.put_off([self._backlog.popleft() for _ in range(len(self._backlog))])

    def _score_again(self, task_id: str, row: OutboxRow, backend: TraceBackend) -> None:
        if scoring_is_off():
            return
        if row.attempts >= MAX_ATTEMPTS:
            logger.error("Task %s stays unscored: the process died each time it tried.", task_id)
            self._delete([task_id])
            return
        with self._rows() as rows:
            rows.count_attempt(task_id)
        output, asked = self._serde.loads_typed(("msgpack", row.subject or b""))
        scoring = replace(self._served.scoring, background=False)
        holding, metadata = HoldingBackend(backend), {"taskId": task_id, "recovered": True}
        with (
            use_trace_backend(holding),
            trace(self._served.name, metadata=metadata, trace_id=row.trace_id),
        ):
            score_output_blocking(scoring, output, asked, place=self._served.place)
        self._settle(task_id, holding)

    def _delete(self, task_ids: list[str]) -> None:
        # Whoever takes the entries over sends them again, with the same ids.
        with suppress(Fenced), self._rows() as rows:
            rows.delete(task_ids)

    @contextmanager
    def _rows(self) -> Iterator[OutboxRows]:
        with self._session.writing() as connection:
            yield OutboxRows(connection, self._served.name, self._session.worker)
