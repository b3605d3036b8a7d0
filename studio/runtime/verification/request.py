"""What an orchestrator sends its evaluator, and the check that both of them make."""

import math
from collections.abc import Mapping
from typing import Any

from studio.runtime.bounded_json import JsonValue
from studio.runtime.verification import fields
from studio.runtime.verification.errors import VerificationContractError

VERIFICATION_REQUEST_SCHEMA = "llamon.orchestrator.verification-request.v1"

MAX_REQUEST_BYTES = 24 * 1024
MAX_POLICY_ID_CHARS = 256
MAX_PROGRAM_CHARS = 128
MAX_TEXT_CHARS = 2_000
MAX_PARTS = 12
MAX_TASK_STATE_CHARS = 64
MAX_EVIDENCE = 16
MAX_EVIDENCE_ID_CHARS = 128
MAX_SUMMARY_CHARS = 500
MAX_SCHEMAS = 12
MAX_SCHEMA_CHARS = 256
MAX_DEPTH = 5
"""Objects and lists inside one another. The part itself is the first."""
MAX_STRING_CHARS = 1_000
MAX_LIST_ITEMS = 20
MAX_OBJECT_FIELDS = 40

_FIELDS = ("schema", "policyId", "agenticProgram", "request", "candidate", "evidence")
_CONTENT_FIELDS = ("text", "data", "files")
_CANDIDATE_FIELDS = (*_CONTENT_FIELDS, "taskState", "digest")
_EVIDENCE_FIELDS = ("id", "summary", "schemas", "digest")
_DOUBLE_BITS = 1024


def validate_verification_request(value: object) -> dict[str, Any]:
    """A deep copy of a valid request. Anything else raises `VerificationContractError`."""
    given = fields.with_only_fields(value, "The verification request", _FIELDS)
    parts = _Parts()
    request = {
        "schema": fields.one_of(given["schema"], "schema", [VERIFICATION_REQUEST_SCHEMA]),
        "policyId": fields.text(given["policyId"], "policyId", MAX_POLICY_ID_CHARS, filled=True),
        "agenticProgram": fields.text(
            given["agenticProgram"], "agenticProgram", MAX_PROGRAM_CHARS, filled=True
        ),
        "request": _content(
            fields.with_only_fields(given["request"], "request", _CONTENT_FIELDS), "request", parts
        ),
        "candidate": _candidate(given["candidate"], parts),
        "evidence": [
            _evidence(*item) for item in fields.items(given["evidence"], "evidence", MAX_EVIDENCE)
        ],
    }
    if fields.canonical_bytes(request) > MAX_REQUEST_BYTES:
        raise _too_large()
    return request


def _content(given: Mapping[str, Any], place: str, parts: "_Parts") -> dict[str, Any]:
    return {
        "text": fields.text(given["text"], f"{place}.text", MAX_TEXT_CHARS),
        "data": parts.copied(given["data"], f"{place}.data"),
        "files": parts.copied(given["files"], f"{place}.files"),
    }


def _candidate(value: object, parts: "_Parts") -> dict[str, Any]:
    given = fields.with_only_fields(value, "candidate", _CANDIDATE_FIELDS)
    state = given["taskState"]
    if state is not None:
        state = fields.text(state, "candidate.taskState", MAX_TASK_STATE_CHARS)
    digest = fields.digest(given["digest"], "candidate.digest")
    return {**_content(given, "candidate", parts), "taskState": state, "digest": digest}


def _evidence(value: object, place: str) -> dict[str, Any]:
    given = fields.with_only_fields(value, place, _EVIDENCE_FIELDS)
    schemas = fields.items(given["schemas"], f"{place}.schemas", MAX_SCHEMAS)
    return {
        "id": fields.text(given["id"], f"{place}.id", MAX_EVIDENCE_ID_CHARS, filled=True),
        "summary": fields.text(given["summary"], f"{place}.summary", MAX_SUMMARY_CHARS),
        "schemas": [fields.text(*schema, MAX_SCHEMA_CHARS) for schema in schemas],
        "digest": fields.digest(given["digest"], f"{place}.digest"),
    }


def _too_large() -> VerificationContractError:
    return VerificationContractError(
        f"The verification request is over {MAX_REQUEST_BYTES:,} bytes as canonical JSON."
    )


class _Parts:
    """Copies free-form parts, and gives up as soon as they alone are surely too large.

    The other limits allow a hundred million values in a part whose objects are shared.
    """

    def __init__(self) -> None:
        self._left = MAX_REQUEST_BYTES

    def copied(self, value: object, place: str) -> list[JsonValue]:
        copies = []
        for part, its_place in fields.items(value, place, MAX_PARTS):
            if not isinstance(part, Mapping):
                raise fields.wrong_type(its_place, "an object", part)
            copies.append(self._value(part, its_place, MAX_DEPTH))
        return copies

    def _value(self, value: object, part: str, levels: int) -> JsonValue:
        # Keys are content too, so a place goes no deeper than its part.
        self._spend(1)
        if isinstance(value, str):
            return self._text(value, f"A string in {part}")
        if not isinstance(value, Mapping | list):
            return _scalar(value, part)
        if levels == 0:
            raise VerificationContractError(f"{part} is nested more than {MAX_DEPTH} levels deep.")
        if isinstance(value, list):
            listed = fields.items(value, f"A list in {part}", MAX_LIST_ITEMS)
            return [self._value(item, part, levels - 1) for item, _ in listed]
        if len(value) > MAX_OBJECT_FIELDS:
            raise VerificationContractError(
                f"An object in {part} has {len(value):,} fields, and may have {MAX_OBJECT_FIELDS}."
            )
        return {
            self._text(key, f"A key in {part}"): self._value(item, part, levels - 1)
            for key, item in value.items()
        }

    def _text(self, value: object, place: str) -> str:
        text = fields.text(value, place, MAX_STRING_CHARS)
        self._spend(len(text))
        return text

    def _spend(self, least_bytes: int) -> None:
        self._left -= least_bytes
        if self._left < 0:
            raise _too_large()


def _scalar(value: object, part: str) -> JsonValue:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int) and value.bit_length() <= _DOUBLE_BITS:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, int | float):
        raise VerificationContractError(f"A number in {part} is NaN, infinite or too large.")
    raise fields.wrong_type(f"A value in {part}", "JSON", value)
