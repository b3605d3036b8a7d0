"""A request and an answer as a person reads them, and within what a label keeps."""

import json
from collections.abc import Iterator
from dataclasses import replace

from pydantic import JsonValue

from studio.playground.records.labels.label import Judged
from studio.runtime.bounded_json import bounded_text
from studio.runtime.evaluation.projection import project
from studio.runtime.serving.parts import Content
from studio.runtime.verification.review.records import HeldEvidence

MAX_TEXT_CHARACTERS = 100_000
MAX_VALUE_CHARACTERS = 300_000


def exchanged(given: JsonValue, gave: JsonValue) -> tuple[str, str | None]:
    """The texts that an evaluator finds in a node's input and output, else the whole output."""
    context = project(gave, given).context
    if context.output_text or gave is None:
        return context.input_text, context.output_text or None
    return context.input_text, spelled(gave)


def spelled(state: JsonValue) -> str:
    """Its one text, else all of it as JSON."""
    match list(state.values()) if isinstance(state, dict) else [state]:
        case [str(text)]:
            return text
    return _json(state, indent=2)


def in_words(content: Content) -> str:
    """A file is only named."""
    files = ({k: v for k, v in each.items() if k != "base64"} for each in content.files)
    parts = (_json(part, indent=2) for part in (*content.data, *files))
    return "\n\n".join(filter(None, (content.text, *parts)))


def as_json(content: Content) -> JsonValue:
    files: list[JsonValue] = [{**each} for each in content.files]
    return {"text": content.text, "data": list(content.data), "files": files}


def within_limits(judged: Judged) -> Judged:
    """A text is cut. A value that is too large is left out, as a part of one can't be scored."""
    kept = replace(
        judged,
        reason=_cut(judged.reason),
        request=judged.request and _cut(judged.request),
        answer=judged.answer and _cut(judged.answer),
        evidence=tuple(_evidence_within(judged.evidence)),
        input=_if_small(judged.input),
        output=_if_small(judged.output),
    )
    return kept if kept == judged else replace(kept, is_cut=True)


def _cut(text: str) -> str:
    return bounded_text(text, MAX_TEXT_CHARACTERS)


def _evidence_within(evidence: tuple[HeldEvidence, ...]) -> Iterator[HeldEvidence]:
    room = MAX_TEXT_CHARACTERS
    for each in evidence:
        if room > 0:
            yield HeldEvidence(bounded_text(each.id), bounded_text(each.text, room))
        room -= len(each.id) + len(each.text)


def _if_small(value: JsonValue) -> JsonValue:
    return value if len(_json(value)) <= MAX_VALUE_CHARACTERS else None


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
