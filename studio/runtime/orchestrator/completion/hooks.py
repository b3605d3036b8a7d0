"""What a gate's hooks are given, and what they may ask for. None of it is a pass."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from studio.runtime.orchestrator.checks import OrchestratorConfigError, checked_name, checked_names
from studio.runtime.orchestrator.completion.termination import TerminationReason
from studio.runtime.orchestrator.hooks import Candidate

MAX_REQUIREMENTS = 32
MAX_SENTENCE_CHARS = 4_000
VERIFICATION_ERROR = "verification_error"

# A code goes to every trace backend, so it has no room for a sentence.
_CODE = re.compile(r"[\w.:-]{1,64}")


@dataclass(frozen=True, slots=True, kw_only=True)
class CompletionVerdict:
    """The structural checks, PreVerify and the judge, taken together."""

    passed: bool
    rubric_misses: tuple[str, ...] = ()
    reflection: str = ""
    """What another attempt should do differently."""
    retryable: bool = False
    error: str | None = None
    """Why there is no verdict, if `rubric_misses` has `verification_error`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion:
    """A controller's proposal to stop."""

    candidate: Candidate
    termination_reason: TerminationReason
    attempt: int
    """From 1."""
    observations: Sequence[Mapping[str, Any]]
    """As the controller saw them."""
    verdict: CompletionVerdict | None = None
    """None before the judge."""


@dataclass(frozen=True, slots=True)
class Strengthen:
    """From PreVerify: more for the judge to require, and codes that fail the candidate as it is."""

    requirements: Sequence[str] = ()
    rubric_misses: Sequence[str] = ()

    def __post_init__(self) -> None:
        misses = checked_names("rubric_misses", self.rubric_misses)
        if len(misses) > MAX_REQUIREMENTS or not all(map(_CODE.fullmatch, misses)):
            raise OrchestratorConfigError(
                f'rubric_misses takes up to {MAX_REQUIREMENTS} codes, such as "no_order_number".'
            )
        object.__setattr__(self, "rubric_misses", misses)
        object.__setattr__(self, "requirements", checked_requirements(self.requirements))


@dataclass(frozen=True, slots=True)
class Revise:
    """From PostVerify: another attempt, which is told `instruction`."""

    instruction: str

    def __post_init__(self) -> None:
        checked_name("An instruction", self.instruction, MAX_SENTENCE_CHARS)


@dataclass(frozen=True, slots=True)
class Continue:
    """From Stop: the same."""

    instruction: str

    def __post_init__(self) -> None:
        checked_name("An instruction", self.instruction, MAX_SENTENCE_CHARS)


def checked_requirements(given: object) -> tuple[str, ...]:
    if not isinstance(given, list | tuple) or len(given) > MAX_REQUIREMENTS:
        raise OrchestratorConfigError(
            f"requirements must be a list of up to {MAX_REQUIREMENTS} sentences."
        )
    return tuple(checked_name("Each of requirements", each, MAX_SENTENCE_CHARS) for each in given)
