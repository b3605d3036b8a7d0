"""Where scores come from. Each source has a table of its own, so no query can mix the two."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pydantic import JsonValue, TypeAdapter
from sqlmodel import Session, col

from studio.playground.protocol import Score
from studio.runtime.bounded_json import bounded_text
from studio.store.tables import ImportedContentRow, ImportedScoreRow

Source: TypeAlias = Literal["playground", "production"]

BY_EVALUATOR = col(ImportedScoreRow.data_type).is_(None)
"""The imported scores that have a policy. The others came from `record_score()`."""
IN_TIME_ORDER = (col(ImportedScoreRow.recorded_at), col(ImportedScoreRow.id))
"""Files may be imported in any order."""

_PREVIEW_CHARACTERS = 200
_SAID = ("messages", "text")
_SCORES = TypeAdapter(Score)
_NOT_IMPORTED = {"visit": 1, "position": 0}


@dataclass(frozen=True, slots=True)
class Traced:
    """What an imported score is about, with its content if the file captured that."""

    trace_id: str
    observation_id: str | None
    node: str
    input: JsonValue
    output: JsonValue
    details: JsonValue

    @property
    def preview(self) -> str:
        """What was asked or, failing that, answered."""
        return shortened(_gist(self.input) or _gist(self.output))


def _gist(content: JsonValue) -> str:
    """The user's last message, else the first text."""
    if isinstance(content, dict):
        if "role" in content:
            return _gist(content.get("content"))
        parts = [content[key] for key in sorted(content, key=lambda key: key not in _SAID)]
    elif isinstance(content, list):
        asked = [each for each in content if isinstance(each, dict) and each.get("role") == "user"]
        parts = [*asked[-1:]] or content
    else:
        return content if isinstance(content, str) else ""
    return next(filter(None, map(_gist, parts)), "")


def shortened(text: str) -> str:
    return bounded_text(text, _PREVIEW_CHARACTERS)


def traced(session: Session, row: ImportedScoreRow) -> Traced:
    content = session.get(ImportedContentRow, (row.trace_id, row.observation_id))
    given, gave = (content.input, content.output) if content else (None, None)
    return Traced(row.trace_id, row.observation_id or None, row.node, given, gave, row.details)


def imported_score(row: ImportedScoreRow) -> Score:
    return _SCORES.validate_python(row.model_dump() | _NOT_IMPORTED)
