"""An app's life: joining the store on first use, upkeep, and shutting down."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from studio.runtime.durable.location import database_path
from studio.runtime.durable.serialising import strict_serialiser
from studio.runtime.durable.store import Store
from studio.runtime.durable.tables import now
from studio.runtime.durable.tasks import TaskQuery
from studio.runtime.evaluation.background import drain_background
from studio.runtime.evaluation.outputs import ObservedAgentCallResult, RuntimeOutput
from studio.runtime.serving.definition import ServedAgent
from studio.runtime.serving.running import GRACE_SECONDS
from studio.runtime.serving.settings import Settings
from studio.runtime.serving.tasks.ledger import Ledger, thread_prefix
from studio.runtime.serving.tasks.outbox import Outbox
from studio.runtime.serving.tasks.task import Task
from studio.runtime.serving.tasks.worker import Worker
from studio.runtime.tracing.backend import check_trace_backend, current_backend, flush_traces

logger = logging.getLogger("studio.runtime.serving")

UPKEEP_SECONDS = 2.0
PRUNING_SECONDS = 3600.0
_MICROSECONDS_A_DAY = 86_400 * 10**6


class Service:
    """It needs no lifespan, but only with one does it keep house and shut down in order."""

    def __init__(self, served: ServedAgent, settings: Settings) -> None:
        check_trace_backend()
        self._served = served
        self._settings = settings
        self._store = Store(database_path(settings.database))
        self._shift: _Shift | None = None

    async def worker(self) -> Worker:
        return (await self._started()).worker

    async def page(self, query: TaskQuery) -> tuple[list[Task], int]:
        return await self._store.run((await self._started()).ledger.page, query)

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        shift = await self._started()
        upkeep = asyncio.create_task(shift.keep_up())
        try:
            yield
        finally:
            upkeep.cancel()
            await asyncio.wait([upkeep])
            await shift.end()
            self._shift = None

    async def _started(self) -> "_Shift":
        if (shift := self._shift) is None:
            shift = self._shift = _Shift(self._served, self._settings, self._store)
            await shift.tidy()
            await shift.prune()
        return shift


class _Shift:
    """One worker's time on the store."""

    def __init__(self, served: ServedAgent, settings: Settings, store: Store) -> None:
        self._store = store
        self._retention_days = settings.task_retention_days
        self._next_pruning = 0.0
        self._presence = store.join()
        agent = served.agent
        serde = strict_serialiser([RuntimeOutput, ObservedAgentCallResult, *agent.state_types()])
        if agent.has_threads:
            agent = agent.kept_in(store.checkpointer(serde), thread_prefix(served.name))
        self._outbox = Outbox(store, self._presence, served, serde)
        self.ledger = Ledger(store, self._presence, served.name, has_threads=agent.has_threads)
        self.worker = Worker(
            served, agent, store, self.ledger, self._outbox, settings.trace_metadata
        )

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(UPKEEP_SECONDS)
            try:
                await self.tidy()
                while await self.prune():
                    pass
            except Exception:
                logger.exception("The upkeep of %s failed.", self._store.path)

    async def tidy(self) -> None:
        await self.worker.stop(await self._store.run(self.ledger.sweep))
        if (backend := current_backend()) is not None:
            await self._store.run(self._outbox.catch_up, backend)

    async def prune(self) -> bool:
        """One batch, if it is time. True if there may be more."""
        if self._retention_days is None or time.monotonic() < self._next_pruning:
            return False
        before = max(now() - int(self._retention_days * _MICROSECONDS_A_DAY), 0)
        more = await self._store.run(self.ledger.prune, before)
        if not more:
            self._next_pruning = time.monotonic() + PRUNING_SECONDS
        return more

    async def end(self) -> None:
        idle = await self.worker.drain(GRACE_SECONDS)
        await self._store.run(self.ledger.sweep)
        # While anything still runs, our lock must stay, or another worker would take it over.
        if await asyncio.to_thread(self._deliver) and idle:
            self._presence.leave()
            await self._store.run(self._store.close)

    def _deliver(self) -> bool:
        drained = drain_background()
        closed = self._outbox.close(GRACE_SECONDS)
        flush_traces()
        return drained and closed
