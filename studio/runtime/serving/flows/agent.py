"""Running a compiled flow for one turn."""

import copy
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command
from pydantic import ValidationError

from studio.runtime.evaluation.messages import content_text, newest_first
from studio.runtime.langchain_run import case_settings
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.flows.answers import AnswerRule
from studio.runtime.serving.flows.inputs import refusal_of, request_input
from studio.runtime.serving.flows.mending import sound_start
from studio.runtime.serving.flows.pauses import BREAKPOINT, question_of, resume_value
from studio.runtime.serving.flows.speakers import Speakers
from studio.runtime.serving.turns import AgentRequest, InputRequired, OnToken, TurnEnd
from studio.runtime.verification.review.desk import awaited_review

logger = logging.getLogger("studio.runtime.serving")

Flow = Pregel[Any, Any, Any, Any]


class FlowAgent(Agent):
    """One thread of the flow holds each conversation."""

    has_threads = True

    def __init__(
        self,
        graph: Flow,
        *,
        output_key: str | None = None,
        stream_from: Sequence[str] | None = None,
    ) -> None:
        self.graph = graph
        self.answer_rule = AnswerRule(graph, output_key)
        self._speakers = Speakers(graph, stream_from)
        self._thread_prefix = ""

    def kept_in(self, checkpointer: BaseCheckpointSaver[Any], thread_prefix: str) -> "FlowAgent":
        own = self.graph.checkpointer
        if isinstance(own, BaseCheckpointSaver) and not isinstance(own, InMemorySaver):
            logger.warning(
                "The flow's %s is not used: a served flow's checkpoints are kept with its tasks.",
                type(own).__name__,
            )
        twin = copy.copy(self)
        twin.graph = self.graph.copy({"checkpointer": checkpointer})
        twin._thread_prefix = thread_prefix
        return twin

    def state_types(self) -> list[object]:
        flows = [self.graph, *(inner for _, inner in self.graph.get_subgraphs(recurse=True))]
        types: list[object] = []
        for flow in flows:
            channels = getattr(flow, "channels", {}).values()
            types += [getattr(channel, "ValueType", None) for channel in channels]
            types += flow.builder.schemas if isinstance(flow, CompiledStateGraph) else ()
        return types

    async def take_turn(self, request: AgentRequest, on_token: OnToken | None = None) -> TurnEnd:
        thread = self._thread_prefix + request.context_id
        config: RunnableConfig = {"configurable": {**case_settings(), "thread_id": thread}}
        progress = _Progress(**request.state) if request.resumed else _Progress()
        if not request.resumed:
            given = request_input(self.graph, request)
        elif progress.interrupt_id:
            given = Command(resume={progress.interrupt_id: resume_value(request)})
        else:
            given = None
        start = config if request.resumed else await sound_start(self.graph, config)
        try:
            state = await self._run(given, start, progress, on_token)
        except ValidationError as error:
            if not progress.written and (refusal := refusal_of(self.graph, error)):
                raise refusal from None
            raise
        snapshot = await self.graph.aget_state(config)
        # Parallel interrupts are asked one by one: those left unanswered are raised again.
        asked = [each for task in snapshot.tasks if task.result is None for each in task.interrupts]
        asked = asked or list(snapshot.interrupts)
        if not asked and not snapshot.next:
            return self.answer_rule.completed(progress.fresh(state, self.answer_rule.fields))
        # A review takes no value, and one left over would answer the node's next question.
        takes_reply = bool(asked) and not awaited_review(asked[0].value)
        progress.interrupt_id = asked[0].id if takes_reply else None
        question = question_of(asked[0].value) if asked else InputRequired(BREAKPOINT)
        return replace(question, state=progress)

    async def _run(
        self, given: object, config: RunnableConfig, progress: "_Progress", on_token: OnToken | None
    ) -> object:
        options: dict[str, Any] = {
            # Only on request: asking for tokens makes a model's client use its streaming API.
            "stream_mode": ["values", "updates", *(["messages"] if on_token else [])],
            "output_keys": self.graph.output_channels,
            "subgraphs": True,
            "context": default_context(self.graph),
            # The default would run a finished node again after a crash.
            "durability": "sync",
        }
        state: object = None
        events: Any = self.graph.astream(given, config, **options)
        async for namespace, mode, payload in events:
            if mode == "messages" and on_token:
                self._pass_on(payload[0], payload[1], on_token)
            elif mode == "updates" and not namespace:
                progress.note_writes(payload, state)
            elif mode == "values" and not namespace:
                state = payload
                progress.note_state(state)
        return state

    def _pass_on(self, chunk: Any, metadata: Mapping[str, Any], on_token: OnToken) -> None:
        namespace = metadata.get("langgraph_checkpoint_ns", "")
        speaks = isinstance(chunk, AIMessageChunk) and self._speakers.include(namespace)
        if speaks and (text := content_text(chunk.content)):
            on_token(str(chunk.id), text)


def default_context(graph: Flow) -> Any:
    """As LangGraph's own server does, give nodes the context's defaults, if all fields have one."""
    with suppress(Exception):
        return graph.context_schema() if graph.context_schema else None
    return None


@dataclass(slots=True)
class _Progress:
    """What a task has done so far. It tells this task's answer from an earlier task's."""

    interrupt_id: str | None = None
    written: list[str] = field(default_factory=list)
    earlier_reply: list[object] | None = None

    def note_writes(self, updates: Mapping[str, object], before: object) -> None:
        held = before if isinstance(before, Mapping) else {}
        for update in updates.values():
            for each in update if isinstance(update, list) else [update]:
                if isinstance(each, Mapping):
                    new = [name for name in each if not _is_passed_on(name, each, held)]
                    self.written += [name for name in new if name not in self.written]

    def note_state(self, state: object) -> None:
        if self.earlier_reply is None:
            # With an output schema, the first state that shows may already hold a node's work.
            self.earlier_reply = [] if "messages" in self.written else _last_reply(state)

    def fresh(self, state: object, answer_fields: Sequence[str]) -> object:
        if not isinstance(state, Mapping):
            return state
        stale = [name for name in answer_fields if name not in self.written]
        if "messages" in answer_fields and _last_reply(state) == self.earlier_reply:
            stale.append("messages")
        return {name: value for name, value in state.items() if name not in stale}


def _is_passed_on(name: str, update: Mapping[str, Any], held: Mapping[str, Any]) -> bool:
    """A subgraph, and `{**state, ...}`, hand back the very objects that they left alone."""
    value = update[name]
    # Python shares its shortest strings, so there the same object shows nothing.
    is_telling = isinstance(value, list | dict) or (isinstance(value, str) and len(value) > 1)
    return len(update) > 1 and is_telling and value is held.get(name)


def _last_reply(state: object) -> list[object]:
    messages = state.get("messages") if isinstance(state, Mapping) else None
    replies = [message for message in newest_first(messages) if message.role == "ai"]
    return [len(replies), str(replies[0].id), replies[0].text] if replies else []
