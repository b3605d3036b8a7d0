"""The three tables of things to label, read alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Integer, Select, SQLColumnExpression, literal_column, select
from sqlmodel import Session, col

from studio.playground.records.labels.label import Queue
from studio.playground.records.labels.targets import (
    Table,
    Target,
    event_target,
    imported_target,
    score_target,
)
from studio.playground.records.sources import Source
from studio.playground.records.verification.rows import of_event
from studio.store.tables import DRAW, ImportedScoreRow, RunRow, ScoreRow, VerificationRow

# In quotes, as SQLAlchemy 2.0 spells it otherwise.
_Query: TypeAlias = "Select[*tuple[Any, ...]]"


@dataclass(frozen=True, slots=True)
class Pool:
    table: type[ScoreRow | ImportedScoreRow | VerificationRow]
    naming: _Query
    """The arguments of `target`."""
    target: Callable[..., Target | None]
    verdict: SQLColumnExpression[Any]
    verdicts: Mapping[Queue, Sequence[str]]

    @property
    def draw(self) -> ColumnElement[int]:
        return literal_column(f"({DRAW.format(id=f'{self.table.__tablename__}.id')})", Integer)

    def targets(self, session: Session, query: _Query) -> Iterator[tuple[int, Target]]:
        """Each with its draw. `query` narrows `naming`."""
        for *named, draw in session.connection().execute(query.add_columns(self.draw)).all():
            if target := self.target(*named):
                yield draw, target


def _columns(table: type, names: str) -> list[Any]:
    return [getattr(table, name) for name in names.split()]


_OUTCOMES: Mapping[Queue, Sequence[str]] = {
    "passes": ("passed",),
    "failures": ("failed",),
    "all": ("passed", "failed", "unjudged"),
}
POOLS: Mapping[Table, Pool] = {
    "s": Pool(
        ScoreRow,
        select(
            col(ScoreRow.id), col(RunRow.id), *_columns(ScoreRow, "policy_id outcome score details")
        ).join_from(ScoreRow, RunRow),
        score_target,
        col(ScoreRow.outcome),
        _OUTCOMES,
    ),
    "p": Pool(
        ImportedScoreRow,
        select(*_columns(ImportedScoreRow, "id trace_id record_id policy_id outcome")),
        imported_target,
        col(ImportedScoreRow.outcome),
        _OUTCOMES,
    ),
    "v": Pool(
        VerificationRow,
        select(
            col(VerificationRow.id),
            col(RunRow.id),
            *_columns(VerificationRow, "event_id policy_id"),
            of_event("revisions"),
            of_event("candidateDigest"),
            of_event("decision"),
        ).outerjoin_from(VerificationRow, RunRow),
        event_target,
        of_event("decision"),
        {
            "passes": ("pass",),
            "failures": ("revise", "review"),
            "all": ("pass", "revise", "review"),
        },
    ),
}


def pools_of(source: Source) -> list[tuple[Pool, list[ColumnElement[bool]]]]:
    """Each with what keeps it to that source."""
    scores = POOLS["p" if source == "production" else "s"]
    return [(scores, []), (POOLS["v"], [col(VerificationRow.source) == source])]


def targets_in_run(session: Session, run_id: str) -> list[tuple[int, Target]]:
    """Its scores in their order, and then its verification's verdicts. Each has its draw."""
    return [
        found
        for pool in (POOLS["s"], POOLS["v"])
        for found in pool.targets(
            session, pool.naming.where(col(RunRow.id) == run_id).order_by(col(pool.table.id))
        )
    ]
