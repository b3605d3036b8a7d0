"""Running the graph once, with the Playground listening."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.store.memory import InMemoryStore

from studio.playground.protocol import Ended, Request, Score, Scored
from studio.playground.worker.channel import Send
from studio.playground.worker.checkpoints import RouteWatchingSaver
from studio.playground.worker.code import ProjectCode
from studio.playground.worker.inputs import graph_input
from studio.playground.worker.loading import Runnable, compiled, import_entry
from studio.playground.worker.values import to_json
from studio.playground.worker.visits import Visits, node_path
from studio.runtime.evaluation.messages import newest_first
from studio.runtime.tracing import (
    EvaluationReport,
    TraceBackend,
    set_trace_backend,
    trace,
    use_trace_backend,
)

MAX_ANSWER = 100_000


class _Listener(TraceBackend):
    local = True

    def __init__(self, visits: Visits, code: ProjectCode, send: Send) -> None:
        self._visits = visits
        self._code = code
        self._send = send

    def on_evaluation(self, report: EvaluationReport) -> None:
        namespace = report.langgraph_checkpoint_ns or ""
        node, visit = self._visits.of_task(namespace.rpartition(":")[2]) or (
            node_path(namespace),
            1,
        )
        score = Score(
            name=report.name,
            policy_id=report.policy_id,
            node=node,
            visit=visit,
            position=report.position,
            outcome=report.outcome,
            duration_seconds=report.duration_seconds,
            score=report.score,
            pass_status=report.pass_status,
            threshold=report.threshold,
            version=report.version,
            definition_digest=report.definition_digest,
            reason=report.reason,
            details=to_json(report.details),
            error_code=report.error_code,
            failure=self._code.failure(report.exception) if report.exception else None,
        )
        self._send(Scored(score))


def execute(
    request: Request, code: ProjectCode, loop: asyncio.AbstractEventLoop, send: Send
) -> Ended:
    # Outside the loop, as a module may call `asyncio.run` while it is imported.
    entry = import_entry(request)
    visits = Visits(send)
    listener = _Listener(visits, code, send)
    # Both, so that neither a thread of the project's nor a backend that it sets escapes us.
    set_trace_backend(listener)
    with use_trace_backend(listener), trace("playground"):
        return loop.run_until_complete(_run(entry, request, visits, send))


async def _run(entry: object, request: Request, visits: Visits, send: Send) -> Ended:
    config: RunnableConfig = {"configurable": {"thread_id": request.run_id}}
    saver, store = RouteWatchingSaver(visits, send), InMemoryStore()
    offers: dict[str, object] = {"config": config, "checkpointer": saver, "store": store}
    async with AsyncExitStack() as stack:
        graph = await compiled(entry, request, offers, stack)
        graph = graph.copy({"checkpointer": saver, "store": graph.store or store})
        given = graph_input(graph, request.input)
        output = await graph.ainvoke(
            given, {**config, "callbacks": [visits]}, context=_default_context(graph)
        )
        waiting = (await graph.aget_state(config)).next
    return Ended("interrupted" if waiting else "completed", to_json(output), _answer(output))


def _default_context(graph: Runnable) -> Any:
    """As LangGraph's own server does, give nodes the context's defaults, if all fields have one."""
    with suppress(Exception):
        return graph.context_schema() if graph.context_schema else None
    return None


def _answer(output: object) -> str:
    """The reply, if the state ends in one."""
    state = output if isinstance(output, Mapping) else {"messages": output}
    last = next(newest_first(state.get("messages")), None)
    text = last.text if last and last.role == "ai" else state.get("output_text")
    return text[:MAX_ANSWER] if isinstance(text, str) else ""
