"""Earlier results as an evaluator is told of them: a summary, their schemas and a digest."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from studio.runtime.bounded_json import bounded_text
from studio.runtime.serving.parts import Content, as_data_part, narrowed
from studio.runtime.verification.fields import canonical_bytes, canonical_json
from studio.runtime.verification.parts import Shown, file_reference, versions
from studio.runtime.verification.request import (
    MAX_EVIDENCE,
    MAX_EVIDENCE_ID_CHARS,
    MAX_SCHEMA_CHARS,
    MAX_SCHEMAS,
    MAX_SUMMARY_CHARS,
)
from studio.runtime.verification.scrubbing import scrubbed

_SHORT_SUMMARY_CHARS = 160


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a tool or another agent returned."""

    id: str
    content: Content


def content_digest(content: Content) -> str:
    """The SHA-256 of all of it, uncut. Key order and 3.0 for 3 make no difference."""
    whole = {"text": content.text, "data": list(content.data), "files": list(content.files)}
    spelled = json.dumps(narrowed(whole), separators=(",", ":"))
    return hashlib.sha256(spelled.encode()).hexdigest()


def evidence_within(evidence: Sequence[Evidence], max_bytes: int) -> list[dict[str, Any]]:
    """From the last, summaries are shortened until all fit, and then entries are dropped."""
    kept = evidence[:MAX_EVIDENCE]
    entries = [_entry(each, number) for number, each in enumerate(kept, 1)]
    for entry, each in zip(reversed(entries), reversed(kept), strict=True):
        if canonical_bytes(entries) <= max_bytes:
            break
        entry["summary"] = _summary(each.content, _SHORT_SUMMARY_CHARS)
        del entry["schemas"][1:]
    while entries and canonical_bytes(entries) > max_bytes:
        entries.pop()
    return entries


def _entry(evidence: Evidence, number: int) -> dict[str, Any]:
    named = (part.get("schema") for part in evidence.content.data)
    schemas = [scrubbed(name, MAX_SCHEMA_CHARS).text for name in named if isinstance(name, str)]
    return {
        "id": scrubbed(evidence.id, MAX_EVIDENCE_ID_CHARS).text or f"evidence-{number}",
        "summary": _summary(evidence.content, MAX_SUMMARY_CHARS),
        "schemas": list(dict.fromkeys(filter(None, schemas)))[:MAX_SCHEMAS],
        "digest": content_digest(evidence.content),
    }


def _summary(content: Content, limit: int) -> str:
    """The text, then the data and files as JSON. Each may take half, and what the other leaves."""
    content = _with_json_as_data(content)
    text = scrubbed(content.text.strip(), limit).text
    parts = [*content.data, *map(file_reference, content.files)]
    if not parts:
        return text or "[empty result]"
    room = limit - (min(len(text), limit // 2) + 1 if text else 0)
    data = "[too much data]"
    for shown in versions(parts):
        if len(data := _spelled(shown)) <= room:
            break
    data = bounded_text(data, room)
    return f"{bounded_text(text, limit - len(data) - 1)}\n{data}" if text else data


def _spelled(shown: Shown) -> str:
    note = [f"[fields withheld: {shown.withheld}]"] if shown.withheld else []
    return " ".join([*map(canonical_json, shown.parts), *note])


def _with_json_as_data(content: Content) -> Content:
    """Many tools return JSON as text, and its credentials must be withheld all the same."""
    if not content.text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        return content
    try:
        value = json.loads(content.text.lstrip("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return content
    return Content("", (dict(as_data_part(value)), *content.data), content.files)
