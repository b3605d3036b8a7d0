"""The form of the ids that name a trace, an observation and a score."""

import re

from studio.runtime.tracing.records import Observation, Record

TRACE_DIGITS = 32
OBSERVATION_DIGITS = 16
SCORE_DIGITS = 32

# OpenTelemetry takes an id of zeros for no id.
_HEX = re.compile(r"(?!0+$)[0-9a-f]+")


def is_id(value: object, digits: int) -> bool:
    return isinstance(value, str) and len(value) == digits and bool(_HEX.fullmatch(value))


def is_addressed(record: Record) -> bool:
    """Whether it has a name and a place. An application may make up any `ObservationRef`."""
    if isinstance(record, Observation):
        trace_id, under = record.trace_id, record.parent_id
    else:
        trace_id, under = record.target.trace_id, record.target.observation_id
    return (
        isinstance(record.name, str)
        and is_id(trace_id, TRACE_DIGITS)
        and (under is None or is_id(under, OBSERVATION_DIGITS))
    )


def checked_id(argument: str, value: object, digits: int) -> str:
    """A caller's id, in lower case."""
    if not isinstance(value, str):
        raise TypeError(f"{argument} must be a string, not {type(value).__name__}.")
    if not is_id(plain := value.strip().lower(), digits):
        raise ValueError(f"{argument} must be {digits} hex digits, and not all zeros.")
    return plain
