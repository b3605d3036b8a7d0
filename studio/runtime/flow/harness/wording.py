"""Changing the text of a message or an update, in whichever form it has."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langgraph.types import Send

from studio.runtime.evaluation.copies import with_fields
from studio.runtime.evaluation.messages import Message, content_text, read_message
from studio.runtime.evaluation.states import command_update, field_value, fields_of, is_command
from studio.runtime.serving.parts import MAX_DATA_DEPTH


def update_fields(update: Any) -> Mapping[str, Any]:
    return fields_of(command_update(update) if is_command(update) else update) or {}


def updated(update: Any, changes: Mapping[str, object]) -> Any:
    """A copy of a node's return value with these fields set. An `Overwrite` stays one."""
    if is_command(update):
        return replace(update, update=updated(command_update(update), changes))
    fields, wrapped = update_fields(update), {}
    for name, value in changes.items():
        is_wrapped = field_value(fields, name) is not fields.get(name)
        wrapped[name] = {"__overwrite__": value} if is_wrapped else value
    return with_fields(update or {}, wrapped)


def messages_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple) and read_message(value) is None:
        return list(value)
    return [] if value is None else [value]


def as_message(message: Any) -> Message:
    """As in LangGraph, a bare string is a human's."""
    role = "human" if isinstance(message, str) else "other"
    return read_message(message) or Message(role, message)


def is_tool_result(message: Any) -> bool:
    if isinstance(message, Mapping):
        return bool(message.get("role", message.get("type")) == "tool")
    return getattr(message, "type", None) == "tool"


def with_more_text(message: Any, text: str) -> Any:
    content = as_message(message).content
    if isinstance(content, list | tuple):
        return _with_content(message, [*content, {"type": "text", "text": f"\n\n{text}"}])
    return _with_content(message, f"{content or ''}\n\n{text}")


def without_text(message: Any) -> Any:
    """Its calls stay, and so do the blocks that a provider wants to be sent back."""
    blocks = content if isinstance(content := as_message(message).content, list) else []
    return _with_content(message, [it for it in blocks if not content_text([it])] or "")


def saying(message: Any, text: str) -> Any:
    """An AI message in the same form, with this text and nothing else that it held."""
    read = as_message(message)
    if read.role == "ai" and read.text.strip() == text.strip() and not read.tool_calls:
        return message
    if isinstance(message, BaseMessage):
        usage = getattr(message, "usage_metadata", None)
        return AIMessage(text, id=message.id, name=message.name, usage_metadata=usage)
    return {"role": "assistant", "content": text} if isinstance(message, Mapping) else ("ai", text)


def with_texts(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    """With `change` applied to each string inside it. What has no change is the same object."""
    if isinstance(value, str):
        return value if (changed := change(value)) == value else changed
    if depth > MAX_DATA_DEPTH:
        return value
    if isinstance(value, Send):
        argument = with_texts(value.arg, change, depth + 1)
        return value if argument is value.arg else Send(value.node, argument)
    if isinstance(value, list | tuple):
        items = [with_texts(each, change, depth + 1) for each in value]
        is_same = all(new is old for new, old in zip(items, value, strict=True))
        return value if is_same else getattr(value, "_make", type(value))(items)
    fields = {"content": value.content} if isinstance(value, BaseMessage) else fields_of(value)
    changes = {
        name: new
        for name, old in (fields or {}).items()
        if (new := with_texts(old, change, depth + 1)) is not old
    }
    return with_fields(value, changes) if changes else value


def with_routed_texts(update: Any, change: Callable[[str], str]) -> Any:
    """The same for what a `Command` sends to other nodes."""
    if not is_command(update) or not isinstance(update.goto, Send | list | tuple):
        return update
    sends = [update.goto] if isinstance(update.goto, Send) else update.goto
    goto = [with_texts(each, change) if isinstance(each, Send) else each for each in sends]
    return replace(update, goto=goto)


def _with_content(message: Any, content: object) -> Any:
    if isinstance(message, BaseMessage):
        return message.model_copy(update={"content": content})
    if isinstance(message, Mapping):
        return {**message, "content": content}
    return content if isinstance(message, str) else (message[0], content)
