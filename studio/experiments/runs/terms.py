"""What a dataset run was asked to do, and what it has seen of the project. Both are stored."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from studio.experiments.cases.case import Population, Selection
from studio.experiments.results import Repeat, RunCase


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    version: Literal[1] = 1
    population: Population
    selection: Selection
    cases: dict[str, RunCase]
    concurrency: int
    timeout_seconds: float
    python: str | None = None
    """As `--python` named it."""


@dataclass(slots=True, kw_only=True)
class Seen:
    version: Literal[1] = 1
    code: dict[str, str] = field(default_factory=dict)
    policies: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """The ids that scores had, by the check's name and then by the node."""
    declared: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each attached evaluator's name and id as the flow was loaded, by its name in the code."""
    judge_model: str = ""


PLANS, SEEN, REPEATS = TypeAdapter(Plan), TypeAdapter(Seen), TypeAdapter(Repeat)
