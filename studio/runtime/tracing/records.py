"""What a trace backend is told."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from studio.runtime.bounded_json import JsonValue

Outcome: TypeAlias = Literal["passed", "failed", "unjudged", "not_evaluated", "errored"]
ObservationKind: TypeAlias = Literal["trace", "span", "evaluator"]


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
    output: Mapping[str, JsonValue] | None = None
    error_type: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """A number from 0 to 1, attached to what was evaluated."""

    name: str
    value: float
    target: ObservationRef
    metadata: Mapping[str, JsonValue]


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
