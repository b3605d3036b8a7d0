"""Agents that wrap another, and the rule that a chain of them must keep.

An adapter holds what it wraps in `agent`, and sets `adds_parts` if it adds parts to an answer.
"""

import copy
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any

from studio.runtime.evaluation.outputs import RuntimeOutput
from studio.runtime.serving.agents import Agent, as_agent, returned_by
from studio.runtime.serving.answers import turn_end
from studio.runtime.serving.turns import AgentRequest, InputRequired, OnToken, TurnEnd

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

MAX_CHAIN = 100


class AgentAdapter(Agent):
    """Wraps any agent. Override `dispatch`, and await `super().dispatch(request)` for its answer.

    Nothing is streamed, so a caller sees only what `dispatch` returns.
    """

    adds_parts = False
    """True if it adds a data or file part to the wrapped agent's answer."""

    sole_part: str | None = None
    """What to call its answer's part, if no other part may come with it."""

    def __init__(self, agent: object) -> None:
        self.agent = agent
        self._inner = as_agent(agent)
        self.has_threads = self._inner.has_threads
        self.recovers = self._inner.recovers
        check_chain(self)

    async def dispatch(self, request: AgentRequest) -> RuntimeOutput | InputRequired:
        end = await self._inner.take_turn(request)
        if isinstance(end, InputRequired):
            return end
        return RuntimeOutput(end.answer.text, end.answer.data, end.answer.files)

    async def invoke(self, request: AgentRequest) -> object:
        return await returned_by(self.dispatch, request, None)

    async def stream(self, request: AgentRequest) -> AsyncIterator[object]:
        """Yields the whole result, once."""
        yield await self.invoke(request)

    async def take_turn(self, request: AgentRequest, on_token: OnToken | None = None) -> TurnEnd:
        return turn_end(await self.invoke(request))

    def kept_in(self, checkpointer: "BaseCheckpointSaver[Any]", thread_prefix: str) -> Agent:
        kept = copy.copy(self)
        kept._inner = self._inner.kept_in(checkpointer, thread_prefix)
        return kept

    def state_types(self) -> list[object]:
        return self._inner.state_types()


def check_chain(agent: object, upstream_parts_policy: str = "replace") -> None:
    """Raise ValueError if one link's part must stand alone, and something would add another."""
    links = list(_links(agent))
    sole = next((link for link in links if isinstance(link, AgentAdapter) and link.sole_part), None)
    if sole is None:
        return
    rule = f"{type(sole).__name__} must answer with its {sole.sole_part} and no other part"
    for link in links:
        if getattr(link, "adds_parts", False) is True:
            name = getattr(link, "__name__", type(link).__name__)
            raise ValueError(f"{rule}, but {name} adds parts. Take it out of the chain.")
    if upstream_parts_policy == "append":
        raise ValueError(
            f'{rule}, but upstream_parts_policy="append" would add the request\'s. Use "replace".'
        )


def _links(link: object) -> Iterator[object]:
    """From the outside in, through bound methods and `functools.wraps` too."""
    # Bounded, as a proxy or a mock may have an `agent` at every depth.
    for _ in range(MAX_CHAIN):
        yield link
        inner = (getattr(link, name, None) for name in ("__self__", "__wrapped__", "agent"))
        if (link := next((each for each in inner if each is not None), None)) is None:
            return
