"""An evaluator's result, and the verdict that a threshold gives it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from studio.runtime.bounded_json import MAX_KEY_CHARS, bounded_mapping, bounded_text, placeholder
from studio.runtime.evaluation.errors import InvalidResultError, kind_of
from studio.runtime.tracing.records import Outcome


@dataclass(frozen=True, slots=True)
class EvaluationResult:
    """A score from 0 to 1, or None, with a reason and details that are bounded JSON.

    `error_code` tells an evaluator that failed from one that chose not to score.
    """

    score: float | None
    reason: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    error_code: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "score", _checked_score(self.score))
        object.__setattr__(self, "reason", _bounded_reason(self.reason))
        object.__setattr__(self, "details", _bounded_details(self.details))
        if self.error_code is not None:
            if self.score is not None or not isinstance(self.error_code, str):
                raise InvalidResultError("error_code must be a string, on a result with no score.")
            object.__setattr__(self, "error_code", bounded_text(self.error_code, MAX_KEY_CHARS))


def pass_status(result: EvaluationResult, threshold: float | None) -> bool | None:
    """Whether the score reaches the threshold. None when either is missing."""
    limit = None if threshold is None else checked_threshold(threshold)
    if result.score is None or limit is None:
        return None
    return result.score >= limit


def outcome_of(result: EvaluationResult, threshold: float | None) -> Outcome:
    if result.score is None:
        return "not_evaluated" if result.error_code is None else "errored"
    if threshold is None:
        return "unjudged"
    return "passed" if pass_status(result, threshold) else "failed"


def as_result(returned: Any) -> EvaluationResult:
    """Apply the return contract to what an evaluator gave back."""
    return returned if isinstance(returned, EvaluationResult) else EvaluationResult(returned)


def failed_result(error: BaseException) -> EvaluationResult:
    """Describe a failure by its kind. The exception's text may hold a prompt or a key."""
    kind = kind_of(error)
    details = {"errorType": type(error).__name__}
    return EvaluationResult(None, kind.summary, details, error_code=kind.code)


def checked_threshold(threshold: object) -> float:
    return checked_fraction("threshold", threshold)


def checked_fraction(argument: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"{argument} must be a number from 0 to 1, not {type(value).__name__}.")
    if not 0 <= value <= 1:
        raise ValueError(f"{argument} must be from 0 to 1, not {value}.")
    return float(value)


def _checked_score(score: object) -> float | None:
    if score is None:
        return None
    if not isinstance(score, bool | float):
        hint = " Write 1.0 for 1 and 0.0 for 0." if isinstance(score, int) else ""
        raise InvalidResultError(
            f"A score must be a float, a bool or None, not {type(score).__name__}.{hint}"
        )
    if not 0 <= score <= 1:
        raise InvalidResultError(f"A score must be from 0 to 1, not {score}.")
    return float(score)


def _bounded_reason(reason: object) -> str | None:
    if reason is None:
        return None
    if isinstance(reason, str):
        return bounded_text(reason)
    if isinstance(reason, Mapping | list | tuple | int | float):
        plain = bounded_mapping({"reason": reason})["reason"]
        return bounded_text(json.dumps(plain, ensure_ascii=False))
    return placeholder(reason)


def _bounded_details(details: object) -> Mapping[str, Any]:
    if details is None or (type(details) is dict and not details):
        return {}
    return bounded_mapping(details if isinstance(details, Mapping) else {"value": details})
