"""An event that has only the flat fields. Exporters differ in how they spell the values."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

from studio.experiments.climbing.call import Call, Criterion, digest, packed
from studio.runtime.bounded_json import TRUNCATED, bounded_text
from studio.runtime.nesting import is_too_deep
from studio.runtime.verification import fields
from studio.runtime.verification.decision import (
    KEPT_ID_CHARS,
    KEPT_SUMMARY_CHARS,
    MAX_CRITERIA,
    MAX_FEEDBACK_CHARS,
)
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.event import EventDecision
from studio.runtime.verification.request import validate_verification_request

_FLAGS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "pass", "passed"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "fail", "failed"), False),
}
_REDACTED = re.compile(r"\[redacted\b[^\]]*\]")
_COUNT = re.compile(r"([0-9]{1,9})(\.0*)?")
_TIMES = ("start_time", "startTime", "started_at", "timestamp")


def is_flattened(given: Mapping[str, Any]) -> bool:
    """A table's export has the columns in every row, and leaves them blank in the others."""
    return any(given.get(name) for name in ("verification_policy", "verification_decision"))


def read_flattened(given: Mapping[str, Any], trace_id: str | None) -> Call:
    """Raises `VerificationContractError`. Only the policy and the decision are required."""
    policy_id, error_code = _text(given, "verification_policy"), _text(given, "verification_error")
    if not policy_id:
        raise VerificationContractError("verification_policy is missing.")
    said = _text(given, "verification_decision").strip().lower() or ("error" if error_code else "")
    decision: EventDecision = fields.one_of(said, "verification_decision", get_args(EventDecision))
    request = opened(given.get("replay_request") or given.get("replayRequest"))
    call = Call(
        id="",
        is_flattened=True,
        trace_id=trace_id,
        turn_id=trace_id,
        policy_id=policy_id,
        program=_text(given, "agentic_program"),
        route=_text(given, "route_decision"),
        attempt=_attempt(given.get("verification_attempts")),
        is_revision=bool(_flag(given.get("verification_revised"), "verification_revised")),
        decision=decision,
        error_code=error_code if error_code and decision == "error" else None,
        criteria=_criteria(opened(given.get("verification_criteria")), decision),
        summary=_words(given.get("verification_summary"), KEPT_SUMMARY_CHARS),
        candidate_digest=_text(given, "candidate_digest"),
        recorded_at=_time(given),
        packed_request=packed(validate_verification_request(request) if request else None),
    )
    # A turn's span repeats its last call. With no trace to go by, only the same values are a copy.
    whose = trace_id or [call.recorded_at, call.summary, call.packed_request.decode(), call.failed]
    about = [policy_id, call.program, call.route, call.attempt, call.candidate_digest, decision]
    return replace(call, id=f"flat-{digest([whose, about, call.is_revision])}")


def opened(value: object) -> object:
    """What JSON text holds, even if it was encoded twice. Other values stay as they are."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"', "null")):
        try:
            inner = json.loads(value)
        except (ValueError, RecursionError):
            break
        if is_too_deep(inner):
            break
        value = inner
    return value


def _text(given: Mapping[str, Any], name: str) -> str:
    value = given.get(name)
    if isinstance(value, str) and value.startswith(('"', "null")):
        value = opened(value)
    if type(value) is int:
        return str(value)
    return "" if value is None else fields.text(value, name)


def _words(value: object, limit: int) -> str:
    is_said = isinstance(value, str) and not _REDACTED.fullmatch(value)
    return bounded_text(str(value), limit) if is_said else ""


def _flag(value: object, place: str) -> bool | None:
    if value is None or value == "":
        return None
    if (flag := _FLAGS.get(str(value).strip().lower())) is None:
        raise VerificationContractError(f"{place} must be true or false.")
    return flag


def _attempt(value: object) -> int:
    if value is None or value == "":
        return 1
    if not (found := _COUNT.fullmatch(str(value).strip())):
        raise VerificationContractError("verification_attempts must be a whole number.")
    return int(found[1])


def _time(given: Mapping[str, Any]) -> float | None:
    for name in _TIMES:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            time = datetime.fromisoformat(given[name])
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None


def _criteria(value: object, decision: str) -> tuple[Criterion, ...]:
    place = "verification_criteria"
    # A count says nothing of any one criterion, and nor does what a backend has cut.
    if value is None or value in ("", TRUNCATED) or _COUNT.fullmatch(str(value)):
        return ()
    if isinstance(value, Mapping):
        value = [
            {**result, "id": id} if isinstance(result, Mapping) else {"id": id, "passed": result}
            for id, result in value.items()
            if TRUNCATED not in (id, result)
        ]
    if not isinstance(value, list):
        raise VerificationContractError(f"{place} must be an object, a list, or JSON text of one.")
    criteria = tuple(_criterion(*item) for item in fields.items(value, place, MAX_CRITERIA))
    # The contract has `revise` and `review` fail at least one.
    if len(criteria) == 1 and criteria[0].passed is None and decision in ("revise", "review"):
        return (criteria[0]._replace(passed=False),)
    return criteria


def _criterion(item: object, place: str) -> Criterion:
    item = opened(item)
    given = fields.with_fields({"id": item} if isinstance(item, str) else item, place, ())
    id = fields.text(given.get("id", given.get("name")), f"{place}.id", filled=True)
    passed = _flag(given.get("passed"), f"{place}.passed")
    feedback = _words(given.get("feedback"), MAX_FEEDBACK_CHARS)
    return Criterion(bounded_text(id, KEPT_ID_CHARS), passed, feedback)
