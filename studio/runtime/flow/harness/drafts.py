"""What the generator is given, and the candidate in what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.copies import detached, with_fields
from studio.runtime.evaluation.messages import Message, read_message
from studio.runtime.evaluation.outputs import Part
from studio.runtime.evaluation.projection import project
from studio.runtime.evaluation.states import field_value, fields_of
from studio.runtime.flow.harness.policy import HarnessPolicy
from studio.runtime.flow.harness.record import HarnessStopped
from studio.runtime.flow.harness.wording import (
    messages_in,
    reworded,
    update_fields,
    updated,
    with_more_text,
    without_text,
)
from studio.runtime.serving.parts import Content, as_data_part, checked_content, plain_json

CORRECTIONS_HEADING = "Corrections for this attempt:"

_USUAL_REQUEST_FIELDS = ("input_text", "input", "messages")


@dataclass(frozen=True, slots=True)
class Draft:
    update: Any
    """What the node returns if this is accepted."""
    content: Content
    value: object
    """The answer as JSON if it is data, and else its text."""
    context: EvaluationContext
    message: Any = None
    """The new AI message, if there is one."""

    @property
    def tool_calls(self) -> tuple[Part, ...]:
        read = read_message(self.message)
        return read.tool_calls if read else ()


class Request:
    """The state as the flow gave it, which nothing that the generator does can change."""

    def __init__(self, policy: HarnessPolicy, state: Any) -> None:
        self._policy = policy
        self._state = state
        self.fields = fields = fields_of(state) or {}
        self.messages = messages_in(fields.get("messages"))
        for key in [policy.input_key] if policy.input_key else _USUAL_REQUEST_FIELDS:
            seen = project(None, state, input_key=key).context
            is_chat = any(map(_is_human, messages_in(fields.get(key)))) and key == "messages"
            if is_chat or isinstance(fields.get(key), str):
                self._key = key
                self.content = checked_content(seen.input_text, seen.input_data)
                return
        raise _misconfigured(
            f"The harness found no request in {policy.input_key or 'messages'!r}. Name the state's "
            "text field that holds it in input_key."
        )

    def state_for(self, corrections: Sequence[str], transcript: Sequence[Any]) -> Any:
        changes = {"messages": [*self.messages, *transcript]} if transcript else {}
        return detached(
            with_fields(self._state, changes | self._corrected(corrections, transcript))
        )

    def draft(self, returned: Any, corrections: Sequence[str], transcript: Sequence[Any]) -> Draft:
        """Corrections, rounds of tools and a subgraph's own drafts are taken back out of it."""
        fields, changes = update_fields(returned), dict[str, Any]()
        corrected = self._corrected(corrections, ())
        if self._key != "messages" and fields.get(self._key, ()) == corrected.get(self._key):
            changes[self._key] = self.fields[self._key]
        message = None
        if (listed := field_value(fields, "messages")) is not None:
            earlier, message = self._sorted(listed, corrected.get("messages", ()), transcript)
            kept = [*earlier, *([] if message is None else [message])]
            if kept != messages_in(listed):
                changes["messages"] = kept
        return self.read(updated(returned, changes) if changes else returned, message)

    def read(self, update: Any, message: Any) -> Draft:
        key, fields = self._policy.output_key, update_fields(update)
        fresh = update
        if "messages" in fields:
            fresh = updated(update, {"messages": [] if message is None else [message]})
        seen = project(fresh, self._state, input_key=self._key, output_key=key).context
        context = replace(seen, output=update)
        if (read := read_message(message)) and read.tool_calls:
            return Draft(update, Content(), "", context, message)
        stated = field_value(fields, key) if key and key != "messages" else None
        try:
            if not (seen.output_text or stated is None or _is_text_or_chat(stated)):
                value = plain_json(stated)
                content = checked_content("", as_data_part(value))
                context = replace(context, output_data=content.data, output_unread=False)
                return Draft(update, content, value, context, message)
            content = checked_content(seen.output_text, seen.output_data, seen.output_files)
        except (TypeError, ValueError):
            raise _misconfigured("The generator's answer is neither text nor JSON.") from None
        if seen.output_unread:
            raise _misconfigured(
                f"The harness found no answer in {key or 'messages'!r}. Name the field that the "
                "generator returns it in, in output_key."
            )
        value = content.data[0] if len(content.data) == 1 and not content.text else content.text
        return Draft(update, content, value, context, message)

    def with_answer(self, draft: Draft, old: str | None, text: str) -> Draft:
        """`old` is None for a draft that has no text to replace."""
        key = self._policy.output_key
        if old is not None:
            update = reworded(draft.update, old, text)
        elif draft.content:
            update = draft.update
        elif key and key != "messages":
            update = updated(draft.update, {key: text})
        else:
            update = reworded(draft.update, _read(draft.message).text, text)
        messages = messages_in(field_value(update_fields(update), "messages"))
        return self.read(update, messages[-1] if draft.message is not None else None)

    def only_the_calls(self, draft: Draft) -> Any:
        """For the flow's own tool node. Any text beside the calls was never judged."""
        *earlier, _ = messages_in(field_value(update_fields(draft.update), "messages"))
        return updated(
            draft.update, {"messages": [*earlier, without_text(draft.message)]}, only=True
        )

    def _corrected(self, corrections: Sequence[str], transcript: Sequence[Any]) -> dict[str, Any]:
        if not corrections:
            return {}
        note = "\n".join([CORRECTIONS_HEADING, *(f"- {each}" for each in corrections)])
        if self._key != "messages":
            return {self._key: with_more_text(self.fields[self._key], note)}
        messages = list(self.messages)
        last = max(index for index, each in enumerate(messages) if _is_human(each))
        messages[last] = with_more_text(messages[last], note)
        return {"messages": [*messages, *transcript]}

    def _sorted(
        self, returned: Any, corrected: Sequence[Any], transcript: Sequence[Any]
    ) -> tuple[list[Any], Any]:
        """The flow's own messages that came back, as they were, and the last new one of an AI."""
        pairs = list(zip(corrected or self.messages, self.messages, strict=True))
        pairs += [(each, None) for each in transcript]
        listed = messages_in(returned)
        if len(listed) == 1 and _read(listed[0]).role == "ai":
            # Not an echo, though a model's cache may give it the id and text of an earlier one.
            return [], listed[0]
        earlier, new = [], []
        for place, each in enumerate(listed):
            found = [own for given, own in pairs if _is_same(given, each)]
            if place < len(pairs) and _is_alike(pairs[place][0], each):
                found = [pairs[place][1]]
            if found or getattr(each, "type", None) == "remove":
                earlier.append(found[0] if found else each)
            elif _read(each).role == "ai":
                new.append(each)
        return [each for each in earlier if each is not None], new[-1] if new else None


def _read(message: Any) -> Message:
    return read_message(message) or Message(
        "human" if isinstance(message, str) else "other", message
    )


def _is_human(message: Any) -> bool:
    return _read(message).role == "human"


def _is_same(given: Any, returned: Any) -> bool:
    """One that keeps an id and changes the text is the generator's new work."""
    one, other = _read(given), _read(returned)
    return bool(one.id) and one.id == other.id and _is_alike(given, returned)


def _is_alike(given: Any, returned: Any) -> bool:
    one, other = _read(given), _read(returned)
    return (one.role, one.text, one.tool_calls) == (other.role, other.text, other.tool_calls)


def _is_text_or_chat(value: object) -> bool:
    is_chat = not isinstance(value, Mapping) and any(map(read_message, messages_in(value)))
    return isinstance(value, str) or is_chat


def _misconfigured(message: str) -> HarnessStopped:
    return HarnessStopped(message, code="HARNESS_MISCONFIGURED")
