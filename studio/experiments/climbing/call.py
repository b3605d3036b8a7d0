"""One call of an evaluator, whichever form recorded it, and what a person made of it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from studio.runtime.verification.decision import Verdict
from studio.runtime.verification.event import EventDecision, VerificationEvent


class Criterion(NamedTuple):
    id: str
    passed: bool | None
    """`None` where a flattened event names it without its result."""
    feedback: str = ""


@dataclass(frozen=True, slots=True)
class Opinion:
    should_pass: bool
    verdict: Verdict | None = None
    """The one that the person would have given, if they said."""
    comment: str = ""

    def agrees_with(self, decision: str) -> bool:
        return self.should_pass == (decision == "pass") and self.verdict in (None, decision)


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    id: str
    """The event's. A flattened event has none, so it gets a digest."""
    is_flattened: bool = False
    trace_id: str | None = None
    turn_id: str | None = None
    policy_id: str
    program: str = ""
    route: str = ""
    attempt: int = 1
    is_revision: bool = False
    decision: EventDecision
    error_code: str | None = None
    is_unseen: bool = False
    """Whether the policy refuses its pass, as the evaluator saw only part of the candidate."""
    criteria: tuple[Criterion, ...] = ()
    summary: str = ""
    candidate_digest: str = ""
    recorded_at: float | None = None
    packed_request: bytes = b""
    """As JSON, which takes a fraction of the memory that its objects do."""
    opinion: Opinion | None = None

    @property
    def failed(self) -> tuple[str, ...]:
        return tuple(sorted({each.id for each in self.criteria if each.passed is False}))

    @property
    def replay_request(self) -> dict[str, Any] | None:
        return json.loads(self.packed_request) if self.packed_request else None

    @property
    def reference(self) -> str:
        """By which a person finds it again."""
        return self.trace_id if self.is_flattened and self.trace_id else self.id


def call_of(event: VerificationEvent, trace_id: str | None = None) -> Call:
    """A redacted event's markers are no feedback, so they are left out."""
    return Call(
        id=event.event_id,
        trace_id=trace_id,
        turn_id=event.turn_id,
        policy_id=event.policy_id,
        program=event.agentic_program,
        route=event.route_decision,
        attempt=event.attempt,
        is_revision=event.revisions > 0,
        decision=event.decision,
        error_code=event.error_code,
        is_unseen=event.decision == "pass" and event.enforce_action != "accept",
        criteria=tuple(
            Criterion(each.id, each.passed, "" if event.redacted else each.feedback)
            for each in event.criteria
        ),
        summary="" if event.redacted else event.summary,
        candidate_digest=event.candidate_digest,
        recorded_at=event.recorded_at.timestamp(),
        packed_request=packed(event.replay_request),
    )


def packed(request: Mapping[str, Any] | None) -> bytes:
    return _json(request).encode() if request else b""


def digest(value: object) -> str:
    return hashlib.sha256(_json(value).encode(errors="replace")).hexdigest()[:16]


_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode
