"""Reading the body of a chat completion."""

import json
from dataclasses import dataclass
from typing import Any

from studio.runtime.evaluation.messages import content_text
from studio.runtime.models.errors import InvalidReplyError, ModelError


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning: str | None = None
    refusal: str | None = None


def read_completion(body: str) -> ModelReply:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        document = None
    match document:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            usage = _typed(document.get("usage"), dict) or {}
            return ModelReply(
                content_text(message.get("content")),
                _typed(choice.get("finish_reason"), str),
                _typed(usage.get("prompt_tokens"), int),
                _typed(usage.get("completion_tokens"), int),
                _typed(message.get("reasoning_content") or message.get("reasoning"), str),
                _typed(message.get("refusal"), str) or None,
            )
        case {"error": _}:
            raise ModelError("The endpoint answered with an error, under a status of success.")
    raise InvalidReplyError(
        "The reply is not a chat completion. Check the base URL, which usually ends in /v1."
    )


def _typed(value: object, kind: type) -> Any:
    return value if type(value) is kind else None
