"""Scores that no evaluator gave: a person's verdict, a label, or a result that came later."""

import hashlib
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from numbers import Real
from typing import get_args

from studio.runtime.bounded_json import bounded_mapping, bounded_text
from studio.runtime.tracing.backend import call_backend, captures_content, current_backend
from studio.runtime.tracing.ids import (
    OBSERVATION_DIGITS,
    SCORE_DIGITS,
    TRACE_DIGITS,
    checked_id,
    is_id,
)
from studio.runtime.tracing.records import ObservationRef, Score, ScoreType, new_score_id
from studio.runtime.tracing.spans import ambient_target

MAX_NAME_CHARS = 200
MAX_VALUE_CHARS = 500
"""The most that Langfuse takes as a text score."""


def record_score(
    name: str,
    value: float | bool | str,
    *,
    data_type: str | None = None,
    observation: ObservationRef | None = None,
    trace_id: str | None = None,
    observation_id: str | None = None,
    comment: str | None = None,
    metadata: Mapping[str, object] | None = None,
    id: str | None = None,
    recorded_at: datetime | None = None,
) -> Score | None:
    """Attach a score to the named target, else to what is open.

    Returns what the backend was given, or None if there is no backend or no target. A wrong
    argument raises with or without a backend, and a failing backend never does.
    """
    name = _checked_text("name", name, MAX_NAME_CHARS)
    kind = _score_type(data_type, value)
    value = _checked_value(kind, value)
    target = _named_target(observation, trace_id, observation_id)
    score_id = _score_id(id)
    time = _checked_time(recorded_at)
    if not isinstance(comment, str | None):
        raise TypeError(f"comment must be a string, not {type(comment).__name__}.")
    if not isinstance(metadata, Mapping | None):
        raise TypeError(f"metadata must be a mapping, not {type(metadata).__name__}.")

    backend = current_backend()
    if backend is None or (target := target or ambient_target(backend)) is None:
        return None
    score = Score(
        name=name,
        value=value,
        target=target,
        metadata=bounded_mapping(metadata or {}),
        id=score_id,
        recorded_at=time,
        data_type=kind,
        comment=bounded_text(comment) if comment and captures_content(backend) else None,
    )
    call_backend(backend, "on_score", score)
    return score


def _checked_text(argument: str, text: object, limit: int) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{argument} must be a string, not {type(text).__name__}.")
    if not text.strip() or len(text) > limit:
        raise ValueError(f"{argument} must have 1 to {limit} characters, and not be blank.")
    return bounded_text(text, limit)


def _score_type(stated: str | None, value: object) -> ScoreType:
    if stated is None:
        if isinstance(value, bool):
            return "BOOLEAN"
        return "CATEGORICAL" if isinstance(value, str) else "NUMERIC"
    kinds: tuple[ScoreType, ...] = get_args(ScoreType)
    for kind in kinds:
        if isinstance(stated, str) and stated.strip().upper() == kind:
            return kind
    raise ValueError(f"data_type must be one of {', '.join(kinds)}, not {stated!r}.")


def _checked_value(kind: ScoreType, value: object) -> float | str:
    argument = f"The value of a {kind} score"
    if kind in ("CATEGORICAL", "TEXT"):
        return _checked_text(argument, value, MAX_VALUE_CHARS)
    if not isinstance(value, Real) or (kind == "NUMERIC" and isinstance(value, bool)):
        wanted = "a number" if kind == "NUMERIC" else "True or False"
        raise TypeError(f"{argument} must be {wanted}, not {type(value).__name__}.")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if kind == "BOOLEAN" and number not in (0, 1):
        raise ValueError(f"{argument} must be True, False, 1 or 0, not {number:g}.")
    if not math.isfinite(number):
        raise ValueError(f"{argument} must be finite, not {number}.")
    return number


def _named_target(
    observation: ObservationRef | None, trace_id: str | None, observation_id: str | None
) -> ObservationRef | None:
    if observation is not None:
        if not isinstance(observation, ObservationRef):
            raise TypeError(
                f"observation must be an ObservationRef, not {type(observation).__name__}. "
                "Give ids as trace_id= and observation_id=."
            )
        if trace_id is not None or observation_id is not None:
            raise ValueError("Give observation=, or trace_id= and observation_id=, but not both.")
        trace_id, observation_id = observation.trace_id, observation.observation_id
    if trace_id is None:
        if observation_id is not None:
            raise ValueError("observation_id needs the trace_id of its trace.")
        return None
    if observation_id is not None:
        observation_id = checked_id("observation_id", observation_id, OBSERVATION_DIGITS)
    return ObservationRef(checked_id("trace_id", trace_id, TRACE_DIGITS), observation_id)


def _score_id(key: str | None) -> str:
    if key is None:
        return new_score_id()
    key = _checked_text("id", key, MAX_NAME_CHARS)
    return key if is_id(key, SCORE_DIGITS) else hashlib.sha256(key.encode()).hexdigest()[:32]


def _checked_time(time: datetime | None) -> datetime:
    if time is None:
        return datetime.now(UTC)
    if not isinstance(time, datetime):
        raise TypeError(f"recorded_at must be a datetime, not {type(time).__name__}.")
    if time.utcoffset() is None or time.timestamp() < 0:
        raise ValueError("recorded_at needs a time zone, such as UTC, and a year from 1970.")
    return time.astimezone(UTC)
