"""A workflow's steps as a LangGraph graph, with a checkpoint after each."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypedDict

from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from studio.runtime.langchain_run import case_settings
from studio.runtime.orchestrator.state import Step, Work, read_work, stored
from studio.runtime.orchestrator.steps import (
    calling,
    controlling,
    finishing,
    gating,
    reviewing,
    selecting,
)
from studio.runtime.orchestrator.steps.ending import with_termination
from studio.runtime.orchestrator.steps.limits import metered
from studio.runtime.orchestrator.steps.moves import Move, Run, failing, logger
from studio.runtime.orchestrator.steps.snapshots import snapshot
from studio.runtime.orchestrator.steps.verifying import verify
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.tracing.spans import annotate_trace

_STEPS: dict[Step, Callable[[Work, Run], Awaitable[Move]]] = {
    "select": selecting.select,
    "control": controlling.control,
    "call": calling.call,
    "provisional": finishing.provisional,
    "snapshot": snapshot,
    "verify": verify,
    "revise": controlling.revise,
    "pre_verify": gating.pre_verify,
    "judge": gating.judge,
    "post_verify": gating.post_verify,
    "stop": gating.stop,
    "hold": reviewing.hold,
    "finalize": finishing.finalize,
    "review": reviewing.review,
    "guardrail": finishing.guardrail,
    "accept": finishing.accept,
    "rollback": finishing.rollback,
}
# A score says which visit of which step made it.
_SCORING: tuple[Step, ...] = ("pre_verify", "judge")
_PLACE = ("langgraph_node", "langgraph_checkpoint_ns")


class Channels(TypedDict, total=False):
    """The fields of `Work`."""

    version: int
    message: str
    next: str
    turn: Any
    execution: Any
    verification: Any
    gate: Any
    attempts: Any
    released: Any
    approved: Any
    response: Any
    reply_at: Any
    failure: Any
    memory: Any
    has_personal_source: bool


def workflow_graph() -> CompiledStateGraph[Any, Any, Any, Any]:
    builder = StateGraph(Channels, context_schema=Run)
    for name in _STEPS:
        builder.add_node(name, _node(name))
    return builder.add_edge(START, "select").compile()


def _node(name: Step) -> Any:
    async def node(state: Channels, runtime: Runtime[Run]) -> Any:
        # A graph that a tool or a hook runs would otherwise become our subgraph, and be stored.
        # Whoever listens to the step still hears that graph.
        config = var_child_runnable_config.get() or {}
        kept: RunnableConfig = {
            "callbacks": config.get("callbacks"),
            "configurable": case_settings(),
        }
        if name in _SCORING:
            kept["metadata"] = {key: config.get("metadata", {}).get(key) for key in _PLACE}
        ours = var_child_runnable_config.set(kept)
        try:
            move = await _taken(name, read_work(state), runtime.context)
        finally:
            var_child_runnable_config.reset(ours)
        if route := move.work.turn.route:
            annotate_trace({"route_decision": route})
        before: dict[str, Any] = dict(state)
        after = stored(replace(selecting.ready_for_retry(move.work, runtime.context), next=move.to))
        changes = {k: v for k, v in after.items() if k not in before or before[k] != v}
        return Command(update=changes, goto=move.to)

    return node


async def _taken(name: Step, work: Work, run: Run) -> Move:
    if name == "select":
        work = selecting.begun(work, run)
    elif (call := work.execution.pending) and call.name in run.plan.personal_sources:
        work = replace(work, has_personal_source=True)
    return with_termination(name, await metered(name, work, run, _tried(name, work, run)), run)


async def _tried(name: Step, work: Work, run: Run) -> Move:
    """Whatever goes wrong in a step is stored as the turn's end, after a rollback."""
    try:
        return await _STEPS[name](work, run)
    except TurnFailed as failure:
        return failing(work, failure, name)
    except Exception:
        task = run.request.task_id
        logger.exception("The step %s of task %s failed.", name, task)
        message = f"The agent failed. Its log has the cause, under task {task}."
        return failing(work, TurnFailed(message), name)
