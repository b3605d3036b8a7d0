"""What was typed, as the message that a served agent is sent."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from studio.playground.worker.code import RunProblem
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import AgentRequest


def read_message(typed: object) -> Content:
    """An object gives `text`, `data` and `files`. Its other fields are one more data part."""
    others = dict(typed) if isinstance(typed, Mapping) else {"text": typed}
    if "text" not in others and isinstance(others.get("messages"), str):
        others["text"] = others.pop("messages")  # A flow and its server share their samples.
    text, data, files = (others.pop(name, None) for name in ("text", "data", "files"))
    try:
        stated = checked_content("" if text is None else text, data or (), files or ())
        return replace(stated, data=stated.data + checked_content("", others or ()).data)
    except (TypeError, ValueError) as error:
        example = '{"text": "Hello", "data": [{"order": 7}]}'
        message = f"The input is no message: {str(error).rstrip('.')}. One looks like {example}."
        raise RunProblem("invalid_input", message) from None


def as_fields(message: Content | AgentRequest, prefix: str = "") -> dict[str, Any]:
    """The form that `read_message` reads, without parts of a kind that it has none of."""
    parts = {"data": list(message.data), "files": list(message.files)}
    fields = {"text": message.text} | {name: each for name, each in parts.items() if each}
    return {prefix + name: value for name, value in fields.items()}


def evaluated_message(evaluated: Mapping[str, Any]) -> Content:
    """All that a caller had said, from what its evaluators were given as the input."""
    return checked_content(*(evaluated[f"input_{name}"] for name in ("text", "data", "files")))
