"""A workflow as an agent. A turn that was cut off goes on from its last checkpoint."""

import asyncio
import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from studio.runtime.evaluation.outputs import RuntimeOutput
from studio.runtime.langchain_run import case_settings
from studio.runtime.orchestrator.completion.gate import MOST_REVISIONS
from studio.runtime.orchestrator.completion.records import record_session_end
from studio.runtime.orchestrator.executor import MOST_STEPS
from studio.runtime.orchestrator.graph import workflow_graph
from studio.runtime.orchestrator.plan import Plan
from studio.runtime.orchestrator.state import Work, read_work
from studio.runtime.orchestrator.steps.moves import Run, logger
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.parts import Content
from studio.runtime.serving.turns import (
    AgentRequest,
    Completed,
    InputRequired,
    OnToken,
    TurnEnd,
    TurnFailed,
)

# A controller's step and its call are two of the graph's, and the rest of an attempt is under 50.
_MOST_GRAPH_STEPS = (2 * MOST_STEPS + 50) * (1 + MOST_REVISIONS)


class WorkflowAgent(Agent):
    """It streams nothing: an answer leaves whole, once every check has let it."""

    has_threads = True
    recovers = True

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.graph = workflow_graph()
        self._thread_prefix = ""

    def kept_in(
        self, checkpointer: BaseCheckpointSaver[Any], thread_prefix: str
    ) -> "WorkflowAgent":
        twin = copy.copy(self)
        twin.graph = self.graph.copy({"checkpointer": checkpointer})
        twin._thread_prefix = thread_prefix
        return twin

    async def take_turn(self, request: AgentRequest, on_token: OnToken | None = None) -> TurnEnd:
        config = self._config(request.context_id)
        run, before = Run(self.plan, request), await self.work_in(request.context_id)
        is_recovery = before.message == run.message
        if is_recovery and before.execution.pending:
            run = replace(run, cut_off=before.execution.pending.id)
        given: dict[str, Any] | None = None if is_recovery else {}
        try:
            values = await self.graph.ainvoke(given, config, context=run, durability="sync")
        except asyncio.CancelledError:
            await self._record_cancellation(run)
            raise
        work = read_work(values)
        record_session_end(work)
        return _end_of(work)

    async def work_in(self, context_id: str) -> Work:
        """As of the last whole checkpoint: a step that came after it has not begun its call."""
        checkpointer = self.graph.checkpointer
        assert isinstance(checkpointer, BaseCheckpointSaver), "a server gives it one"
        saved = await checkpointer.aget_tuple(self._config(context_id))
        return _readable(saved.checkpoint["channel_values"] if saved else {})

    async def _record_cancellation(self, run: Run) -> None:
        if any(each.executor.completion_gate for each in self.plan.programs.values()):
            with suppress(Exception):
                work = await self.work_in(run.request.context_id)
                if work.message == run.message:
                    record_session_end(work, is_cancelled=True)

    def _config(self, context_id: str) -> RunnableConfig:
        thread = {**case_settings(), "thread_id": self._thread_prefix + context_id}
        return {"configurable": thread, "recursion_limit": _MOST_GRAPH_STEPS}


def _readable(values: Mapping[str, Any]) -> Work:
    try:
        return read_work(values)
    except ValueError:
        logger.error("A conversation's checkpoint has a version that this release can't read.")
        raise TurnFailed(
            "This conversation was stored by a newer release, and was left as it is.",
            code="WORKFLOW_STATE_UNREADABLE",
        ) from None


def _end_of(work: Work) -> TurnEnd:
    if failure := work.failure:
        raise TurnFailed(failure.message, code=failure.code, retryable=bool(failure.retry_at))
    said = work.response or Content()
    if work.reply_at:
        return InputRequired(said.text, said.data, said.files)
    return Completed(said, RuntimeOutput(said.text, said.data, said.files))
