"""Calling the generator and its tools. Trying a broken call again is no new attempt."""

import asyncio
import math
from collections.abc import Collection
from typing import Any

from langchain_core.messages import convert_to_messages
from langchain_core.runnables import Runnable

from studio.runtime.evaluation.copies import with_fields
from studio.runtime.evaluation.states import field_value
from studio.runtime.flow.harness.drafts import Draft, Drafts
from studio.runtime.flow.harness.isolation import Room
from studio.runtime.flow.harness.metering import stated_usage
from studio.runtime.flow.harness.record import HarnessStopped, misconfigured
from studio.runtime.flow.harness.requests import Request
from studio.runtime.flow.harness.wording import messages_in, update_fields
from studio.runtime.models.errors import ModelError
from studio.runtime.models.retrying import is_cut_off, pause_before_retry
from studio.runtime.serving.turns import TurnFailed


class Generation:
    """The generator's side of one visit. The judge sees none of it."""

    def __init__(
        self,
        generator: Runnable[Any, Any],
        tools: Runnable[Any, Any] | None,
        request: Request,
        drafts: Drafts,
        room: Room,
        max_transport_retries: int,
    ) -> None:
        self._generator = generator
        self._tools = tools
        self._request = request
        self.drafts = drafts
        self._room = room
        self._retries_left = max_transport_retries
        self.corrections: dict[str, str] = {}
        """The latest for each criterion, so that a later attempt doesn't undo an earlier fix."""
        self.transcript: list[Any] = []
        """The rounds of tools. A new attempt builds on them, and needn't call them again."""
        self.inner_messages: list[Any] = []
        """All that the generator last returned, with the results of tools that it ran itself."""

    @property
    def has_tools(self) -> bool:
        return self._tools is not None

    async def draft(self) -> Draft:
        corrections, meter, tries = list(self.corrections.values()), self._room.meter, 0
        while True:
            watch, spent = self._room.watch(), len(meter.usage)
            state = self._request.state_for(corrections, self.transcript)
            meter.admit_call("", "")
            try:
                returned = await self._room.run(self._generator, state, watch)
                break
            except Exception as error:
                meter.raise_refusal()
                # Our own client has had its retries, and a tool's work must not be done twice.
                is_safe = not (isinstance(error, ModelError) or watch.heard_a_tool)
                if not (self._retries_left and is_safe and is_cut_off(error)):
                    raise _failure("The generator", error) from error
            self._retries_left, tries = self._retries_left - 1, tries + 1
            meter.retries += 1
            await asyncio.sleep(pause_before_retry(min(tries, 3), {}, math.inf) or 0)
        meter.raise_refusal()
        self.inner_messages = messages_in(
            field_value(update_fields(returned), self._request.chat_key)
        )
        draft = self.drafts.of(returned, corrections, self.transcript)
        if len(meter.usage) == spent and (stated := stated_usage(draft.message)):
            meter.settled.append(stated)
        return draft

    async def call_tools(self, draft: Draft, approved: Collection[str]) -> None:
        assert self._tools, "without them, the flow makes the calls"
        asked = [*self.transcript, *convert_to_messages([draft.message])]
        state = self._request.state_for((), asked)
        state = with_fields(
            state, {"messages": convert_to_messages([*self._request.messages, *asked])}
        )
        try:
            returned = await self._room.run(self._tools, state, self._room.watch(approved))
        except Exception as error:
            self._room.meter.raise_refusal()
            raise _failure("A tool", error) from error
        self._room.meter.raise_refusal()
        if not isinstance(returned, dict):
            raise misconfigured("A harness's tool can't return a Command, which changes the state.")
        self.transcript = [*asked, *returned["messages"]]


def _failure(who: str, error: Exception) -> HarnessStopped:
    """An exception's own text may quote the draft, and LangGraph would stream it."""
    if isinstance(error, TurnFailed):
        return HarnessStopped(error.message, code=error.code, retryable=error.retryable)
    return HarnessStopped(f"{who} raised {type(error).__name__}.", code="HARNESS_GENERATOR_FAILED")
