"""Any agent, as one thing that takes a turn."""

import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from studio.runtime.evaluation.messages import content_text
from studio.runtime.evaluation.outputs import RuntimeOutput
from studio.runtime.langchain_run import loaded_instance
from studio.runtime.serving.answers import answer_in, turn_end
from studio.runtime.serving.threads import called, iterated
from studio.runtime.serving.turns import AgentRequest, OnToken, TurnEnd

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

_ENTRY_POINTS = ("dispatch", "invoke", "stream")


class Agent:
    """What a server runs."""

    has_threads = False
    """Whether a conversation's turns share checkpoints, and so must run one at a time."""

    recovers = False
    """Whether a turn that was cut off may be taken again, because it goes on where it stopped."""

    def kept_in(self, checkpointer: "BaseCheckpointSaver[Any]", thread_prefix: str) -> "Agent":
        """For an agent that has threads: the same one with this checkpointer."""
        return self

    def state_types(self) -> list[object]:
        """Annotations that name the classes which its stored state may hold."""
        return []

    async def take_turn(self, request: AgentRequest, on_token: OnToken | None = None) -> TurnEnd:
        """`on_token` is given when the caller streams. The agent's own exceptions pass through."""
        raise NotImplementedError


def as_agent(
    agent: object, *, output_key: str | None = None, stream_from: Sequence[str] | None = None
) -> Agent:
    if loaded_instance(agent, "langgraph.graph.state", "StateGraph"):
        raise TypeError("agent is a graph builder. Pass what its compile() returns.")
    if loaded_instance(agent, "langgraph.pregel", "Pregel"):
        from studio.runtime.serving.flows.agent import FlowAgent

        return FlowAgent(agent, output_key=output_key, stream_from=stream_from)  # type: ignore[arg-type]
    if output_key is not None or stream_from is not None:
        raise TypeError("output_key and stream_from are for a compiled flow, and agent is none.")
    return agent if isinstance(agent, Agent) else CodeAgent(agent)


class CodeAgent(Agent):
    """A function of the request, or an object with `dispatch`, `invoke` or `stream`."""

    def __init__(self, agent: object) -> None:
        if isinstance(agent, type):
            raise TypeError(f"agent is the class {agent.__name__}. Pass an instance of it.")
        self.agent = agent
        methods = {name: getattr(agent, name, None) for name in _ENTRY_POINTS}
        entries = {name: method for name, method in methods.items() if callable(method)}
        self._whole = checked_entry(next(iter(entries.values()), agent), "agent")
        self._streaming = checked_entry(entries.get("stream", self._whole), "agent.stream")

    async def take_turn(self, request: AgentRequest, on_token: OnToken | None = None) -> TurnEnd:
        return turn_end(await self.returned(request, on_token))

    async def returned(self, request: AgentRequest, on_token: OnToken | None = None) -> object:
        """What the code gave, before it is read as an answer."""
        return await returned_by(self._streaming if on_token else self._whole, request, on_token)


def checked_entry(entry: Any, argument: str) -> Callable[[Any], object]:
    if not callable(entry):
        raise TypeError(
            f"{argument} must be a function, an object with dispatch, invoke or stream, or a "
            f"compiled flow, not {type(entry).__name__}."
        )
    try:
        inspect.signature(entry).bind(None)
    except TypeError:
        raise TypeError(f"{argument} must take one argument, the request.") from None
    return entry  # type: ignore[no-any-return]


async def returned_by(
    entry: Callable[[Any], object], request: AgentRequest, on_token: OnToken | None
) -> object:
    """A generator returns its last item that is no piece of text, with its pieces for a text."""
    result = await called(entry, request)
    items: Any = iterated(result) if isinstance(result, Iterator) else result
    if not isinstance(items, AsyncIterator):
        return result
    pieces: list[str] = []
    whole = None
    item: Any
    try:
        async for item in items:
            if loaded_instance(item, "langchain_core.messages.ai", "AIMessageChunk"):
                item = content_text(item.content)
            if not isinstance(item, str):
                whole = whole if item is None else item
            elif item:
                pieces.append(item)
                if on_token:
                    on_token("", item)
    finally:
        if isinstance(items, AsyncGenerator):
            await items.aclose()
    text = "".join(pieces)
    if text and isinstance(whole, RuntimeOutput | Mapping):
        # Sources or files that follow the streamed text belong to it.
        last = answer_in(whole)
        whole = RuntimeOutput(text, last.data, last.files) if last and not last.text else whole
    return text if whole is None else whole
