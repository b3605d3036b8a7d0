"""Why a program's loop ended."""

from enum import StrEnum


class TerminationReason(StrEnum):
    NATURAL = "natural"
    FORCED_TEXT = "forced_text"
    """It answered in its last round, where it could call nothing more."""
    ACTIONABLE_PARTIAL = "actionable_partial"
    ROUND_LIMIT = "round_limit"
    TIME_LIMIT = "time_limit"
    COST_LIMIT = "cost_limit"
    CONTEXT_LIMIT = "context_limit"
    REPEATED_FAILURE = "repeated_failure"
    CANCELLED = "cancelled"
    INFRASTRUCTURE_ERROR = "infrastructure_error"


_BY_CODE = {
    "AGENTIC_STEP_LIMIT": TerminationReason.ROUND_LIMIT,
    "AGENTIC_TOOL_LIMIT": TerminationReason.ROUND_LIMIT,
    "AGENTIC_TIME_LIMIT": TerminationReason.TIME_LIMIT,
    "AGENTIC_COST_LIMIT": TerminationReason.COST_LIMIT,
    "AGENTIC_CONTEXT_LIMIT": TerminationReason.CONTEXT_LIMIT,
    "AGENTIC_REPEATED_FAILURE": TerminationReason.REPEATED_FAILURE,
}


def reason_of_failure(code: str) -> TerminationReason:
    return _BY_CODE.get(code, TerminationReason.INFRASTRUCTURE_ERROR)


def reason_of_answer(*, is_partial: bool, is_last_round: bool) -> TerminationReason:
    if is_partial:
        return TerminationReason.ACTIONABLE_PARTIAL
    return TerminationReason.FORCED_TEXT if is_last_round else TerminationReason.NATURAL
