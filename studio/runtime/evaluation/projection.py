"""Find the text, data and files in an input or output. Nothing is ever passed to `str`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.messages import Message, content_text, newest_first, read_message
from studio.runtime.evaluation.outputs import (
    AgentCallResult,
    ObservedAgentCallResult,
    Part,
    RuntimeOutput,
)
from studio.runtime.evaluation.states import command_update, field_value, fields_of, is_command

MAX_NESTING = 8

_OUTPUT_FIELDS = ("output_text", "output_data", "output_files", "messages")


class Projection(NamedTuple):
    context: EvaluationContext
    calls_tools: bool


def project(
    output: object, input: object, *, input_key: str | None = None, output_key: str | None = None
) -> Projection:
    """Build an evaluator's context. A key names the only field that text is taken from."""
    asked = _Reader("input", input_key).read(input)
    answered = _Reader("output", output_key, history=input).read(output)
    context = EvaluationContext(
        input=input,
        output=output,
        input_text=asked.text,
        output_text=answered.text,
        input_data=asked.data,
        output_data=answered.data,
        input_files=asked.files,
        output_files=answered.files,
        output_unread=answered == _EMPTY and _is_unread(output, output_key),
    )
    return Projection(context, answered.calls_tools)


def _is_unread(output: Any, key: str | None, depth: int = 0) -> bool:
    """For an output in which nothing was found: whether it may hold an answer all the same."""
    if depth > MAX_NESTING:
        return True
    if is_command(output):
        return _is_unread(command_update(output), key, depth + 1)
    known = str | RuntimeOutput | AgentCallResult | ObservedAgentCallResult
    if output is None or isinstance(output, known) or read_message(output):
        return False
    if isinstance(output, list | tuple):
        return any(isinstance(each, str) or _is_unread(each, key, depth + 1) for each in output)
    fields = fields_of(output)
    if not fields:
        return fields is None
    if (key or "output") in fields:
        return _is_unread(field_value(fields, key or "output"), None, depth + 1)
    stated = [field_value(fields, name) for name in _OUTPUT_FIELDS if name in fields]
    return bool(key) or not stated or any(_is_unread(each, None, depth + 1) for each in stated)


class _Channels(NamedTuple):
    text: str = ""
    data: tuple[Part, ...] = ()
    files: tuple[Part, ...] = ()
    calls_tools: bool = False

    def completed_by(self, inner: "_Channels") -> "_Channels":
        """Fill empty channels only: some outputs repeat theirs at both levels."""
        return _Channels(
            self.text or inner.text,
            self.data or inner.data,
            self.files or inner.files,
            self.calls_tools or inner.calls_tools,
        )


_EMPTY = _Channels()


@dataclass(slots=True)
class _Reader:
    side: Literal["input", "output"]
    key: str | None = None
    history: object = None

    def read(self, value: Any, depth: int = 0) -> _Channels:
        if value is None or depth > MAX_NESTING:
            return _EMPTY
        if isinstance(value, str):
            return _Channels(_text(value))
        if isinstance(value, RuntimeOutput):
            return _Channels(_text(value.text), _parts(value.data), _parts(value.files))
        if isinstance(value, AgentCallResult):
            return _Channels(_text(value.text), _parts(value.data_parts), _parts(value.files))
        if isinstance(value, ObservedAgentCallResult):
            return self.read(value.result, depth + 1)
        if is_command(value):
            return self.read(command_update(value), depth + 1)
        if isinstance(value, list | tuple):
            return self._sequence(value, depth)
        fields = fields_of(value)
        if fields is None:
            return _EMPTY
        # A state may have `role` and `content` among its fields without being a message.
        state = self._state(fields, depth)
        if state == _EMPTY and read_message(value):
            return self._messages(value)
        return state

    def _sequence(self, values: list[Any] | tuple[Any, ...], depth: int) -> _Channels:
        if not any(is_command(value) for value in values):
            return self._messages(values)
        updates = [self.read(value, depth + 1) for value in values]
        latest = next((update.text for update in reversed(updates) if update.text), "")
        return _merged(updates)._replace(text=latest)

    def _state(self, fields: Mapping[str, Any], depth: int) -> _Channels:
        stated = _Channels(
            _text(field_value(fields, f"{self.side}_text")),
            _parts(field_value(fields, f"{self.side}_data")),
            _parts(field_value(fields, f"{self.side}_files")),
        )
        found = [stated]
        if self.key != self.side and (nested := field_value(fields, self.side)) is not None:
            inner = _Reader(self.side, history=self.history).read(nested, depth + 1)
            found = [stated.completed_by(inner)]
        if self.key != "messages" and (messages := field_value(fields, "messages")) is not None:
            found.append(self._messages(messages))
        if self.key is None:
            return _merged(found) if len(found) > 1 else found[0]
        chosen = self._chosen(field_value(fields, self.key), self.key, depth)
        return _merged([*found, chosen])._replace(text=chosen.text)

    def _chosen(self, value: object, key: str, depth: int) -> _Channels:
        if key == "messages":
            return self._messages(value)
        if message := read_message(value):
            return _channels_of(message)
        channels = _Reader(self.side, history=self.history).read(value, depth + 1)
        return channels._replace(text=_text(value) or channels.text)

    def _messages(self, messages: object) -> _Channels:
        wanted = "human" if self.side == "input" else "ai"
        asked_again = False
        for message in newest_first(messages):
            if message.role == wanted:
                # A subgraph hands back the whole conversation. An answer that it was given,
                # from before the latest question, belongs to an earlier turn.
                stale = asked_again and self._was_given(message)
                return _EMPTY if stale else _channels_of(message)
            asked_again = asked_again or message.role == "human"
        return _EMPTY

    def _was_given(self, message: Message) -> bool:
        fields = fields_of(self.history)
        given = self.history if fields is None else fields.get("messages")
        return message in newest_first(given)


def _channels_of(message: Message) -> _Channels:
    calls = message.tool_calls
    return _Channels(_text(message.text), calls, message.files, bool(calls))


def _merged(found: list[_Channels]) -> _Channels:
    return _Channels(
        next((channels.text for channels in found if channels.text), ""),
        tuple(part for channels in found for part in channels.data),
        tuple(part for channels in found for part in channels.files),
        any(channels.calls_tools for channels in found),
    )


def _text(value: object) -> str:
    # Joining a list of plain strings would invent a text that the node never wrote.
    if isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
        value = content_text(value)
    return value if isinstance(value, str) and not value.isspace() else ""


def _parts(value: object) -> tuple[Part, ...]:
    if value is None:
        return ()
    if not isinstance(value, list | tuple):
        return (part,) if (part := fields_of(value)) else ()
    return tuple(part for part in map(fields_of, value) if part is not None)
