"""Strict reading of a contract's fields. An error names the place, and never quotes the value."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from studio.runtime.verification.errors import VerificationContractError

_Choice = TypeVar("_Choice", bound=str)

_DIGEST = re.compile(r"[0-9a-f]{64}")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def canonical_json(value: object) -> str:
    """The one spelling by which a request is measured: sorted keys, no spaces, no ASCII escapes."""
    return json.dumps(
        value, ensure_ascii=False, allow_nan=False, sort_keys=True, separators=(",", ":")
    )


def canonical_bytes(value: object) -> int:
    return len(canonical_json(value).encode())


def wrong_type(place: str, wanted: str, value: object) -> VerificationContractError:
    found = "null" if value is None else type(value).__name__
    return VerificationContractError(f"{place} must be {wanted}, not {found}.")


def with_fields(value: object, place: str, names: Sequence[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise wrong_type(place, "an object", value)
    if missing := [name for name in names if name not in value]:
        raise VerificationContractError(f"{place} has no {', '.join(missing)}.")
    return value


def with_only_fields(value: object, place: str, names: Sequence[str]) -> Mapping[str, Any]:
    fields = with_fields(value, place, names)
    if len(fields) > len(names):
        raise VerificationContractError(
            f"{place} has an unknown field. It takes only {', '.join(names)}."
        )
    return fields


def text(value: object, place: str, limit: int | None = None, *, filled: bool = False) -> str:
    if not isinstance(value, str):
        raise wrong_type(place, "a string", value)
    if limit is not None and len(value) > limit:
        raise VerificationContractError(
            f"{place} has {len(value):,} characters, and may have {limit:,}."
        )
    if filled and not value:
        raise VerificationContractError(f"{place} must not be empty.")
    if _SURROGATE.search(value):
        raise VerificationContractError(f"{place} holds half of a surrogate pair.")
    # A subclass's own __str__ may say something else.
    return str.__str__(value)


def items(value: object, place: str, limit: int) -> list[tuple[Any, str]]:
    """Each item of a list, with its own place."""
    if not isinstance(value, list):
        raise wrong_type(place, "a list", value)
    if len(value) > limit:
        raise VerificationContractError(f"{place} has {len(value):,} items, and may have {limit}.")
    return [(item, f"{place}[{index}]") for index, item in enumerate(value)]


def one_of(value: object, place: str, choices: Sequence[_Choice]) -> _Choice:
    for choice in choices:
        if isinstance(value, str) and value == choice:
            return choice
    wanted = " or ".join(f'"{choice}"' for choice in choices)
    raise VerificationContractError(f"{place} must be {wanted}.")


def flag(value: object, place: str) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(place, "true or false", value)
    return value


def digest(value: object, place: str) -> str:
    if not isinstance(value, str) or not _DIGEST.fullmatch(value):
        raise VerificationContractError(f"{place} must be a SHA-256 as 64 lower-case hex digits.")
    return str.__str__(value)
