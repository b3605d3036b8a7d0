"""One run of one case: the Playground's execution, with a turn for each of the user's replies."""

import asyncio
import copy
import inspect
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from pydantic import JsonValue

from studio.playground.protocol import Ended, Request, Turned
from studio.playground.worker import chat
from studio.playground.worker.capture import Reached
from studio.playground.worker.cases.desk import UnattendedDesk
from studio.playground.worker.cases.line import Line
from studio.playground.worker.checkpoints import private_store
from studio.playground.worker.code import ProjectCode
from studio.playground.worker.execution import Execution
from studio.playground.worker.loading import Runnable, compiled
from studio.playground.worker.messages import read_message
from studio.playground.worker.served import ServedTurn
from studio.playground.worker.values import to_json
from studio.runtime.evaluation.messages import content_text
from studio.runtime.serving.adapters import AgentAdapter
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.flows.agent import FlowAgent
from studio.runtime.serving.flows.answers import AnswerRule
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import AgentRequest, Completed, InputRequired
from studio.runtime.tracing import trace
from studio.runtime.verification.review.desk import using_desk
from studio.runtime.verification.review.records import Owner


class CaseExecution(Execution):
    def __init__(self, flow: Request, line: Line, code: ProjectCode) -> None:
        order = line.order
        super().__init__(replace(flow, input=order.input, run_id=order.run_id), code, line.send)
        self.line = line
        self._settings: dict[str, Any] = {"request_context": order.context}
        if order.world is not None:
            self._settings["world"] = order.world

    async def play(self, entry: object) -> None:
        desk = UnattendedDesk(Owner(run_id=self._request.run_id))
        try:
            with trace("playground"), using_desk(lambda: desk):
                if isinstance(entry, Reached):
                    last = await self._play_served(entry)
                else:
                    last = await self._play_flow(entry)
        except BaseException as error:
            last = Turned(Ended("failed", failure=self._code.failure(error)))
        self.line.send(last)

    async def _play_flow(self, entry: object) -> Turned:
        config: RunnableConfig = {"configurable": {**self._settings, "thread_id": self._thread}}
        store = private_store(None)
        offers: dict[str, object] = {"config": config, "checkpointer": self._saver, "store": store}
        async with AsyncExitStack() as stack:
            graph = await compiled(entry, self._request, offers, stack)
            own = store if graph.store in (None, store) else private_store(graph.store)
            graph = _uncached(graph, checkpointer=self._saver, store=own)
            given = self._input(graph, self._request.input)
            while True:
                output = await self._stream(graph, given, config)
                state = await graph.aget_state(config, subgraphs=True)
                ended = self._ended(output, state)
                answer = Content() if ended.questions else self._answer_in(graph, output)
                turned = self._turned(ended, answer, state.values)
                if not self._goes_on(ended):
                    return turned
                said = await self._reply_to(turned)
                if ended.questions:
                    asked = ended.questions[0].id
                    given = Command(resume={asked: said}) if asked else None
                else:
                    given = self._input(graph, said if isinstance(said, dict) else str(said))

    def _context(self, graph: Runnable) -> object:
        """A field of its `context_schema` gets the value that the case has under its name."""
        with suppress(Exception):
            schema: Any = graph.context_schema
            fields = {name for base in schema.__mro__ for name in inspect.get_annotations(base)}
            stated = self.line.order.context.items()
            return schema(**{name: value for name, value in stated if name in fields})
        return super()._context(graph)

    async def _play_served(self, reached: Reached) -> Turned:
        kept = self._history, self._journal, self._saver, self._visits
        turn = ServedTurn(
            reached.served, self._request, self._thread, *kept, self._send, self._code
        )
        turn.settings, agent = self._settings, _own_agent(reached.served.agent)
        agent = agent.kept_in(self._saver, "") if agent.has_threads else agent
        request, number = self._message(self._request.input, 0), 0
        while True:
            ended = await self._end_of(turn.answer(agent, request), reached)
            end, answer, state = None if ended.failure else turn.end, Content(), None
            if isinstance(end, Completed):
                answer = reached.served.answer(request, end)
                state = end.output if isinstance(end.output, Mapping) else ended.output
            turned = self._turned(ended, answer, state)
            if not self._goes_on(ended):
                return turned
            reply = self._message(await self._reply_to(turned), number := number + 1)
            if isinstance(end, InputRequired):
                earlier = (*request.earlier, replace(request, earlier=()))
                reply = replace(
                    reply, task_id=request.task_id, resumed=True, state=end.state, earlier=earlier
                )
            request = reply

    def _message(self, said: object, number: int) -> AgentRequest:
        message = read_message(said if isinstance(said, str | dict) else {"value": said})
        id = f"{self._request.run_id}-{number}"
        return AgentRequest(
            message.text,
            message.data,
            message.files,
            context_id=self._thread,
            task_id=id,
            message_id=id,
            metadata={"request_context": self.line.order.context},
        )

    def _answer_in(self, graph: Runnable, output: object) -> Content:
        """What a caller of the served flow would get, else what its last step wrote."""
        with suppress(ValueError, TypeError):
            return AnswerRule(graph, None).completed(output).answer or _returned_directly(output)
        if text := chat.answer_in(output):
            return Content(text)
        written = self._steps.last_written
        text = max((it for it in written.values() if isinstance(it, str)), key=len, default="")
        with suppress(ValueError):
            return checked_content(text, to_json(written) or ())
        return Content()

    def _turned(self, ended: Ended, answer: Content, state: object) -> Turned:
        ended = replace(ended, answer=answer.text[: chat.MAX_TEXT])
        data, world = tuple(map(to_json, answer.data)), self.line.order.world
        if world is None:
            return Turned(ended, data)
        return Turned(ended, data, to_json(state), to_json(world))

    def _goes_on(self, ended: Ended) -> bool:
        return self.line.order.world is not None and ended.status in ("completed", "interrupted")

    async def _reply_to(self, turned: Turned) -> JsonValue:
        """If the user has nothing more to say, Studio stops the case here."""
        return await asyncio.wrap_future(self.line.ask(None, turned))


def _returned_directly(output: object) -> Content:
    """An agent ends on a tool's message if the tool has `return_direct`."""
    messages = output.get("messages") if isinstance(output, Mapping) else output
    last = messages[-1] if isinstance(messages, list) and messages else None
    return Content(content_text(last.content) if isinstance(last, ToolMessage) else "")


def _uncached(graph: Runnable, **others: object) -> Runnable:
    # A cached node would give one case another's output, and skip its evaluators.
    return graph.copy({**others, "cache": None})


def _own_agent(agent: Agent) -> Agent:
    if not isinstance(agent, FlowAgent | AgentAdapter):
        return agent
    own = copy.copy(agent)
    if isinstance(own, FlowAgent):
        own.graph = _uncached(own.graph, store=private_store(own.graph.store))
    elif own.has_threads:
        own._inner = _own_agent(own._inner)
    return own
