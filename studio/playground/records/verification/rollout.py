"""What a policy's events say about moving it from observe to enforce."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, select
from sqlmodel import Session, col, func

from studio.playground.records.sources import Source
from studio.playground.records.verification.rows import (
    UNJUDGED,
    Outcome,
    of_event,
    settled,
)
from studio.store.tables import VerificationRow
from studio.workspace.project import Project

_Row = VerificationRow


@dataclass(frozen=True, slots=True)
class TurnTally:
    """The turns of one mode, each counted once, by its last attempt."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    stops: Counter[str] = field(default_factory=Counter)
    """By reason."""

    @property
    def turns(self) -> int:
        return self.outcomes.total()

    @property
    def judged(self) -> int:
        """The denominator of every share. An evaluator's error is no verdict."""
        return self.turns - self.outcomes["errored"]


@dataclass(slots=True)
class Rollout:
    policy_id: str = ""
    observe: TurnTally = field(default_factory=TurnTally)
    enforce: TurnTally = field(default_factory=TurnTally)
    calls: Counter[Outcome] = field(default_factory=Counter)
    """Every attempt, and not only a turn's last."""
    errors: Counter[str] = field(default_factory=Counter)
    """Calls, by reason."""
    p95_seconds: float = 0.0
    """By nearest rank, over all calls."""
    last_at: float = 0.0

    @property
    def outcomes(self) -> Counter[Outcome]:
        return self.observe.outcomes + self.enforce.outcomes

    def turns_that(self, outcomes: Iterable[Outcome]) -> int:
        return sum(self.outcomes[outcome] for outcome in outcomes)

    # The `verification_passed` score, which each call that has a verdict gives.
    @property
    def samples(self) -> int:
        return self.calls.total()

    @property
    def passed(self) -> int:
        return self.calls["passed"] + self.calls["revised"]

    @property
    def failed(self) -> int:
        return self.calls["revise"] + self.calls["sent_back"] + self.calls["stopped"]

    @property
    def no_verdict(self) -> int:
        return self.calls["errored"]


def rollouts(project: Project, source: Source) -> list[Rollout]:
    """One for each policy id, the most recently used first."""
    if not project.has_records:
        return []
    groups = [col(getattr(_Row, n)) for n in ("policy_id", "mode", "outcome", "reason", "is_last")]
    query = select(*groups, func.count()).where(settled(source)).group_by(*groups)
    found: dict[str, Rollout] = defaultdict(Rollout)
    with project.database.session() as session:
        # One view of the table for all the queries, though an import may end between two.
        session.connection().exec_driver_sql("BEGIN")
        for policy_id, mode, outcome, reason, is_last, count in session.execute(query):
            rollout = found[policy_id]
            tally = rollout.observe if mode == "observe" else rollout.enforce
            rollout.calls[outcome] += count
            if outcome == "errored":
                rollout.errors[reason] += count
            if outcome == "sent_back":
                outcome, reason = "stopped", UNJUDGED
            if is_last:
                tally.outcomes[outcome] += count
            if is_last and outcome == "stopped":
                tally.stops[reason] += count
        for policy_id, rollout in found.items():
            rollout.policy_id = policy_id
            _add_times(session, source, rollout)
    return sorted(found.values(), key=lambda rollout: -rollout.last_at)


def turns_by_route(project: Project, source: Source, policy_id: str) -> dict[str | None, int]:
    route = of_event("routeDecision")
    query = select(route, func.count()).where(_last_attempts(source, policy_id)).group_by(route)
    with project.database.session() as session:
        return {row[0]: row[1] for row in session.execute(query)}


def revised_turns(project: Project, source: Source, policy_id: str) -> int:
    """Those in which a revision reached the evaluator, whatever came of it."""
    query = select(func.count()).where(_last_attempts(source, policy_id), of_event("revisions") > 0)
    with project.database.session() as session:
        return session.scalar(query) or 0


def _last_attempts(source: Source, policy_id: str) -> ColumnElement[bool]:
    return settled(source) & (col(_Row.policy_id) == policy_id) & col(_Row.is_last).is_(True)


def _add_times(session: Session, source: Source, rollout: Rollout) -> None:
    own = settled(source) & (col(_Row.policy_id) == rollout.policy_id)
    latency, calls = col(_Row.latency_seconds), rollout.samples
    slower = calls - math.ceil(calls * 95 / 100)
    p95 = select(latency).where(own).order_by(latency.desc()).offset(slower).limit(1)
    latest = select(func.max(_Row.recorded_at)).where(own, col(_Row.is_last).is_(True))
    rollout.p95_seconds = session.scalars(p95).one()
    rollout.last_at = session.scalar(latest) or 0.0
