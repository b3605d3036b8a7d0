"""A turn's calls and memory in words, for a reviewer or a completion gate's judge."""

import json
import re
from typing import Any

from studio.runtime.credentials import shown_url
from studio.runtime.orchestrator.state import Work
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.parts import Content
from studio.runtime.verification.review.records import HeldEvidence
from studio.runtime.verification.withheld import is_credential

_WITHHELD = "[withheld]"
_TEXT_FIELD = re.compile(r'("([\w -]{1,100})"\s{0,8}:\s{0,8})"(?:[^"\\]|\\.)*+"?')


def evidence_texts(work: Work) -> tuple[HeldEvidence, ...]:
    """This turn's calls in their order, and then what earlier turns left."""
    calls = (
        HeldEvidence(
            f"{each.call.source}#{number}",
            f"Called with {_spelled(_filtered(each.call.arguments))}\n"
            + (each.error or "" if each.result is None else without_secrets(each.result)),
        )
        for number, each in enumerate(work.execution.observations, 1)
        if each.call
    )
    earlier = (
        HeldEvidence(
            f"earlier:{each.source}#{number}",
            f"For the request {_spelled(without_secrets(Content(each.request)))}\n"
            + without_secrets(Content(each.text, each.data)),
        )
        for number, each in enumerate(work.memory.committed, 1)
    )
    return (*calls, *earlier)


def in_words(content: Content) -> str:
    """A file's URL loses its query, which is where a signature goes."""
    files = [
        file | {"url": shown_url(file["url"]) or ""} if "url" in file else file
        for file in without_bytes(content).files
    ]
    return "\n".join(filter(None, [content.text, *map(_spelled, [*content.data, *files])]))


def without_secrets(content: Content) -> str:
    """Also in JSON that has become text, as a tool's own or a result that was cut."""
    text = _TEXT_FIELD.sub(
        lambda found: f'{found[1]}"{_WITHHELD}"' if is_credential(found[2]) else found[0],
        content.text,
    )
    return in_words(Content(text, tuple(map(_filtered, content.data)), content.files))


def _filtered(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: _WITHHELD if is_credential(name) else _filtered(item)
            for name, item in value.items()
        }
    return list(map(_filtered, value)) if isinstance(value, list) else value


def _spelled(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
