"""The request that a harness was given, and the state that its generator gets."""

from collections.abc import Sequence
from typing import Any

from studio.runtime.evaluation.copies import detached, with_fields
from studio.runtime.evaluation.projection import project
from studio.runtime.evaluation.states import fields_of
from studio.runtime.flow.harness.record import misconfigured
from studio.runtime.flow.harness.wording import as_message, messages_in, with_more_text
from studio.runtime.serving.parts import checked_content

_USUAL_FIELDS = ("input_text", "input", "messages")


class Request:
    """The state as the flow gave it, which nothing that the generator does can change."""

    def __init__(self, state: Any, input_key: str | None) -> None:
        self.state = state
        self.fields = fields = fields_of(state) or {}
        named = [input_key] if input_key else _USUAL_FIELDS
        if (key := next((each for each in named if _is_request(fields.get(each))), None)) is None:
            raise misconfigured(
                f"The harness found no request in {input_key or 'messages'!r}. Name the state's "
                "field of text or of messages that holds it in input_key."
            )
        self.key = key
        self.chat_key = "messages" if isinstance(fields[key], str) else key
        self.messages = messages_in(fields.get(self.chat_key))
        self.context = project(None, state, input_key=key).context
        self.content = checked_content(self.context.input_text, self.context.input_data)

    def state_for(self, corrections: Sequence[str], transcript: Sequence[Any]) -> Any:
        changes: dict[str, Any] = {}
        if transcript or self.key == self.chat_key:
            changes[self.chat_key] = [*self.corrected_messages(corrections), *transcript]
        if corrections and self.key != self.chat_key:
            changes[self.key] = with_more_text(self.fields[self.key], note_of(corrections))
        return detached(with_fields(self.state, changes))

    def corrected_messages(self, corrections: Sequence[str]) -> list[Any]:
        messages = list(self.messages)
        if corrections and self.key == self.chat_key:
            last = max(place for place, each in enumerate(messages) if _is_human(each))
            messages[last] = with_more_text(messages[last], note_of(corrections))
        return messages


def note_of(corrections: Sequence[str]) -> str:
    return "\n".join(["Corrections for this attempt:", *(f"- {each}" for each in corrections)])


def _is_request(value: object) -> bool:
    return any(map(_is_human, messages_in(value)))


def _is_human(message: Any) -> bool:
    return as_message(message).role == "human"
