"""A dataset run, whole and apart from any database. An exported one is this as JSON."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from studio.experiments.cases.case import Population, Selection
from studio.runtime.tracing.records import Outcome

Status: TypeAlias = Literal["running", "completed", "cancelled", "interrupted", "failed"]

EXPECTED = "expected:"
"""Starts the name of a check against the case: answer, actions, tools, parameters, invariants."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """An evaluator's result, or that of something which the case expects."""

    name: str
    outcome: Outcome
    policy_id: str = ""
    node: str = ""
    score: float | None = None
    reason: str = ""
    error_code: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeat:
    """One run of one case."""

    case: str
    """`<locale>/<id>`."""
    repetition: int
    """From 1."""
    status: Literal["completed", "failed", "held", "interrupted", "diverged"]
    """`diverged`: a replay was stopped at a call for which the case has no output."""
    checks: tuple[Check, ...] = ()
    answer: str = ""
    failure: str = ""
    first_failing_node: str | None = None
    run_id: str | None = None
    """Its record in the Playground of the machine that ran it."""
    seconds: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class RunCase:
    digest: str
    input: str
    """As text, for a list."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetRun:
    version: Literal[1] = 1
    id: str
    name: str
    graph: str
    status: Status
    started_at: float
    ended_at: float | None = None
    failure: str = ""
    population: Population
    selection: Selection = field(default_factory=Selection)
    cases: Mapping[str, RunCase]
    code: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each of the project's files that it loaded."""
    policies: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each check's policy ids, by its name. An attached evaluator that never ran may have none."""
    repeats: tuple[Repeat, ...] = ()

    @property
    def planned(self) -> int:
        return len(self.cases) * self.population.repetitions

    @property
    def cases_digest(self) -> str:
        return _digest({key: case.digest for key, case in self.cases.items()})

    @property
    def code_digest(self) -> str:
        return _digest(self.code)

    @property
    def policies_digest(self) -> str:
        return _digest({name: sorted(ids) for name, ids in self.policies.items()})


def _digest(value: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(dict(value), sort_keys=True).encode()).hexdigest()[:16]
