"""Running turns. A turn belongs to its worker, and goes on when its caller leaves."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import NamedTuple, TypeAlias

from studio.runtime.durable.desks import StoreDesk
from studio.runtime.durable.errors import Fenced
from studio.runtime.durable.store import Session
from studio.runtime.evaluation.automatic import scoring_is_off
from studio.runtime.hiding import keyless_logger
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.definition import ServedAgent
from studio.runtime.serving.parts import Content
from studio.runtime.serving.tasks.draft import Draft, Piece
from studio.runtime.serving.tasks.ledger import Arrival, Ledger
from studio.runtime.serving.tasks.outbox import Outbox
from studio.runtime.serving.tasks.refusals import NotNow, UnknownTask
from studio.runtime.serving.tasks.task import RUNNING, Task
from studio.runtime.serving.turns import AgentRequest, Completed, InputRequired, TurnFailed
from studio.runtime.tracing.backend import current_backend
from studio.runtime.tracing.spans import record_output, trace
from studio.runtime.verification.review.desk import using_desk
from studio.runtime.verification.review.records import Owner

logger = keyless_logger("studio.runtime.serving")

POLL_SECONDS = 0.2
"""How often we look at a task that another process is running."""
STOPPING_SECONDS = 2.0
"""How long a cancelled turn is waited for."""

_Claim: TypeAlias = Callable[[], tuple[Task, bool]]
"""Gives a task, and whether its turn has become ours to run."""


class _Turn(NamedTuple):
    job: "asyncio.Task[Task | None]"
    draft: Draft


class Worker:
    def __init__(
        self,
        served: ServedAgent,
        agent: Agent,
        session: Session,
        ledger: Ledger,
        outbox: Outbox,
        trace_metadata: Mapping[str, object],
    ) -> None:
        self._served = served
        self._agent = agent
        self._session = session
        self._ledger = ledger
        self._outbox = outbox
        self._trace_metadata = trace_metadata
        self._turns: dict[str, _Turn] = {}
        self._admissions: set[asyncio.Task[Task]] = set()
        self._draining = False

    async def send(self, arrival: Arrival, *, streaming: bool) -> Task:
        """Start the message's turn, unless it has had one, and return its task at once."""
        try:
            return await self._claim(partial(self._ledger.admit, arrival), streaming)
        except NotNow:
            # The turn that is in the way may have no worker, and this app no upkeep to find that.
            if self._agent.recovers:
                await self.sweep()
            raise

    async def get(self, task_id: str, *, for_caller: bool = True) -> Task:
        """If the task's worker is gone, or its review decided, this one goes on with it."""
        look = partial(self._ledger.look, task_id, for_caller=for_caller)
        return await self._claim(partial(look, adopting=not self._draining))

    async def sweep(self) -> None:
        """See to the turns of dead workers, and stop our own that were cancelled elsewhere."""
        found = await self._session.run(self._ledger.sweep)
        for task_id in found.unattended:
            with suppress(UnknownTask):
                await self.get(task_id, for_caller=False)
        await self.stop(found.cancelled)

    def follow(self, task: Task) -> AsyncIterator[Piece | Task]:
        """The pieces of the turn's answer, and last the task as the turn left it."""
        # The turn is looked up now, as a quick one may be over before its listener reads.
        return self._followed(task, self._turns.get(task.id))

    async def cancel(self, task_id: str) -> Task:
        task = await self._session.run(self._ledger.cancel, task_id)
        await self.stop([task_id])
        return task

    async def stop(self, task_ids: list[str]) -> None:
        jobs = [self._turns[task_id].job for task_id in task_ids if task_id in self._turns]
        for job in jobs:
            if not job.cancelling():
                job.cancel()
        if jobs:
            await asyncio.wait(jobs, timeout=STOPPING_SECONDS)

    async def drain(self, seconds: float) -> bool:
        """Let running turns end, and then stop them. False if one still runs."""
        self._draining = True
        if self._admissions:
            await asyncio.wait(self._admissions)
        if self._turns:
            await asyncio.wait([turn.job for turn in self._turns.values()], timeout=seconds)
        await self.stop(list(self._turns))
        return not self._turns

    async def _followed(self, task: Task, turn: _Turn | None) -> AsyncIterator[Piece | Task]:
        while task.state in RUNNING:
            if turn:
                async for piece in turn.draft.pieces():
                    yield piece
                ended = None if turn.job.cancelled() else turn.job.result()
                task = ended or await self.get(task.id)
            elif (task := await self.get(task.id)).state in RUNNING:
                await asyncio.sleep(POLL_SECONDS)
            turn = self._turns.get(task.id)
        yield task

    async def _claim(self, claim: _Claim, streaming: bool = False) -> Task:
        admission = asyncio.create_task(self._admit(claim, streaming))
        self._admissions.add(admission)
        admission.add_done_callback(self._admissions.discard)
        # A caller that leaves just now must not leave a stored task that nothing runs.
        return await asyncio.shield(admission)

    async def _admit(self, claim: _Claim, streaming: bool) -> Task:
        task, is_ours = await self._session.run(claim)
        if is_ours:
            draft = Draft()
            job = asyncio.create_task(self._run(task, draft if streaming else None))
            turn = self._turns[task.id] = _Turn(job, draft)
            job.add_done_callback(lambda _: self._forget(task, turn))
        return task

    def _forget(self, task: Task, turn: _Turn) -> None:
        self._ledger.let_go(task)
        if self._turns.get(task.id) is turn:
            del self._turns[task.id]
        turn.draft.close()

    async def _run(self, task: Task, draft: Draft | None) -> Task | None:
        """None if the turn's end could not be stored."""
        try:
            return await self._traced(task, draft)
        except TurnFailed as error:
            failure = error
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # An agent that awaits a cancelled task of its own has failed, and wasn't stopped.
            job = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and job and job.cancelling():
                raise
            if self._session.lost:
                return None
            logger.exception("Task %s of %s failed.", task.id, self._served.place)
            failure = TurnFailed(f"The agent failed. Its log has the cause, under task {task.id}.")
        try:
            return await self._session.run(self._ledger.end, task.id, lambda it: it.failed(failure))
        except Fenced:
            return None
        except Exception:
            logger.exception("The end of task %s could not be stored.", task.id)
            return None

    async def _traced(self, task: Task, draft: Draft | None) -> Task:
        request = task.request
        # A copy of its own, so that what the agent changes is not what evaluators read.
        own = deepcopy(request)
        ids = {"taskId": task.id, "contextId": task.context_id, "resumed": request.resumed}
        asked = _shown(request)
        metadata = {**self._trace_metadata, **ids}
        if task.recoveries:
            metadata["recovered"] = True
        owner = Owner(agent=self._served.name, task_id=task.id, thread_id=task.context_id)
        with (
            using_desk(partial(StoreDesk, owner, self._session.writing, self._session.run)),
            trace(self._served.name, metadata=metadata, input=asked, trace_id=task.trace_id),
        ):
            end = await self._agent.take_turn(own, draft.add if draft else None)
            record_output(_shown(end.question if isinstance(end, InputRequired) else end.answer))
            if isinstance(end, Completed):
                return await self._complete(request, end)
            return await self._session.run(self._ledger.end, task.id, lambda it: it.asking(end))

    async def _complete(self, request: AgentRequest, end: Completed) -> Task:
        """The one place at which an answer becomes final, however its turn was started."""
        scoring, backend = self._served.scoring, current_backend()
        is_scored = bool(scoring.specs) and not scoring_is_off()
        owed = is_scored and backend is not None
        answer = self._served.answer(request, end)
        if not answer:
            logger.warning(
                "Task %s of %s has an empty answer.", request.task_id, self._served.place
            )

        def store_answer() -> Task:
            subject = self._outbox.subject(request, end) if owed else None
            done = scoring.background or not is_scored
            return self._ledger.answer(request.task_id, answer, subject, done=done)

        task = await self._session.run(store_answer)
        if task.answer is None or not is_scored:
            return task
        if backend is None:
            await self._served.score(request, end)
        else:
            await self._outbox.score(request, end, backend)
        if task.state == "completed":
            return task
        return await self._session.run(self._ledger.end, task.id)


def _shown(said: AgentRequest | Content) -> object:
    """A message in a trace that captures content. Files stay out."""
    return {"text": said.text, "data": said.data} if said.data else said.text
