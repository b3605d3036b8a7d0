"""What a harness did in one visit."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

from pydantic import TypeAdapter

from studio.runtime.serving.turns import TurnFailed
from studio.runtime.verification.engine import Stage
from studio.runtime.verification.judgements import Judgement

SPAN_NAME = "harness"

Status: TypeAlias = Literal[
    "passed",
    "bypassed",
    "approved",
    "tools_requested",
    "held",
    "exhausted",
    "blocked",
    "rejected",
    "failed",
]
"""The first three release an answer. `bypassed` alone does that with nobody's verdict."""


@dataclass(frozen=True, slots=True, kw_only=True)
class HarnessRecord:
    version: Literal[1] = 1
    status: Status = "failed"
    reason: str = ""
    """A code, for every status but `passed`."""
    transitions: tuple[Stage, ...] = ("candidate",)
    attempts: tuple[Judgement, ...] = ()
    quality_retries: int = 0
    tool_rounds: int = 0
    transport_retries: int = 0
    generator_tokens: int = 0
    judge_tokens: int = 0
    tokens_estimated: bool = False
    review_ids: tuple[str, ...] = ()
    was_edited: bool = False

    def without_content(self) -> Self:
        return replace(self, attempts=tuple(each.without_content() for each in self.attempts))

    def as_json(self) -> dict[str, Any]:
        return dict(RECORDS.dump_python(self, mode="json"))


RECORDS = TypeAdapter(HarnessRecord)


class HarnessStopped(TurnFailed, RuntimeError):
    """A harness released nothing. Neither the message nor `record` holds any of a candidate.

    It is a RuntimeError so that a default `RetryPolicy` doesn't start the visit again.
    """

    record: dict[str, Any] | None = None


def misconfigured(message: str) -> HarnessStopped:
    return HarnessStopped(message, code="HARNESS_MISCONFIGURED")
