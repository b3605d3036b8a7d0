"""Changing the text of a message or an update, in whichever form it has."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage

from studio.runtime.evaluation.copies import with_fields
from studio.runtime.evaluation.messages import content_text, read_message
from studio.runtime.evaluation.states import command_update, fields_of, is_command


def update_fields(update: Any) -> Mapping[str, Any]:
    return fields_of(command_update(update) if is_command(update) else update) or {}


def updated(update: Any, changes: Mapping[str, object], *, only: bool = False) -> Any:
    """A copy of a node's return value with these fields set. With `only`, it has no others."""
    if is_command(update):
        return replace(update, update=updated(command_update(update), changes, only=only))
    return dict(changes) if only or update is None else with_fields(update, changes)


def messages_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple) and read_message(value) is None:
        return list(value)
    return [] if value is None else [value]


def with_more_text(message: Any, text: str) -> Any:
    read = read_message(message)
    content = read.content if read else message
    if isinstance(content, list | tuple):
        return _with_content(message, [*content, {"type": "text", "text": text}])
    return _with_content(message, f"{content or ''}\n\n{text}")


def without_text(message: Any) -> Any:
    """Its calls stay, and so do the blocks that a provider wants to be sent back."""
    read = read_message(message)
    blocks = read.content if read and isinstance(read.content, list) else []
    return _with_content(message, [it for it in blocks if not content_text([it])] or "")


def reworded(update: Any, old: str, new: str) -> Any:
    """Wherever a field or an AI message is the old text, as a node may return it in both."""

    def changed(value: Any) -> Any:
        if isinstance(value, str):
            return new if value == old else value
        if message := read_message(value):
            if message.role != "ai" or message.text != old:
                return value
            edited = _with_content(value, new)
            is_object = isinstance(edited, BaseMessage)
            # A provider repeats the answer there, parsed or as its reasoning.
            return edited.model_copy(update={"additional_kwargs": {}}) if is_object else edited
        return list(map(changed, value)) if isinstance(value, list) else value

    return updated(update, {name: changed(value) for name, value in update_fields(update).items()})


def _with_content(message: Any, content: object) -> Any:
    if isinstance(message, BaseMessage):
        return message.model_copy(update={"content": content})
    if isinstance(message, Mapping):
        return {**message, "content": content}
    return content if isinstance(message, str) else (message[0], content)
