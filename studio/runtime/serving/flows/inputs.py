"""Fitting text, fields or a caller's message to a flow's input."""

import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.channels import LastValue
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, ValidationError

from studio.runtime.evaluation.outputs import Part
from studio.runtime.serving.turns import AgentRequest, TurnFailed

_WRAPPERS = (typing.Union, types.UnionType, typing.Annotated, typing.Required, typing.NotRequired)


class InvalidInput(TurnFailed):
    def __init__(self, message: str) -> None:
        super().__init__(message, code="INVALID_INPUT")


def input_fields(graph: object) -> dict[str, object] | None:
    """Each input field's type. None for a flow that has no state, such as an `@entrypoint`."""
    if not isinstance(graph, CompiledStateGraph):
        return None
    channels = graph.builder.schemas[graph.builder.input_schema]
    return {name: getattr(channel, "ValueType", None) for name, channel in channels.items()}


def graph_input(
    graph: object,
    given: str | Mapping[str, Any],
    message_id: str | None = None,
    *,
    on_ignored: Callable[[str], None] | None = None,
) -> Any:
    """Text goes to `messages` as a human message, else to the first string field.

    `on_ignored` is told of fields that the flow doesn't take, which LangGraph drops unsaid.
    """
    fields = input_fields(graph)
    if fields is None:
        return given
    if "__root__" in fields:
        is_list = (typing.get_origin(fields["__root__"]) or fields["__root__"]) is list
        return [HumanMessage(given, id=message_id)] if is_list and isinstance(given, str) else given
    if isinstance(given, str):
        given = {_text_field(fields): given}
    if unknown := [key for key in given if key not in fields]:
        note = f"The flow takes no {', '.join(unknown)}. Its input fields: {', '.join(fields)}."
        if len(unknown) == len(given):
            raise InvalidInput(note)
        if on_ignored:
            on_ignored(note)
    text = given.get("messages")
    if isinstance(text, str) and not _is_text(fields.get("messages")):
        return {**given, "messages": [HumanMessage(text, id=message_id)]}
    return given


def request_input(graph: object, request: AgentRequest) -> Any:
    """Data parts fill fields of the same name, and the text takes its usual place."""
    given = {name: value for part in request.data for name, value in part.items()}
    fields = input_fields(graph)
    if fields is None or "__root__" in fields:
        return graph_input(graph, request.text or given)
    # Always set, or a conversation's state would keep those of its previous message.
    parts = {"input_data": list(request.data), "input_files": list(request.files)}
    taken = {name: value for name, value in parts.items() if name in fields}
    if request.files and "messages" in fields and not taken.get("input_files"):
        text = [{"type": "text", "text": request.text}] if request.text else []
        given["messages"] = [HumanMessage([*text, *map(_content_block, request.files)])]
    elif request.text:
        filled = given.keys() & fields.keys()
        # Beside data that already fills the field, text is only a note to its reader.
        if "messages" in fields or not filled or any(map(_is_text, fields.values())):
            name = _text_field(fields)
            if name == "messages" or name not in given:
                given[name] = request.text
    _require_valid(graph, given)
    if any(taken.values()):
        return graph_input(graph, given | taken)
    if not given:
        raise InvalidInput(f"The flow takes no files. Its input fields: {', '.join(fields)}.")
    return graph_input(graph, given) | taken


def _require_valid(graph: Any, given: Mapping[str, Any]) -> None:
    """Before LangGraph stores a wrong value. What is missing, the conversation may still hold."""
    schema = graph.builder.input_schema
    if not given or not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return
    try:
        schema.model_validate(given)
    except ValidationError as error:
        faulty = {each["loc"][0] for each in error.errors() if each["loc"]}
        # A reducer may take values of another type than the field's.
        plain = [name for name in given if isinstance(graph.channels.get(name), LastValue)]
        if wrong := [name for name in plain if name in faulty]:
            raise InvalidInput(f"The flow can't take this value of {', '.join(wrong)}.") from None


def refusal_of(graph: object, error: ValidationError) -> InvalidInput | None:
    """For an error from before any node wrote: whether it is the state's, over the input."""
    schemas = graph.builder.schemas if isinstance(graph, CompiledStateGraph) else ()
    named = {each["loc"][0] for each in error.errors() if each["loc"]}
    wrong = [name for name in input_fields(graph) or () if name in named]
    if wrong and any(schema.__name__ == error.title for schema in schemas):
        return InvalidInput(f"The flow needs a valid {', '.join(wrong)}.")
    return None


def _text_field(fields: Mapping[str, object]) -> str:
    if "messages" in fields:
        return "messages"
    for name, annotation in fields.items():
        if _is_text(annotation):
            return name
    raise InvalidInput(
        "The flow's state has no `messages` and no string field to take plain text. Give a JSON "
        f"object with its fields: {', '.join(fields)}."
    )


def _is_text(annotation: object) -> bool:
    if typing.get_origin(annotation) in _WRAPPERS:
        return any(map(_is_text, typing.get_args(annotation)))
    return annotation is str


def _content_block(file: Part) -> dict[str, Any]:
    media_type = file.get("media_type", "application/octet-stream")
    kind = media_type.partition("/")[0]
    return {
        "type": kind if kind in ("image", "audio", "video") else "file",
        "mime_type": media_type,
        **{key: file[key] for key in ("url", "base64", "filename") if key in file},
    }
