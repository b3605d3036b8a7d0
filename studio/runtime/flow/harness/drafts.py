"""The candidate in what a generator returns, and an update that says nothing else as its answer."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import BaseMessage

from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.messages import content_text
from studio.runtime.evaluation.outputs import Part, RuntimeOutput
from studio.runtime.evaluation.states import field_value, fields_of, is_command
from studio.runtime.flow.harness.policy import HarnessPolicy
from studio.runtime.flow.harness.record import misconfigured
from studio.runtime.flow.harness.requests import Request, note_of
from studio.runtime.flow.harness.wording import (
    as_message,
    is_tool_result,
    messages_in,
    saying,
    update_fields,
    updated,
    with_routed_texts,
    with_texts,
    without_text,
)
from studio.runtime.serving.parts import Content, as_data_part, checked_content, plain_json

# In the order in which a server looks for a flow's answer, before its messages.
_USUAL_FIELDS = ("output_text", "output", "answer", "reply", "response", "structured_response")
_TELLING_CHARS = 20
"""A shorter answer may stand inside another text by chance."""


@dataclass(frozen=True, slots=True)
class Draft:
    update: Any
    """What the node returns if this is accepted."""
    content: Content
    value: object
    """The answer as JSON if it is data, and else its text."""
    context: EvaluationContext
    key: str
    """The field that holds it."""
    message: Any = None
    """The new AI message, which is the update's last, if there is one."""

    @property
    def tool_calls(self) -> tuple[Part, ...]:
        return as_message(self.message).tool_calls


class Drafts:
    def __init__(self, policy: HarnessPolicy, request: Request) -> None:
        self._policy = policy
        self._request = request
        self._chat = request.chat_key

    def of(self, returned: Any, corrections: Sequence[str], transcript: Sequence[Any]) -> Draft:
        """Corrections, rounds of tools and a subgraph's own drafts are taken back out of it."""
        if not (returned is None or is_command(returned) or fields_of(returned) is not None):
            raise misconfigured("A harness's generator returns one update of fields, or a Command.")
        listed = field_value(update_fields(returned), self._chat)
        earlier, new = self._sorted(messages_in(listed), corrections, transcript)
        key, message = self._answer_key(returned), new[-1] if new else None
        if key != self._chat and message is not None:
            text = _as_text(*_stated(update_fields(returned), key))
            read = as_message(message)
            asks_for_tools = read.tool_calls and text.strip() in ("", read.text.strip())
            message = message if asks_for_tools else saying(message, text)
        elif is_tool_result(message):
            message = saying(message, as_message(message).text)
        update = returned
        if listed is not None:
            update = updated(update, {self._chat: [*earlier, *([message] if new else [])]})
        if corrections:
            note = note_of(corrections)
            update = self._changed(
                update, lambda it: it.replace(f"\n\n{note}", "").replace(note, "")
            )
        return self.read(update, key, has_message=bool(new))

    def read(self, update: Any, key: str, *, has_message: bool) -> Draft:
        fields = update_fields(update)
        message = messages_in(field_value(fields, self._chat))[-1] if has_message else None
        value: object
        if as_message(message).tool_calls:
            content, value = Content(), ""
        elif key == self._chat:
            read = as_message(message)
            content, value = _checked(read.text, (), read.files), read.text
        else:
            content, value = _stated(fields, key)
        if fields and key not in fields and not as_message(message).tool_calls:
            raise misconfigured(
                f"The harness found no answer in {key!r}. Name the field that the generator "
                "returns it in, in output_key."
            )
        context = replace(
            self._request.context,
            output=update,
            output_text=content.text,
            output_data=content.data,
            output_files=content.files,
        )
        return Draft(update, content, value, context, key, message)

    def edited(self, draft: Draft, text: str) -> Draft | None:
        """None if it has no text to replace, or if the old one would still get out."""
        old, fields = draft.content.text.strip(), update_fields(draft.update)
        stated = None if draft.key == self._chat else field_value(fields, draft.key)
        if draft.tool_calls or (draft.content and not old) or isinstance(stated, RuntimeOutput):
            return None
        survivors = []

        def change(found: str) -> str:
            if old and found.strip() == old:
                return text
            if len(old) >= _TELLING_CHARS and old in found:
                survivors.append(found)
            return found

        changes: dict[str, Any] = {}
        if draft.key != self._chat:
            changes[draft.key] = saying(stated, text) if isinstance(stated, BaseMessage) else text
        if draft.message is not None or draft.key == self._chat:
            changes[self._chat] = [*self._earlier(draft), saying(draft.message, text)]
        update = updated(self._changed(draft.update, change, self._not_copies(draft)), changes)
        return (
            None if survivors else self.read(update, draft.key, has_message=self._chat in changes)
        )

    def only_the_calls(self, draft: Draft) -> Any:
        """For the flow's own tool node. Any text beside the calls was never judged."""
        said = as_message(draft.message).text.strip()

        def change(found: str) -> str:
            is_copy = found.strip() == said or (len(said) >= _TELLING_CHARS and said in found)
            return "" if said and is_copy else found

        update = self._changed(draft.update, change, self._not_copies(draft) - {draft.key})
        return updated(update, {self._chat: [*self._earlier(draft), without_text(draft.message)]})

    def _answer_key(self, returned: Any) -> str:
        """A subgraph also hands back an earlier turn's answer, which is not this one."""
        if self._policy.output_key:
            return self._policy.output_key
        fields, given = update_fields(returned), self._request.fields
        present = [name for name in _USUAL_FIELDS if field_value(fields, name) is not None]
        new = [name for name in present if not _is_equal(fields[name], given.get(name))]
        return next(iter(new or (present if self._chat not in fields else ())), self._chat)

    def _sorted(
        self, listed: list[Any], corrections: Sequence[str], transcript: Sequence[Any]
    ) -> tuple[list[Any], list[Any]]:
        """The messages that stay, the flow's own as they were, and the new AI and tool ones."""
        request = self._request
        pairs = list(zip(request.corrected_messages(corrections), request.messages, strict=True))
        pairs += [(each, None) for each in transcript]
        earlier, new, start = list[Any](), list[Any](), 0
        for place, each in enumerate(listed):
            is_ai = as_message(each).role == "ai"
            # A new answer may repeat an earlier one, down to the id if it comes from a cache.
            if is_ai and place == len(listed) - 1:
                start = len(pairs) - 1 if place else len(pairs)
            echoed = (n for n in range(max(start, 0), len(pairs)) if _is_echo(pairs[n][0], each))
            if (found := next(echoed, None)) is not None:
                start = found + 1
                earlier += [] if pairs[found][1] is None else [pairs[found][1]]
            else:
                (new if is_ai or is_tool_result(each) else earlier).append(each)
        return earlier, new

    def _earlier(self, draft: Draft) -> list[Any]:
        listed = messages_in(field_value(update_fields(draft.update), self._chat))
        return listed if draft.message is None else listed[:-1]

    def _not_copies(self, draft: Draft) -> set[str | None]:
        """The fields in which the answer's text may stand without being the answer."""
        given, fields = self._request.fields, update_fields(draft.update)
        unchanged = {name for name in fields if _is_equal(fields[name], given.get(name))}
        return {*unchanged, draft.key, self._policy.evidence_key, self._chat}

    def _changed(
        self, update: Any, change: Callable[[str], str], apart: set[str | None] | None = None
    ) -> Any:
        fields, apart = update_fields(update), apart or set()
        changes = {
            name: new
            for name in fields
            if name not in apart
            and (new := with_texts(old := field_value(fields, name), change)) is not old
        }
        return with_routed_texts(updated(update, changes) if changes else update, change)


def _stated(fields: Mapping[str, Any], key: str) -> tuple[Content, object]:
    """What isn't plainly text is data, all of it, whatever its fields are called."""
    value = field_value(fields, key)
    if isinstance(value, BaseMessage):
        content = _checked(content_text(value.content), (), as_message(value).files)
    elif isinstance(value, RuntimeOutput):
        content = _checked(value.text, value.data, value.files)
    elif key == "output_text":
        parts = (field_value(fields, f"output_{name}") or () for name in ("data", "files"))
        content = _checked(value or "", *parts)
    elif value is None or isinstance(value, str) or _is_blocks(value):
        content = _checked(content_text(value), (), ())
    else:
        try:
            plain = plain_json(value)
        except ValueError:
            raise misconfigured("The generator's answer is neither text nor JSON.") from None
        return _checked("", as_data_part(plain), ()), plain
    return content, content.data[0] if len(content.data) == 1 and not content.text else content.text


def _checked(text: object, data: object, files: object) -> Content:
    try:
        return checked_content(text, data, files)
    except (TypeError, ValueError):
        raise misconfigured("The generator's answer is neither text nor JSON.") from None


def _as_text(content: Content, value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_blocks(value: object) -> bool:
    """A model's `content`, as some providers give it."""
    kinds = ("text", "thinking", "reasoning", "tool_use")
    blocks = value if isinstance(value, list) else []
    return bool(blocks) and all(isinstance(it, dict) and it.get("type") in kinds for it in blocks)


def _is_echo(given: Any, returned: Any) -> bool:
    one, other = as_message(given), as_message(returned)
    is_alike = (one.role, one.text, one.tool_calls) == (other.role, other.text, other.tool_calls)
    return is_alike and not (one.id and other.id and one.id != other.id)


def _is_equal(one: object, other: object) -> bool:
    with suppress(Exception):  # An array has no truth value.
        return bool(one == other)
    return False
