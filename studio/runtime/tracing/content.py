"""Inputs and outputs as a trace keeps them under `capture_content`: readable, and bounded."""

import dataclasses
from typing import Any

from studio.runtime.bounded_json import TRUNCATED, JsonValue, bounded_value, placeholder
from studio.runtime.langchain_run import loaded_instance

MAX_TEXT_CHARS = 8_000
MAX_BYTES = 32_768
MAX_MESSAGES = 20


def captured(value: object) -> JsonValue:
    """A copy of the value as JSON. It never raises."""
    try:
        return bounded_value(value, MAX_TEXT_CHARS, MAX_BYTES, _opened)
    except Exception:
        return placeholder(value)


def _opened(value: Any) -> object:
    """The fields of an object that declares them, less those that it hides from its repr."""
    if _is_message(value):
        return _message(value)
    if isinstance(value, list) and value and _is_message(value[-1]):
        return _latest(value)
    if isinstance(value, type | BaseException):
        return value
    if loaded_instance(value, "langgraph.types", "Command"):
        return {"update": value.update, "goto": value.goto}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.repr]
    elif loaded_instance(value, "pydantic.main", "BaseModel"):
        fields = type(value).model_fields
        names = [name for name, field in fields.items() if field.repr and not field.exclude]
    else:
        return value
    return {name: getattr(value, name, None) for name in names}


def _is_message(value: object) -> bool:
    return loaded_instance(value, "langchain_core.messages.base", "BaseMessage")


def _message(message: Any) -> dict[str, object]:
    role = getattr(message, "role", None) or _ROLES.get(message.type, message.type)
    # LangGraph's ToolNode puts the text of a tool's exception in such a message.
    failed = getattr(message, "status", None) == "error"
    fields = {"role": role, "content": "[error]" if failed else message.content}
    if calls := getattr(message, "tool_calls", None):
        fields["tool_calls"] = calls
    return fields


_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


def _latest(messages: list[Any]) -> list[object]:
    """The end of a long conversation, which is the part that an answer replies to."""
    kept, chars = 0, 0
    for message in reversed(messages[-MAX_MESSAGES:]):
        content = getattr(message, "content", None)
        chars += len(content) if isinstance(content, str) else MAX_TEXT_CHARS // MAX_MESSAGES
        if kept and chars > MAX_TEXT_CHARS:
            break
        kept += 1
    return messages if kept == len(messages) else [TRUNCATED, *messages[-kept:]]
