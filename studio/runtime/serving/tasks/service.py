"""An app's life: joining the store on first use, again if it is lost, upkeep, and shutting down."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeAlias, TypeVar

from studio.runtime.durable.errors import Fenced, StoreError
from studio.runtime.durable.location import configured_store
from studio.runtime.durable.tasks import TaskQuery
from studio.runtime.serving.definition import ServedAgent
from studio.runtime.serving.running import GRACE_SECONDS
from studio.runtime.serving.settings import Settings
from studio.runtime.serving.tasks.draft import Piece
from studio.runtime.serving.tasks.ledger import Arrival
from studio.runtime.serving.tasks.refusals import Unavailable
from studio.runtime.serving.tasks.shift import Shift
from studio.runtime.serving.tasks.task import Task
from studio.runtime.serving.tasks.worker import POLL_SECONDS
from studio.runtime.tracing.backend import check_trace_backend

logger = logging.getLogger("studio.runtime.serving")

UPKEEP_SECONDS = 2.0
OUTAGE_SECONDS = 60.0
"""How long a caller who is waiting for a turn also waits for the database to come back."""

T = TypeVar("T")
Events: TypeAlias = AsyncIterator[Piece | Task]


class Service:
    """It needs no lifespan, but only with one does it keep house and shut down in order."""

    def __init__(self, served: ServedAgent, settings: Settings) -> None:
        check_trace_backend()
        self._served = served
        self._settings = settings
        self._store = configured_store(settings.database)
        self._store.check()
        self._shift: Shift | None = None
        self._joining: asyncio.Task[Shift] | None = None
        self._complaint = ""

    async def send(self, arrival: Arrival, *, streaming: bool) -> Task:
        return await self._done(lambda shift: shift.worker.send(arrival, streaming=streaming))

    async def get(self, task_id: str) -> Task:
        return await self._done(lambda shift: shift.worker.get(task_id))

    async def cancel(self, task_id: str) -> Task:
        return await self._done(lambda shift: shift.worker.cancel(task_id))

    async def page(self, query: TaskQuery) -> tuple[list[Task], int]:
        return await self._done(lambda shift: shift.page(query))

    def follow(self, task: Task) -> Events:
        """The pieces of the turn's answer, and last the task as the turn left it."""
        return self._followed(task, self._shift.worker.follow(task) if self._shift else None)

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        await self._started()
        upkeep = asyncio.create_task(self._keep_up())
        try:
            yield
        finally:
            upkeep.cancel()
            await asyncio.wait([upkeep, *filter(None, [self._joining])])
            if self._shift:
                await self._shift.end(GRACE_SECONDS)
            self._shift = None

    async def _done(self, work: Callable[[Shift], Awaitable[T]]) -> T:
        """A connection is found to be lost by using it, so the work gets a second try."""
        for _ in range(2):
            with suppress(StoreError):
                return await work(await self._started())
        raise Unavailable

    async def _followed(self, task: Task, events: Events | None) -> Events:
        while True:
            with suppress(Fenced):
                async for event in events or (await self._awaited()).worker.follow(task):
                    yield event
                return
            events = None

    async def _awaited(self) -> Shift:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while time.monotonic() < deadline:
            with suppress(StoreError):
                return await self._started()
            await asyncio.sleep(POLL_SECONDS)
        raise Unavailable

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(UPKEEP_SECONDS)
            try:
                await self._done(_kept_up)
            except Unavailable:
                pass
            except Exception:
                logger.exception("The upkeep of %s failed.", self._store.name)

    async def _started(self) -> Shift:
        if self._shift and not self._shift.session.lost:
            return self._shift
        if self._joining is None:
            self._joining = asyncio.create_task(self._join())
            self._joining.add_done_callback(self._joined)
        return await asyncio.shield(self._joining)

    async def _join(self) -> Shift:
        if lost := self._shift:
            self._complain(self._complaint or f"The connection to {self._store.name} was lost.")
            await lost.worker.drain(0)
        session = await self._store.run(self._store.join)
        shift = self._shift = Shift(self._served, self._settings, session)
        if self._complaint:
            logger.warning("Connected to %s again.", self._store.name)
            self._complaint = ""
        await shift.tidy()
        await shift.prune()
        return shift

    def _joined(self, joining: "asyncio.Task[Shift]") -> None:
        self._joining = None
        if not joining.cancelled() and isinstance(error := joining.exception(), StoreError):
            self._complain(str(error))

    def _complain(self, complaint: str) -> None:
        """Once, however many callers meet it."""
        if complaint != self._complaint:
            logger.error("%s", complaint)
        self._complaint = complaint


async def _kept_up(shift: Shift) -> None:
    await shift.tidy()
    while await shift.prune():
        pass
