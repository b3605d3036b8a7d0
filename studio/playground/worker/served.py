"""One turn of a served agent, recorded as a visit. A served flow's own visits are inside it."""

import json
import secrets
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.constants import END, START

from studio.playground.protocol import (
    Change,
    Changed,
    Ended,
    Failure,
    Question,
    Request,
    Rerun,
    Resume,
    Retry,
    Routed,
    Said,
    Streamed,
    waiting_status,
)
from studio.playground.worker.channel import Send
from studio.playground.worker.chat import MAX_TEXT
from studio.playground.worker.checkpoints import JournalSaver, keep_store, restore_store
from studio.playground.worker.code import ProjectCode, RunProblem
from studio.playground.worker.edits import revive, set_input
from studio.playground.worker.fit import graph_around, require_joins
from studio.playground.worker.history import History
from studio.playground.worker.journal import TURN, Journal, Returned
from studio.playground.worker.messages import as_fields, evaluated_message, read_message
from studio.playground.worker.packing import Lost, Packed, unpack
from studio.playground.worker.values import to_json
from studio.playground.worker.visits import Visits
from studio.runtime.langchain_run import loaded_instance
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.definition import ServedAgent
from studio.runtime.serving.flows.agent import FlowAgent
from studio.runtime.serving.flows.inputs import InvalidInput
from studio.runtime.serving.parts import Content
from studio.runtime.serving.turns import (
    AgentRequest,
    InputRequired,
    TurnEnd,
    TurnFailed,
    evaluated_input,
)
from studio.runtime.verification.review.desk import awaited_review


def node_of(served: ServedAgent) -> str:
    """What the canvas calls the one node."""
    leads = loaded_instance(served.agent, "studio.runtime.orchestrator.turn", "Orchestrator")
    return "orchestrator" if leads or _is_workflow(served.agent) else "agent"


def _is_workflow(agent: Agent) -> bool:
    return loaded_instance(agent, "studio.runtime.orchestrator.agent", "WorkflowAgent")


@dataclass
class ServedTurn:
    served: ServedAgent
    order: Request
    thread: str
    history: History
    journal: Journal
    saver: JournalSaver
    visits: Visits
    send: Send
    code: ProjectCode
    settings: dict[str, Any] = field(default_factory=dict)
    """What a case adds to the config of the agent, and of its flow."""
    end: TurnEnd | None = None
    """Of the last turn that didn't fail."""

    async def run(self) -> Ended:
        return await self.answer(self._restored(), self._request())

    async def answer(self, agent: Agent, request: AgentRequest) -> Ended:
        node = self.visits.scope = node_of(self.served)
        given = self._going_on(agent, request) if self._reruns_a_node else request
        self.send(Routed(START, node))
        visit = self.visits.begin_turn(evaluated_input(request), as_fields(request))
        try:
            take = self._take_steps if _is_workflow(agent) else self._take
            end = await take(agent, given)
            if isinstance(end, Failure):
                self.visits.refuse_turn({"messages": _messages(request), "state": None}, end)
                return Ended("failed", failure=end)
            self.end = end
            if isinstance(end, InputRequired):
                return self._ask(request, end)
            answer = self.served.answer(request, end)
            await self.served.score(request, end)
        except BaseException as error:
            self.visits.fail_turn(error)
            raise
        output = as_fields(answer, "output_")
        self.visits.end_turn(end.output, output)
        changes = (Change(name, "added", None, to_json(value)) for name, value in output.items())
        self.send(Changed(visit, tuple(changes)))
        self.send(Routed(node, END))
        said = (Said("ai", _in_words(answer)),) if self.order.turn and answer else ()
        return Ended("completed", to_json(output), answer.text[:MAX_TEXT], said=said)

    @property
    def _reruns_a_node(self) -> bool:
        return self.history.target is not None and self.history.target.task_id != TURN

    def _restored(self) -> Agent:
        agent = self.served.agent
        if not agent.has_threads:
            return agent
        self.saver.restore(self.thread, self.history.entries)
        if isinstance(agent, FlowAgent):
            restore_store(agent.graph.store, self.history.entries)
        return agent.kept_in(self.saver, "")

    def _request(self) -> AgentRequest:
        start = self.order.start
        if isinstance(start, Resume):
            return self._resumed(read_message(next(iter(start.answers.values()), "")))
        if isinstance(start, Retry):
            # Under its old id, it would only be given the stored failure again.
            return replace(self._resumed(), resumed=False, message_id=secrets.token_hex(6))
        if not isinstance(start, Rerun):
            return self._sent(read_message(self.order.input), self.order.run_id)
        message = evaluated_message(_kept("request", self.history.request))
        if start.edit and not self._reruns_a_node:
            message = read_message(revive(as_fields(message), start.edit.shown, start.edit.typed))
        return self._sent(message, self.order.run_id)

    def _sent(self, message: Content, message_id: str) -> AgentRequest:
        return AgentRequest(
            message.text,
            message.data,
            message.files,
            context_id=self.thread,
            task_id=self.order.run_id,
            message_id=message_id,
        )

    def _resumed(self, *reply: Content) -> AgentRequest:
        ends = [
            e for e in self.history.entries if isinstance(e, Returned) and "/" not in e.visit[0]
        ]
        asked = _kept("question", ends[-1].output if ends else None)
        run_id = self.order.run_id
        *earlier, request = (
            self._sent(message, f"{run_id}-{index}" if index else run_id)
            for index, message in enumerate([*map(read_message, asked["messages"]), *reply])
        )
        return replace(request, resumed=True, state=asked["state"], earlier=tuple(earlier))

    def _going_on(self, agent: Agent, request: AgentRequest) -> AgentRequest:
        """The request that makes a flow go on from the node that is run again."""
        target, start = self.history.target, self.order.start
        assert target, "this is a re-run"
        assert isinstance(start, Rerun), "this is a re-run"
        if not isinstance(agent, FlowAgent):
            raise RunProblem("node_gone", "The agent is no longer a flow. Re-run from the agent.")
        around = graph_around(agent.graph, target.visit[0].partition("/")[2])
        require_joins(self.saver, self.thread, "", agent.graph)
        require_joins(self.saver, self.thread, target.namespace, around)
        set_input(self.saver, self.thread, around, target, start.edit)
        # The answer may have been written by a node that doesn't run again.
        progress = {"written": agent.answer_rule.fields, "earlier_reply": []}
        return replace(request, resumed=True, state=progress)

    async def _take(self, agent: Agent, request: AgentRequest) -> TurnEnd:
        # So that the nodes of any graph that the agent runs are heard, and their scores placed.
        heard = var_child_runnable_config.set(
            {"callbacks": [self.visits], "configurable": self.settings}
        )
        try:
            return await agent.take_turn(request, self._pass_on if self.order.turn else None)
        except InvalidInput as error:
            raise RunProblem("invalid_input", error.message) from None
        finally:
            var_child_runnable_config.reset(heard)
            if isinstance(agent, FlowAgent):
                keep_store(agent.graph.store, self.journal)

    async def _take_steps(self, agent: Agent, request: AgentRequest) -> TurnEnd | Failure:
        # Only a project that has a workflow should pay for importing it.
        from studio.playground.worker.workflow import Narrator

        narrator = Narrator(self.code)
        self.visits.tell = narrator.tell
        try:
            with narrator.listening():
                return await self._take(agent, request)
        except TurnFailed as failed:
            return narrator.failure or Failure(failed.code, failed.message)

    def _pass_on(self, draft: str, text: str) -> None:
        self.send(Streamed(draft, self.visits.scope, text[:MAX_TEXT]))

    def _ask(self, request: AgentRequest, end: InputRequired) -> Ended:
        messages = _messages(request)
        self.visits.pause_turn({"messages": messages, "state": end.state})
        fields = as_fields(end.question)
        value = to_json(fields if len(fields) > 1 else end.question.text)
        review_id = next(filter(None, map(awaited_review, end.question.data)), None)
        question = Question(self.visits.scope, f"question-{len(messages)}", value, review_id)
        return Ended(waiting_status([question]), questions=(question,))


def _messages(request: AgentRequest) -> list[dict[str, Any]]:
    return [as_fields(each) for each in (*request.earlier, request)]


def _kept(name: str, packed: Packed | None) -> Any:
    value = unpack(name, "wasn't kept" if packed is None else packed)
    if isinstance(value, Lost):
        raise RunProblem("state_not_kept", f"The {name} {value.reason}. Run the input again.")
    return value


def _in_words(answer: Content) -> str:
    """A chat shows text, so an answer that has none shows its parts."""
    parts = json.dumps(to_json([*answer.data, *answer.files]), ensure_ascii=False, indent=2)
    return (answer.text if answer.text.strip() else parts)[:MAX_TEXT]
