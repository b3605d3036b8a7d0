"""An event as a row, with what it means for its turn worked out once."""

import json
from typing import Any, Literal, TypeAlias

from pydantic import JsonValue

from studio.runtime.verification.event import VerificationEvent

Outcome: TypeAlias = Literal["passed", "revise", "revised", "stopped", "errored"]
"""What enforce does or would do. `revise` asks for a revision, and `revised` passes one."""

_REASONS = {
    "exhausted": "no revision left",
    "review_required": "needs a review",
    "revision_unsafe": "side effects",
    "truncated": "only partly seen",
    "evaluator_invalid": "invalid reply",
    "evaluator_failed": "evaluator failed",
    "evaluator_timeout": "timed out",
    "evaluator_unavailable": "unavailable",
}


def outcome_of(event: VerificationEvent) -> Outcome:
    if event.decision == "error":
        return "errored"
    if event.enforce_action == "accept":
        return "revised" if event.revisions else "passed"
    return "revise" if event.enforce_action == "revise" else "stopped"


def reason_of(event: VerificationEvent) -> str:
    """Why it is `stopped` or `errored`. Empty for the other outcomes."""
    if outcome_of(event) not in ("stopped", "errored"):
        return ""
    if event.decision == "pass" and event.candidate_truncated:
        return "truncated"
    code = event.error_code or event.failure_code or "unknown"
    return code.removeprefix("VERIFICATION_").lower()


def in_words(reason: str) -> str:
    return _REASONS.get(reason, reason.replace("_", " "))


def columns_of(event: VerificationEvent, candidate: JsonValue = None) -> dict[str, Any]:
    """All but those that say where it came from."""
    return {
        "event_id": event.event_id,
        "turn_id": event.turn_id,
        "policy_id": event.policy_id,
        "mode": event.mode,
        "outcome": outcome_of(event),
        "reason": reason_of(event),
        "attempt": event.attempt,
        "latency_seconds": event.latency_seconds,
        "recorded_at": event.recorded_at.timestamp(),
        "event": _json(event.to_dict()),
        "candidate": None if candidate is None else _json(candidate),
    }


_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
