"""A turn's calls and memory in words, for a reviewer or a completion gate's judge."""

import json

from studio.runtime.credentials import is_secret_name
from studio.runtime.orchestrator.state import Work
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.parts import Content
from studio.runtime.verification.review.records import HeldEvidence


def evidence_texts(work: Work) -> tuple[HeldEvidence, ...]:
    """This turn's calls in their order, and then what earlier turns left."""
    calls = (
        HeldEvidence(
            f"{each.call.source}#{number}",
            f"Called with {_spelled(_without_secrets(each.call.arguments))}\n"
            + (each.error or "" if each.result is None else _result(each.result)),
        )
        for number, each in enumerate(work.execution.observations, 1)
        if each.call
    )
    earlier = (
        HeldEvidence(
            f"earlier:{each.source}#{number}",
            f"For the request {_spelled(each.request)}\n{_result(Content(each.text, each.data))}",
        )
        for number, each in enumerate(work.memory.committed, 1)
    )
    return (*calls, *earlier)


def in_words(content: Content) -> str:
    parts = [*content.data, *without_bytes(content).files]
    return "\n".join(filter(None, [content.text, *map(_spelled, parts)]))


def _result(content: Content) -> str:
    parts = [*map(_without_secrets, content.data), *without_bytes(content).files]
    return "\n".join(filter(None, [content.text, *map(_spelled, parts)]))


def _without_secrets(value: object) -> object:
    if isinstance(value, dict):
        return {
            name: "[withheld]" if is_secret_name(name) else _without_secrets(item)
            for name, item in value.items()
        }
    return list(map(_without_secrets, value)) if isinstance(value, list) else value


def _spelled(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
