"""Running the graph once, from its start or from where an earlier run stood."""

import asyncio
import sys
from collections.abc import Awaitable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, StateSnapshot

from studio.playground.protocol import (
    Ended,
    Question,
    Request,
    Rerun,
    Resume,
    Scored,
    VisitKey,
    waiting_status,
)
from studio.playground.worker import chat
from studio.playground.worker.capture import Reached, serving
from studio.playground.worker.channel import Send
from studio.playground.worker.checkpoints import JournalSaver, address, keep_store, restore_store
from studio.playground.worker.code import ProjectCode, RunProblem
from studio.playground.worker.edits import set_input
from studio.playground.worker.fit import graph_around, require_joins, require_questions
from studio.playground.worker.history import inherit
from studio.playground.worker.journal import Began, Journal, Saved
from studio.playground.worker.listening import listening, score_of
from studio.playground.worker.loading import Runnable, compiled
from studio.playground.worker.reviews import local_desk
from studio.playground.worker.served import ServedTurn
from studio.playground.worker.steps import Steps
from studio.playground.worker.values import to_json
from studio.playground.worker.visits import Visits, current_visit
from studio.runtime.serving.flows.agent import default_context
from studio.runtime.serving.flows.inputs import InvalidInput, graph_input
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.tracing import EvaluationReport
from studio.runtime.verification.review.desk import awaited_review, using_desk


class Execution:
    def __init__(self, request: Request, code: ProjectCode, send: Send) -> None:
        self._request = request
        self._code = code
        self._send = send
        self._thread = request.turn.thread if request.turn else request.run_id
        self._history = inherit(request.start)
        self._journal = Journal(request.journal, self._history.entries)
        self._visits = Visits(self._history, self._journal, code, send)
        self._steps = Steps(self._visits, send)
        self._saver = JournalSaver(self._journal, self._steps)

    def run(self, entry: object, loop: asyncio.AbstractEventLoop) -> Ended:
        with (
            listening(self.hear_score, self._send, self.visit_at),
            using_desk(partial(local_desk, self._request)),
        ):
            work = self._serve(entry) if self._request.served else self._run(entry)
            return loop.run_until_complete(work)

    def hear_score(self, report: EvaluationReport) -> None:
        visit = self.visit_at(report.langgraph_checkpoint_ns or "")
        self._send(Scored(score_of(report, visit, self._code)))

    def visit_at(self, namespace: str) -> VisitKey:
        visit = self._visits.of_task(namespace.rpartition(":")[2])
        return visit or (self._visits.path_in(current_visit(), namespace), 1)

    async def _serve(self, entry: object) -> Ended:
        async with serving(entry, self._request.file) as reached:
            kept = self._history, self._journal, self._saver, self._visits
            turn = ServedTurn(
                reached.served, self._request, self._thread, *kept, self._send, self._code
            )
            return await self._end_of(turn.run(), reached)

    async def _end_of(self, turn: Awaitable[Ended], reached: Reached) -> Ended:
        try:
            return await turn
        except RunProblem:
            raise
        except Exception as error:
            # A wrong answer is found once the agent has returned, on no line of its own.
            failure = self._code.failure(error)
            place = failure.place or self._code.place(reached.frames)
            if isinstance(error, TurnFailed):
                # It was raised on purpose, and says all that a caller is told.
                failure = replace(failure, traceback="")
            return Ended("failed", failure=replace(failure, place=place))

    async def _run(self, entry: object) -> Ended:
        config: RunnableConfig = {"configurable": {"thread_id": self._thread}}
        store = InMemoryStore()
        offers: dict[str, object] = {"config": config, "checkpointer": self._saver, "store": store}
        async with AsyncExitStack() as stack:
            graph = await compiled(entry, self._request, offers, stack)
            graph = graph.copy({"checkpointer": self._saver, "store": graph.store or store})
            self._saver.restore(self._thread, self._history.entries)
            restore_store(graph.store, self._history.entries)
            given = await self._prepare(graph, config)
            output = await self._stream(graph, given, self._replay_address() or config)
            keep_store(graph.store, self._journal)
            state = await graph.aget_state(config, subgraphs=True)
        return self._ended(output, state)

    def _ended(self, output: object, state: StateSnapshot) -> Ended:
        questions = tuple(self._questions(state, ""))
        turn = self._request.turn
        return Ended(
            waiting_status(questions) if questions else "completed",
            to_json(output),
            chat.answer_in(output),
            questions=questions,
            said=chat.said_after(output, turn.message_id) if turn else (),
        )

    async def _prepare(self, graph: Runnable, config: RunnableConfig) -> object:
        """Check that the start still fits the flow, and return what to give the graph."""
        start, target, turn = self._request.start, self._history.target, self._request.turn
        if isinstance(start, Resume):
            for node in start.nodes:
                graph_around(graph, node)
            self._require_joins(graph, start.nodes)
            state = await graph.aget_state(config)
            require_questions(state, start.answers, start.nodes[0])
            # A review takes no value, and one left over would answer the node's next question.
            held = {each.id for each in state.interrupts if awaited_review(each.value)}
            answers = {id: answer for id, answer in start.answers.items() if id not in held}
            return Command(resume=answers) if answers else None
        if isinstance(start, Rerun) and target:
            around = graph_around(graph, target.visit[0])
            self._require_joins(graph, [target.visit[0]])
            set_input(self._saver, self._thread, around, target, start.edit)
            return None
        return self._input(graph, self._request.input, turn.message_id if turn else None)

    def _input(self, graph: Runnable, given: Any, message_id: str | None = None) -> object:
        try:
            return graph_input(graph, given, message_id, on_ignored=partial(print, file=sys.stderr))
        except InvalidInput as error:
            raise RunProblem("invalid_input", error.message) from None

    def _require_joins(self, graph: Runnable, nodes: Sequence[str]) -> None:
        """In the graph around each of these nodes, and in the graphs around that."""
        latest = {
            visit.visit[0]: visit for visit in self._history.entries if isinstance(visit, Began)
        }
        if target := self._history.target:
            latest[target.visit[0]] = target
        require_joins(self._saver, self._thread, "", graph)
        for path, visit in latest.items():
            if visit.namespace and any(f"{node}/".startswith(f"{path}/") for node in nodes):
                require_joins(self._saver, self._thread, visit.namespace, graph_around(graph, path))

    def _replay_address(self) -> RunnableConfig | None:
        """A subgraph that keeps its state between calls would take a re-run for a resumption of
        its last call, unless the checkpoint is named. Its parallel branches then run again too."""
        target, entries = self._history.target, self._history.entries
        if target and any(isinstance(e, Saved) and e.namespace == target.visit[0] for e in entries):
            saved = self._saver.get_tuple(address(self._thread, ""))
            return saved.config if saved else None
        return None

    def _context(self, graph: Runnable) -> object:
        return default_context(graph)

    async def _stream(self, graph: Runnable, given: object, config: RunnableConfig) -> object:
        options: dict[str, Any] = {
            "config": {**config, "callbacks": [self._visits]},
            "context": self._context(graph),
            # So that the journal holds a step's checkpoint before the step begins.
            "durability": "sync",
        }
        if self._request.turn is None:
            return await graph.ainvoke(given, **options)
        # Only in a chat: asking for tokens makes a model's client use its streaming API.
        options |= {"stream_mode": ["values", "messages"], "output_keys": graph.output_channels}
        output = None
        async for namespace, mode, payload in graph.astream(given, subgraphs=True, **options):
            if mode == "values" and not namespace:
                output = payload
            elif mode == "messages" and (event := chat.streamed(*payload)):
                self._send(event)
        return output

    def _questions(self, state: StateSnapshot, prefix: str) -> list[Question]:
        questions = []
        for task in state.tasks:
            inner = task.state if isinstance(task.state, StateSnapshot) else None
            asked = [i for i in task.interrupts if i.id in self._visits.askers]
            if asked:
                questions += [
                    Question(
                        self._visits.askers[i.id], i.id, to_json(i.value), awaited_review(i.value)
                    )
                    for i in asked
                ]
            elif task.name in state.next and task.result is None:
                found = self._questions(inner, f"{prefix}{task.name}/") if inner else []
                questions += found or [Question(prefix + task.name)]
        return questions
