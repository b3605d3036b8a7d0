"""Scoring labels' copies with today's evaluator or harness. No node and no generator is run."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from contextvars import ContextVar
from functools import partial
from types import ModuleType
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from studio.playground.protocol import Copy, Ended, Request, Rescore, Tried
from studio.playground.worker.channel import Send
from studio.playground.worker.code import ProjectCode, RunProblem
from studio.playground.worker.copies import revived
from studio.playground.worker.listening import listening, score_of
from studio.playground.worker.loading import compiled
from studio.playground.worker.messages import read_message
from studio.playground.worker.rejudging import judge_again
from studio.playground.worker.trial import AT_ONCE
from studio.runtime.evaluation.automatic import checked_scoring
from studio.runtime.flow.scoring import Visit
from studio.runtime.serving.turns import AgentRequest, evaluated_input
from studio.runtime.tracing import EvaluationReport

_SERVERS = ("agent", "orchestrator")

_reports: ContextVar[list[EvaluationReport]] = ContextVar("reports")


async def rescore(module: ModuleType, order: Rescore, code: ProjectCode, send: Send) -> Ended:
    waiting = iter(enumerate(order.copies))

    async def work(score: Callable[[Copy], Awaitable[None]]) -> None:
        for index, copy in waiting:
            reports: list[EvaluationReport] = []
            _reports.set(reports)
            try:
                await score(copy)
            except RunProblem as problem:
                send(Tried(index, (), problem.failure.message))
            else:
                own = (each for each in reports if each.name == order.name)
                send(Tried(index, tuple(score_of(each, (copy.node, 1), code) for each in own)))

    async with AsyncExitStack() as stack:
        score = partial(_evaluate, module, order)
        if order.variable is not None:
            score = partial(judge_again, await _graph(module, order, order.variable, stack))
        with listening(lambda report: _reports.get([]).append(report)):
            await asyncio.gather(*(work(score) for _ in range(AT_ONCE)))
    return Ended("completed")


async def _graph(module: ModuleType, order: Rescore, variable: str, stack: AsyncExitStack) -> Any:
    named = Request(order.root, order.import_roots, order.file, variable, "", "")
    config = {"configurable": {"thread_id": "rescoring"}}
    offers = {"config": config, "checkpointer": InMemorySaver(), "store": InMemoryStore()}
    return await compiled(getattr(module, variable, None), named, offers, stack)


async def _evaluate(policy: ModuleType, order: Rescore, copy: Copy) -> None:
    defined = (getattr(policy, ref, None) for ref in (*copy.refs, *order.refs))
    evaluator = next((each for each in defined if getattr(each, "name", "") == order.name), None)
    if evaluator is None:
        raise RunProblem("evaluator_not_found", f"{order.file} has no evaluator of that name now.")
    scoring = checked_scoring(
        [evaluator], copy.timeout_seconds, "always", copy.input_key, copy.output_key
    )
    with Visit(scoring, copy.node, _input_of(copy)) as visit, visit.current():
        await visit.ascore(revived(copy.output))


def _input_of(copy: Copy) -> object:
    """A served agent's visit shows the message, and its evaluators got a state made of that."""
    match copy.input:
        case {"text": str(), **parts} if copy.node in _SERVERS and parts.keys() <= {
            "data",
            "files",
        }:
            message = read_message(copy.input)
            return evaluated_input(AgentRequest(message.text, message.data, message.files))
    return revived(copy.input)
