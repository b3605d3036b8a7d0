"""A label's JSON copy of a state, made as like the objects that it was made from as can be."""

from contextlib import suppress
from typing import Any

from langchain_core.messages import convert_to_messages, messages_from_dict
from langgraph.types import Command
from pydantic import JsonValue

from studio.runtime.evaluation.messages import read_message

_OF_A_COMMAND = {"graph", "update", "resume", "goto"}


class _Fields(dict[str, Any]):
    """JSON doesn't say whether it was a mapping or an object, so it can be read as either."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"The label's copy has no {name!r}.") from None


def revived(value: JsonValue, field: str = "") -> Any:
    if isinstance(value, list):
        return [revived(each, field) for each in value]
    if not isinstance(value, dict):
        return value
    if message := _message(value, field):
        return message
    if {"update", "goto"} <= value.keys() <= _OF_A_COMMAND:
        return Command(update=revived(value["update"]))
    return _Fields({name: revived(each, name) for name, each in value.items()})


def _message(value: dict[str, Any], field: str) -> object:
    """A run's record gives a message object a `type`. A trace gives it a `role`, as a dict has."""
    with suppress(KeyError, TypeError, ValueError):
        if read_message(value) and "type" in value:
            return messages_from_dict([{"type": value["type"], "data": value}])[0]
        if read_message(value) and field == "messages":
            needed = {"tool_call_id": ""} if value["role"] == "tool" else {}
            return convert_to_messages([needed | value])[0]
    return None
