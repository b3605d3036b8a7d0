"""One worker's time on the store, from joining it to leaving or losing it."""

import asyncio
import time
from contextlib import suppress

from studio.runtime.durable.errors import Fenced
from studio.runtime.durable.serialising import strict_serialiser
from studio.runtime.durable.store import Session
from studio.runtime.durable.tables import now
from studio.runtime.durable.tasks import TaskQuery
from studio.runtime.evaluation.background import drain_background
from studio.runtime.evaluation.outputs import ObservedAgentCallResult, RuntimeOutput
from studio.runtime.serving.definition import ServedAgent
from studio.runtime.serving.settings import Settings
from studio.runtime.serving.tasks.ledger import Ledger, thread_prefix
from studio.runtime.serving.tasks.outbox import Outbox
from studio.runtime.serving.tasks.task import Task
from studio.runtime.serving.tasks.worker import Worker
from studio.runtime.tracing.backend import current_backend, flush_traces

PRUNING_SECONDS = 3600.0
_MICROSECONDS_A_DAY = 86_400 * 10**6


class Shift:
    def __init__(self, served: ServedAgent, settings: Settings, session: Session) -> None:
        self.session = session
        self._retention_days = settings.task_retention_days
        self._next_pruning = 0.0
        agent = served.agent
        serde = strict_serialiser([RuntimeOutput, ObservedAgentCallResult, *agent.state_types()])
        if agent.has_threads:
            agent = agent.kept_in(session.checkpointer(serde), thread_prefix(served.name))
        self._outbox = Outbox(session, served, serde)
        self._ledger = Ledger(
            session, served.name, has_threads=agent.has_threads, recovers=agent.recovers
        )
        self.worker = Worker(
            served, agent, session, self._ledger, self._outbox, settings.trace_metadata
        )

    async def page(self, query: TaskQuery) -> tuple[list[Task], int]:
        await self.worker.sweep()
        return await self.session.run(self._ledger.page, query)

    async def tidy(self) -> None:
        await self.worker.sweep()
        if (backend := current_backend()) is not None:
            await self.session.run(self._outbox.catch_up, backend)

    async def prune(self) -> bool:
        """One batch, if it is time. True if there may be more."""
        if self._retention_days is None or time.monotonic() < self._next_pruning:
            return False
        before = max(now() - int(self._retention_days * _MICROSECONDS_A_DAY), 0)
        more = await self.session.run(self._ledger.prune, before)
        if not more:
            self._next_pruning = time.monotonic() + PRUNING_SECONDS
        return more

    async def end(self, grace_seconds: float) -> None:
        idle = await self.worker.drain(0 if self.session.lost else grace_seconds)
        with suppress(Fenced):
            await self.worker.sweep()
        # While anything still runs, our lock must stay, or another worker would take it over.
        if await asyncio.to_thread(self._deliver, grace_seconds) and idle:
            await self.session.run(self.session.leave)

    def _deliver(self, grace_seconds: float) -> bool:
        drained = drain_background()
        closed = self._outbox.close(grace_seconds)
        flush_traces()
        return drained and closed
