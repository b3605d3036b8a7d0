"""An event as a row, with what it means for its turn worked out once."""

import json
from typing import Any, Literal, TypeAlias

from pydantic import JsonValue
from sqlalchemy import ColumnElement, literal_column
from sqlmodel import col, func, select

from studio.playground.records.sources import Source
from studio.runtime.verification.event import VerificationEvent
from studio.store.tables import RunRow, VerificationRow

Outcome: TypeAlias = Literal["passed", "revise", "sent_back", "revised", "stopped", "errored"]
"""What enforce does or would do: it would `revise`, has `sent_back`, or passed the `revised`."""

UNJUDGED = "revision_unjudged"
"""Why a turn that ends with `sent_back` is a stopped one: no answer left it."""

_REASONS = {
    "exhausted": "no revision left",
    "review_required": "needs a review",
    "revision_unsafe": "side effects",
    UNJUDGED: "revision never judged",
    "truncated": "only partly seen",
    "evaluator_invalid": "invalid reply",
    "evaluator_failed": "evaluator failed",
    "evaluator_timeout": "evaluator timed out",
    "evaluator_unavailable": "evaluator unavailable",
}


def outcome_of(event: VerificationEvent) -> Outcome:
    if event.decision == "error":
        return "errored"
    if event.enforce_action == "accept":
        return "revised" if event.revisions else "passed"
    if event.enforce_action == "revise":
        return "sent_back" if event.mode == "enforce" else "revise"
    return "stopped"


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


def settled(source: Source) -> ColumnElement[bool]:
    """The source's rows, without those of a run that is under way, whose turn has no end yet.

    Nor those of dataset runs, which would outnumber the rest.
    """
    own = col(VerificationRow.source) == source
    is_apart = (col(RunRow.status) == "running") | (col(RunRow.dataset_run) > "")
    apart = select(RunRow.number).where(is_apart)
    return own & col(VerificationRow.run).not_in(apart) if source == "playground" else own


def of_event(field: str) -> ColumnElement[Any]:
    # An index on an expression matches a literal, and never a parameter.
    return func.json_extract(VerificationRow.event, literal_column(f"'$.{field}'"))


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
