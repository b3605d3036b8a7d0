"""The record of one call to an evaluator, as traces and exports hold it."""

import sys
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

from studio.runtime.bounded_json import bounded_text
from studio.runtime.verification import fields
from studio.runtime.verification.decision import (
    KEPT_SUMMARY_CHARS,
    VerificationCriterion,
    checked_criteria,
    read_criteria,
    with_short_ids,
)
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.request import validate_verification_request

VERIFICATION_EVENT_SCHEMA = "llamon.orchestrator.verification-event.v1"

EventMode: TypeAlias = Literal["observe", "enforce"]
EventDecision: TypeAlias = Literal["pass", "revise", "review", "error"]
EventAction: TypeAlias = Literal["accept", "revise", "fail", "retry"]


@dataclass(frozen=True, slots=True, kw_only=True)
class VerificationEvent:
    """After a crash one may be recorded twice with the same `event_id`. Keep the last."""

    event_id: str
    turn_id: str
    workflow: str
    policy_id: str
    policy_digest: str
    mode: str
    agentic_program: str
    route_decision: str
    evaluator: str | None
    """The target that was called, not its alias. None if it could not be resolved."""
    attempt: int
    """Calls to the evaluator in this turn, from 1."""
    revisions: int
    decision: EventDecision
    error_code: str | None = None
    action: EventAction
    enforce_action: EventAction
    """What `enforce` does, or would have done."""
    failure_code: str | None = None
    """The code that `enforce` fails with, or would have."""
    summary: str = ""
    criteria: tuple[VerificationCriterion, ...] = ()
    candidate_digest: str
    candidate_truncated: bool = False
    side_effects: bool = False
    latency_seconds: float
    replay_request: dict[str, Any] | None = None
    recorded_at: datetime = field(default_factory=partial(datetime.now, UTC))
    redacted: bool = False
    """Whether the summary and feedback are only markers of their length."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "summary", bounded_text(self.summary, KEPT_SUMMARY_CHARS))
        object.__setattr__(self, "criteria", with_short_ids(checked_criteria(self.criteria)))

    @classmethod
    def from_dict(cls, value: object) -> "VerificationEvent":
        """Read an event or raise `VerificationContractError`. Unknown fields are skipped."""
        given = fields.with_fields(value, "The verification event", ["schema"])
        fields.one_of(given["schema"], "schema", [VERIFICATION_EVENT_SCHEMA])
        fields.with_fields(given, "The verification event", list(_KEYS.values()))
        return cls(**{name: _READERS[name](given[key], key) for name, key in _KEYS.items()})

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": VERIFICATION_EVENT_SCHEMA,
            **{key: getattr(self, name) for name, key in _KEYS.items()},
            "criteria": [criterion.to_dict() for criterion in self.criteria],
            "replayRequest": deepcopy(self.replay_request),
            "recordedAt": self.recorded_at.astimezone(UTC).isoformat(timespec="microseconds"),
        }

    def without_content(self) -> "VerificationEvent":
        """The event with no replay request, and only the lengths of what the evaluator wrote."""
        if self.redacted:
            return self
        return replace(
            self,
            summary=_marker(self.summary),
            criteria=tuple(replace(c, feedback=_marker(c.feedback)) for c in self.criteria),
            replay_request=None,
            redacted=True,
        )


def _marker(text: str) -> str:
    return f"[redacted: {len(text)} characters]" if text else ""


_Reader: TypeAlias = Callable[[Any, str], Any]


def _or_null(read: _Reader) -> _Reader:
    return lambda value, place: None if value is None else read(value, place)


def _one_of(literal: object) -> _Reader:
    return partial(fields.one_of, choices=get_args(literal))


def _count(value: object, place: str, least: int) -> int:
    if type(value) is not int or not least <= value < 2**31:
        raise VerificationContractError(f"{place} must be a whole number from {least}.")
    return value


def _seconds(value: Any, place: str) -> float:
    if type(value) not in (int, float) or not 0 <= value <= sys.float_info.max:
        raise VerificationContractError(f"{place} must be a number of seconds from 0.")
    return float(value)


def _time(value: Any, place: str) -> datetime:
    try:
        time = datetime.fromisoformat(value)
        if time.tzinfo:
            return time.astimezone(UTC)
    except (TypeError, ValueError, OverflowError):
        pass
    raise VerificationContractError(f"{place} must be an ISO 8601 time with its offset.")


def _request(value: object, place: str) -> dict[str, Any]:
    try:
        return validate_verification_request(value)
    except VerificationContractError as error:
        raise VerificationContractError(f"{place} is not valid: {error}") from None


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))


_READERS: Mapping[str, _Reader] = {
    "event_id": partial(fields.text, filled=True),
    "turn_id": fields.text,
    "workflow": fields.text,
    "policy_id": fields.text,
    "policy_digest": fields.text,
    "mode": _one_of(EventMode),
    "agentic_program": fields.text,
    "route_decision": fields.text,
    "evaluator": _or_null(fields.text),
    "attempt": partial(_count, least=1),
    "revisions": partial(_count, least=0),
    "decision": _one_of(EventDecision),
    "error_code": _or_null(fields.text),
    "action": _one_of(EventAction),
    "enforce_action": _one_of(EventAction),
    "failure_code": _or_null(fields.text),
    "summary": fields.text,
    "criteria": lambda value, _: read_criteria(value),
    "candidate_digest": fields.text,
    "candidate_truncated": fields.flag,
    "side_effects": fields.flag,
    "latency_seconds": _seconds,
    "replay_request": _or_null(_request),
    "recorded_at": _time,
    "redacted": fields.flag,
}
_KEYS = {name: _camel_case(name) for name in _READERS}
