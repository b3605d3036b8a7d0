"""Checking a workflow's settings, whether they come from code or from TOML."""

import sys
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import TypeVar

from studio.runtime.bounded_json import bounded_text

MAX_NAME_CHARS = 128

_Word = TypeVar("_Word", bound=str)


class OrchestratorConfigError(ValueError):
    """`orchestrator.toml`, `agents=` or a workflow can't be used as it stands."""


def checked_name(setting: str, value: object, limit: int = MAX_NAME_CHARS) -> str:
    if not isinstance(value, str) or not value.strip():
        raise OrchestratorConfigError(f"{setting} must be a string that isn't blank.")
    if value.encode(errors="replace").decode() != value:
        raise OrchestratorConfigError(f"{setting} has half of a surrogate pair.")
    if len(value) > limit:
        raise OrchestratorConfigError(
            f"{setting} may have {limit} characters, and {bounded_text(value, 40)!r} has "
            f"{len(value)}."
        )
    return value


def checked_names(setting: str, values: object) -> tuple[str, ...]:
    if not isinstance(values, list | tuple):
        raise OrchestratorConfigError(f'{setting} must be a list, such as ["one", "other"].')
    return tuple(dict.fromkeys(checked_name(f"Each of {setting}", each) for each in values))


def checked_count(setting: str, value: object, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise OrchestratorConfigError(f"{setting} must be a whole number from {least} to {most}.")
    return value


def require_amount(setting: str, value: object, *, may_be_zero: bool = False) -> None:
    amount = value if isinstance(value, int | float) and not isinstance(value, bool) else -1
    if not 0 <= amount <= sys.float_info.max or (amount == 0 and not may_be_zero):
        least = "from 0 up" if may_be_zero else "above 0"
        raise OrchestratorConfigError(f"{setting} must be a number {least}.")


def checked_choice(setting: str, value: object, choices: Sequence[_Word]) -> _Word:
    for choice in choices:
        if isinstance(value, str) and value.strip().lower() == choice:
            return choice
    listed = " or ".join(f'"{choice}"' for choice in choices)
    raise OrchestratorConfigError(
        f"{setting} must be {listed}, not {bounded_text(repr(value), 40)}."
    )


def require_function(setting: str, value: Callable[..., object] | None) -> None:
    if value is not None and not callable(value):
        raise OrchestratorConfigError(f"{setting} must be a function, not {type(value).__name__}.")


def require_known(what: str, name: str, known: Sequence[str], holder: str) -> None:
    """As in: "The evaluator `jugde` is not in [agents]. Did you mean `judge`?"."""
    if name in known:
        return
    if close := get_close_matches(name.lower(), known, n=1):
        hint = f"Did you mean `{close[0]}`?"
    else:
        hint = f"There are: {', '.join(known) or 'none'}."
    raise OrchestratorConfigError(f"{what} `{bounded_text(name, 200)}` is not {holder}. {hint}")
