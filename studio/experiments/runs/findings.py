"""The result of checking one thing that a case expects."""

import hashlib
from dataclasses import dataclass
from typing import Literal, TypeAlias

from studio.experiments.results import EXPECTED, Check
from studio.experiments.runs.conduct import Conduct
from studio.playground.protocol import VisitKey
from studio.runtime.bounded_json import bounded_text

Kind: TypeAlias = Literal["answer", "actions", "tools", "parameters", "invariants"]

RULES: dict[Kind, int] = {"answer": 2, "actions": 1, "tools": 2, "parameters": 2, "invariants": 1}
"""Raise one whenever a run could get another result from it. That starts a new policy."""

MAX_REASON = 1_000
_UNANSWERED = {
    "held": "The answer was held for a person, so none was released.",
    "interrupted": "The flow stopped to ask a question, and gave no answer.",
    "diverged": "The replay was stopped before the flow answered.",
}


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    outcome: Literal["passed", "failed", "errored"] = "passed"
    reason: str = ""
    visit: VisitKey | None = None
    """The one that left the path."""
    error_code: str | None = None
    progress: int = 0
    """How much of it held, for choosing the nearest path."""

    def as_check(self) -> Check:
        return Check(
            name=EXPECTED + self.kind,
            outcome=self.outcome,
            policy_id=policy_id(self.kind),
            node=self.visit[0] if self.visit else "",
            reason=bounded_text(self.reason, MAX_REASON),
            error_code=self.error_code,
        )


def policy_id(kind: Kind) -> str:
    return hashlib.sha256(f"{EXPECTED}{kind} {RULES[kind]}".encode()).hexdigest()[:16]


def undecided(kind: Kind, progress: int = 0) -> Finding:
    reason = "The flow failed before this could be told."
    return Finding(kind, "errored", reason, error_code="flow_failed", progress=progress)


def why_unanswered(conduct: Conduct) -> str:
    return _UNANSWERED.get(conduct.status, "")
