"""Fitting what was typed to the graph's input."""

import sys
import types
import typing

from langchain_core.messages import HumanMessage
from langgraph.graph.state import CompiledStateGraph
from pydantic import JsonValue

from studio.playground.worker.code import RunProblem
from studio.playground.worker.loading import Runnable

_WRAPPERS = (typing.Union, types.UnionType, typing.Annotated, typing.Required, typing.NotRequired)


def graph_input(
    graph: Runnable, typed: str | dict[str, JsonValue], message_id: str | None = None
) -> object:
    """Text goes to `messages` as a human message, else to the first string field."""
    if not isinstance(graph, CompiledStateGraph):
        return typed
    channels = graph.builder.schemas[graph.builder.input_schema]
    fields = {name: getattr(channel, "ValueType", None) for name, channel in channels.items()}
    if "__root__" in fields:
        is_list = (typing.get_origin(fields["__root__"]) or fields["__root__"]) is list
        return _as_messages(typed, message_id) if is_list and isinstance(typed, str) else typed
    if isinstance(typed, dict):
        _require_known_fields(typed, list(fields))
        text = typed.get("messages")
        if isinstance(text, str) and not _is_text(fields.get("messages")):
            return {**typed, "messages": _as_messages(text, message_id)}
        return typed
    if "messages" in fields:
        return {"messages": _as_messages(typed, message_id)}
    for name, annotation in fields.items():
        if _is_text(annotation):
            return {name: typed}
    raise RunProblem(
        "invalid_input",
        "The flow's state has no `messages` and no string field to take plain text. Give a JSON "
        f"object with its fields: {', '.join(fields)}.",
    )


def _as_messages(text: str, message_id: str | None) -> list[HumanMessage]:
    return [HumanMessage(text, id=message_id) if message_id else HumanMessage(text)]


def _require_known_fields(typed: dict[str, JsonValue], fields: list[str]) -> None:
    """LangGraph drops unknown keys without a word."""
    unknown = [key for key in typed if key not in fields]
    if unknown:
        note = f"The flow takes no {', '.join(unknown)}. Its input fields: {', '.join(fields)}."
        if len(unknown) == len(typed):
            raise RunProblem("invalid_input", note)
        print(note, file=sys.stderr)


def _is_text(annotation: object) -> bool:
    if typing.get_origin(annotation) in _WRAPPERS:
        return any(map(_is_text, typing.get_args(annotation)))
    return annotation is str
