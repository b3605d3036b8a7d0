"""Outputs that state their own text, data and files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from studio.runtime.tracing.records import ObservationRef

Part: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class RuntimeOutput:
    """An answer. `data` and `files` each take one mapping or several."""

    text: str = ""
    data: Part | Sequence[Part] = ()
    files: Part | Sequence[Part] = ()


@dataclass(frozen=True, slots=True)
class AgentCallResult:
    """What another agent answered or, if it is `input_required`, asked."""

    text: str = ""
    data_parts: Sequence[Part] = ()
    files: Sequence[Part] = ()
    input_required: bool = False
    task_id: str | None = None
    context_id: str | None = None


@dataclass(frozen=True, slots=True)
class ObservedAgentCallResult:
    """Another agent's answer with the observation of the call, to which its scores attach."""

    result: AgentCallResult
    observation: ObservationRef | None = None
