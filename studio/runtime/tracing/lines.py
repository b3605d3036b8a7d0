"""The jsonl format: one record to a line, and back."""

import json
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args

from studio.runtime.bounded_json import LINE_ENDS
from studio.runtime.tracing.ids import OBSERVATION_DIGITS, SCORE_DIGITS, TRACE_DIGITS, is_id
from studio.runtime.tracing.records import (
    EvaluationReport,
    Observation,
    ObservationKind,
    ObservationRef,
    Outcome,
    Record,
    Score,
    ScoreType,
)

VERSION = 1
MAX_LINE_BYTES = 1024 * 1024
MAX_DEPTH = 32

_OPENING = '{"trace_format":'


class LineError(ValueError):
    """A line is not a record. The message says why, and quotes none of the line."""


class TornLine(LineError):
    """A line starts as a record and breaks off, as when its writer was killed."""


class NewerFormat(LineError):
    """A later release wrote the line."""


def to_line(record: Record) -> str:
    """The record as JSON, with no line end. It holds no exception and no judge call."""
    name, shape = next(item for item in _SHAPES.items() if isinstance(record, item[1].record))
    document = {"trace_format": VERSION, "type": name}
    document |= {field: getattr(record, field) for field in shape.fields}
    line = json.dumps(
        document, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
    )
    return line.encode(errors="replace").decode().translate(LINE_ENDS)


def from_line(line: str | bytes) -> Record:
    """Read one record, or raise `LineError`. Fields that this release doesn't know are skipped."""
    document = _document(line)
    name = document.get("type")
    if not isinstance(name, str) or name not in _SHAPES:
        raise LineError(f'"type" must be one of {", ".join(_SHAPES)}.')
    shape = _SHAPES[name]
    values: dict[str, Any] = {}
    for field, form in shape.fields.items():
        if field not in document:
            raise LineError(f'This {name} has no "{field}".')
        if not form.fits(document[field]):
            raise LineError(f'"{field}" must be {form.wording}.')
        values[field] = None if document[field] is None else form.read(document[field])
    record = shape.record(**values)
    _require_agreement(record)
    return record


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    if isinstance(value, ObservationRef):
        return {"trace_id": value.trace_id, "observation_id": value.observation_id}
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A record can't hold a {type(value).__name__}.")


def _document(line: str | bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise LineError("The line is longer than 1 MiB, which no record is.")
    try:
        text = line.decode() if isinstance(line, bytes) else line
        document = json.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise LineError(f"The line is nested more than {MAX_DEPTH} levels deep.") from None
    except ValueError as error:
        raise _unreadable(line, error) from None
    if not isinstance(document, dict) or "trace_format" not in document:
        raise LineError('The line has no "trace_format", so the jsonl backend did not write it.')
    version = document["trace_format"]
    if type(version) is not int or version < 1:
        raise LineError('"trace_format" must be a whole number from 1.')
    if version > VERSION:
        raise NewerFormat(
            f"The line is in trace format {version}, and this release reads format {VERSION}. "
            "Upgrade flow-eval-studio."
        )
    _require_storable(document, MAX_DEPTH)
    return document


def _unreadable(line: str | bytes, error: ValueError) -> LineError:
    text = (line.decode("utf-8-sig", "replace") if isinstance(line, bytes) else line).strip()
    # A cut may fall inside the last character, which takes up to four bytes.
    if isinstance(error, UnicodeDecodeError) and len(line[error.start :].rstrip()) > 3:
        return LineError("The line is not UTF-8. Save the file as UTF-8.")
    if isinstance(error, json.JSONDecodeError) and error.msg == "Extra data":
        return LineError("More follows the line's JSON. Put each record on a line of its own.")
    if text and _OPENING.startswith(text[: len(_OPENING)]) and text != "{":
        return TornLine("The record is cut short or damaged, as when its writer is killed.")
    return LineError("The line is not JSON. Each line must hold one whole record.")


def _require_storable(value: object, room: int) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise LineError("The line holds NaN or an infinite number.")
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise LineError("The line holds half of a surrogate pair, which is no text.") from None
    if isinstance(value, dict | list):
        if room == 0:
            raise LineError(f"The line is nested more than {MAX_DEPTH} levels deep.")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _require_storable(item, room - 1)


def _require_agreement(record: Record) -> None:
    if isinstance(record, Score):
        form = _VALUES[record.data_type]
        if not form.fits(record.value):
            raise LineError(f'"value" of a {record.data_type} score must be {form.wording}.')
    elif isinstance(record, EvaluationReport):
        verdict = {"passed": True, "failed": False}.get(record.outcome)
        unscored = record.outcome in ("not_evaluated", "errored")
        if record.pass_status is not verdict or (record.score is None) != unscored:
            raise LineError(f'"score" and "pass_status" contradict the outcome {record.outcome}.')


@dataclass(frozen=True, slots=True)
class _Form:
    """What a field may hold."""

    wording: str
    fits: Callable[[Any], bool]
    read: Callable[[Any], object] = lambda value: value


@dataclass(frozen=True, slots=True)
class _Shape:
    record: type[Record]
    fields: Mapping[str, _Form]


def _or_null(form: _Form) -> _Form:
    return _Form(f"{form.wording}, or null", lambda v: v is None or form.fits(v), form.read)


def _one_of(literal: object) -> _Form:
    choices = get_args(literal)
    return _Form(f"one of {', '.join(choices)}", lambda value: value in choices)


def _hex(digits: int) -> _Form:
    return _Form(f"{digits} lower-case hex digits", lambda value: is_id(value, digits))


def _number(wording: str, low: float, high: float) -> _Form:
    return _Form(wording, lambda value: type(value) in (int, float) and low <= value <= high, float)


def _time(value: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(value) if isinstance(value, str) else None
        return time.astimezone(UTC) if time and time.tzinfo else None
    except (ValueError, OverflowError):
        return None


def _is_target(value: object) -> bool:
    return (
        isinstance(value, dict)
        and _TRACE_ID.fits(value.get("trace_id"))
        and _or_null(_OBSERVATION_ID).fits(value.get("observation_id"))
    )


_ANY = _Form("JSON", lambda value: True)
_TEXT = _Form("a string", lambda value: isinstance(value, str))
_OBJECT = _Form("an object", lambda value: isinstance(value, dict))
_BOOLEAN = _Form("true or false", lambda value: isinstance(value, bool))
_POSITION = _Form("a whole number from 0", lambda value: type(value) is int and 0 <= value < 2**31)
_FRACTION = _number("a number from 0 to 1", 0, 1)
_SECONDS = _number("a number of seconds from 0", 0, 1e10)
_TIME = _Form("an ISO 8601 time with its offset", lambda value: _time(value) is not None, _time)
_TRACE_ID = _hex(TRACE_DIGITS)
_OBSERVATION_ID = _hex(OBSERVATION_DIGITS)
_SCORE_ID = _hex(SCORE_DIGITS)
_TARGET = _Form(
    'an object with a "trace_id" of 32 hex digits and an "observation_id" of 16, or null',
    _is_target,
    lambda value: ObservationRef(value["trace_id"], value.get("observation_id")),
)
_VALUES = {
    "NUMERIC": _number("a number", -sys.float_info.max, sys.float_info.max),
    "BOOLEAN": _Form("0 or 1", lambda value: type(value) in (int, float) and value in (0, 1)),
    "CATEGORICAL": _TEXT,
    "TEXT": _TEXT,
}

# Only what is listed here is written, so a new field of a record stays local until it is added.
_SHAPES = {
    "observation": _Shape(
        Observation,
        {
            "id": _OBSERVATION_ID,
            "name": _TEXT,
            "kind": _one_of(ObservationKind),
            "trace_id": _TRACE_ID,
            "parent_id": _or_null(_OBSERVATION_ID),
            "started_at": _TIME,
            "duration_seconds": _SECONDS,
            "metadata": _OBJECT,
            "input": _ANY,
            "output": _ANY,
            "error_type": _or_null(_TEXT),
        },
    ),
    "score": _Shape(
        Score,
        {
            "id": _SCORE_ID,
            "name": _TEXT,
            "value": _ANY,
            "data_type": _one_of(ScoreType),
            "target": _TARGET,
            "recorded_at": _TIME,
            "metadata": _OBJECT,
            "comment": _or_null(_TEXT),
            "evaluation_id": _or_null(_OBSERVATION_ID),
        },
    ),
    "evaluation": _Shape(
        EvaluationReport,
        {
            "id": _OBSERVATION_ID,
            "name": _TEXT,
            "outcome": _one_of(Outcome),
            "score": _or_null(_FRACTION),
            "threshold": _or_null(_FRACTION),
            "pass_status": _or_null(_BOOLEAN),
            "error_code": _or_null(_TEXT),
            "reason": _or_null(_TEXT),
            "details": _OBJECT,
            "policy_id": _TEXT,
            "policy_variant": _or_null(_TEXT),
            "version": _or_null(_TEXT),
            "definition_digest": _or_null(_TEXT),
            "target": _TARGET,
            "score_id": _or_null(_SCORE_ID),
            "started_at": _TIME,
            "duration_seconds": _SECONDS,
            "position": _POSITION,
            "langgraph_node": _or_null(_TEXT),
            "langgraph_checkpoint_ns": _or_null(_TEXT),
        },
    ),
}
