"""What a trace backend is told."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from studio.runtime.bounded_json import JsonValue

Outcome: TypeAlias = Literal["passed", "failed", "unjudged", "not_evaluated", "errored"]
ObservationKind: TypeAlias = Literal["trace", "span", "evaluator"]
ScoreType: TypeAlias = Literal["NUMERIC", "BOOLEAN", "CATEGORICAL", "TEXT"]


def new_observation_id() -> str:
    # Not `random`: drawing from it would change what a seeded application does.
    return os.urandom(8).hex()


def new_score_id() -> str:
    return os.urandom(16).hex()


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class ObservationRef:
    """The address of an observation or, with no `observation_id`, of a whole trace."""

    trace_id: str
    observation_id: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """A finished piece of work. Ids have OpenTelemetry's form: 32 and 16 hex digits."""

    name: str
    kind: ObservationKind
    trace_id: str
    id: str
    parent_id: str | None
    started_at: datetime
    duration_seconds: float
    metadata: Mapping[str, JsonValue]
    output: JsonValue = None
    """An evaluator's verdict. For other kinds it is content, as `input` is."""
    error_type: str | None = None
    input: JsonValue = None
    """Set only for a backend whose `capture_content` is true, or that is `local`."""
    redacted: bool = field(default=False, compare=False)
    """True says that `output` holds no content, so it is kept without `capture_content`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """A value attached to what was evaluated. An evaluator's is a number from 0 to 1."""

    name: str
    value: float | str
    """A string if CATEGORICAL or TEXT, and 1.0 or 0.0 if BOOLEAN."""
    target: ObservationRef
    metadata: Mapping[str, JsonValue]
    id: str = field(default_factory=new_score_id, compare=False)
    recorded_at: datetime = field(default_factory=_now, compare=False)
    data_type: ScoreType = "NUMERIC"
    comment: str | None = None
    evaluation_id: str | None = field(default=None, compare=False)
    """The id of the evaluator's observation, if an evaluator gave the score."""


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeCall:
    """One question to a judge, as it was sent and answered."""

    model: str
    endpoint: str
    """Without credentials."""
    messages: tuple[Mapping[str, str], ...]
    reply: str | None = None
    """The reply's text, or the body of an error. None if nothing came."""
    reasoning: str | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    duration_seconds: float = 0.0
    requests: int = 0
    """More than one after a retry, or when the endpoint refused a response format."""
    response_format: str | None = None
    http_status: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class EvaluationReport:
    """Everything known about one evaluator's verdict on one output."""

    name: str
    policy_id: str
    definition_digest: str | None
    version: str | None
    threshold: float | None
    score: float | None
    pass_status: bool | None
    outcome: Outcome
    error_code: str | None
    reason: str | None
    details: Mapping[str, JsonValue]
    duration_seconds: float
    position: int
    target: ObservationRef
    langgraph_node: str | None
    langgraph_checkpoint_ns: str | None
    exception: BaseException | None = field(default=None, repr=False)
    """Set only for a backend whose `local` is true."""
    policy_variant: str | None = None
    id: str = field(default_factory=new_observation_id, compare=False)
    """The id of the evaluator's observation."""
    started_at: datetime = field(default_factory=_now, compare=False)
    score_id: str | None = field(default=None, compare=False)
    judge_calls: tuple[JudgeCall, ...] = field(default=(), repr=False)
    """Set only for a backend whose `local` is true."""


Record: TypeAlias = Observation | Score | EvaluationReport
