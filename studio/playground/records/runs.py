"""Reading recorded runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import JsonValue, TypeAdapter
from sqlalchemy import Select
from sqlalchemy.orm import defer
from sqlmodel import col, select

from studio.playground.claims import is_claimed
from studio.playground.protocol import Ended, Failure, Place, Question, Score, VisitKey
from studio.playground.recording import close_run
from studio.playground.records.labels.label import Label
from studio.playground.records.labels.stored import labels_where
from studio.playground.reviews.held_runs import withdraw_reviews
from studio.store.tables import (
    IN_PLAYGROUND,
    WITHOUT_JUDGE_CALLS,
    LabelRow,
    RunRow,
    ScoreRow,
    VisitRow,
)
from studio.workspace.errors import NotFound
from studio.workspace.project import Project

_Query = TypeVar("_Query", bound=Select[Any])
_SCORES = TypeAdapter(Score)
_ABANDONED = Ended("failed", failure=Failure("abandoned", "Studio stopped before the run ended."))


@dataclass(frozen=True, slots=True)
class Visit:
    node: str
    visit: int
    status: str
    seconds: float | None
    scores: tuple[Score, ...]
    offset: float
    """The seconds from the start of the run's first visit to the start of this one."""
    step: int | None
    """`None` in a run of a release that recorded no more of a visit than its time and scores."""
    inside: VisitKey | None
    failure: Failure | None
    note: str | None = None
    """What it did, if it is a step of a workflow."""
    score_ids: tuple[int, ...] = ()
    """Of each score's row."""

    @property
    def key(self) -> VisitKey:
        return self.node, self.visit


@dataclass(frozen=True, slots=True)
class Answer:
    node: str
    value: JsonValue
    """What was asked."""
    answer: JsonValue


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    graph: str
    status: str
    input: str
    started_at: float
    seconds: float | None
    answer: str
    output: JsonValue
    failure: Failure | None
    position: Place | None
    digests: dict[str, str]
    """The SHA-256 of each project module, as the worker compiled it."""
    routes: frozenset[tuple[str, str]]
    log: str
    visits: tuple[Visit, ...]
    scores: tuple[Score, ...]
    thread: str | None
    previous: str | None
    rerun_of: str | None
    rerun_from: VisitKey | None
    edited: bool
    """Whether a re-run was given an edited state."""
    questions: tuple[Question, ...]
    answers: tuple[Answer, ...]
    labels: dict[str, Label] = field(default_factory=dict)
    """By their ids."""
    dataset_run: str | None = None
    """The id of the dataset run that it is a repeat of. Such a run can't be resumed."""

    @property
    def is_workflow(self) -> bool:
        return any(visit.note is not None for visit in self.visits)

    def find(self, key: VisitKey | None) -> Visit | None:
        return next((visit for visit in self.visits if visit.key == key), None)


_RUNS = TypeAdapter(Run)
_DETAILS = ("prints", "changes", "output", "input")


def read_run(project: Project, run_id: str) -> Run:
    close_abandoned(project)
    with project.database.session() as session:
        row = session.exec(select(RunRow).where(RunRow.id == run_id)).first()
        if row is None:
            raise NotFound(f"There is no run {run_id!r}.")
        of_run = select(ScoreRow).options(WITHOUT_JUDGE_CALLS).where(ScoreRow.run == row.number)
        scores = session.exec(of_run.order_by(col(ScoreRow.id))).all()
        query = select(VisitRow).options(*(defer(getattr(VisitRow, name)) for name in _DETAILS))
        visits = session.exec(query.where(VisitRow.run == row.number).order_by(col(VisitRow.id)))
        run = _run_of(row, visits.all(), scores)
        return replace(run, labels=labels_where(session, col(LabelRow.run_id) == run_id))


def _run_of(row: RunRow, visits: Sequence[VisitRow], scores: Sequence[ScoreRow]) -> Run:
    by_visit: dict[tuple[str, int], dict[int, Score]] = {(v.node, v.visit): {} for v in visits}
    for score in sorted(scores, key=lambda score: score.position):
        by_visit.setdefault((score.node, score.visit), {})[score.id] = score_of(score)
    first = min((visit.started_at for visit in visits), default=0.0)
    derived = {
        "seconds": _seconds(row),
        "scores": [score for group in by_visit.values() for score in group.values()],
        "visits": [
            {
                **visit.model_dump(exclude=set(_DETAILS)),
                "seconds": _seconds(visit),
                "scores": list(by_visit[visit.node, visit.visit].values()),
                "score_ids": list(by_visit[visit.node, visit.visit]),
                "offset": visit.started_at - first,
            }
            for visit in visits
        ],
    }
    return _RUNS.validate_python(row.model_dump() | derived)


def latest_run(project: Project, graph: str | None) -> Run | None:
    if not project.has_records:
        return None
    with project.database.session() as session:
        run_id = session.exec(newest_runs(select(RunRow.id), graph, 1)).first()
    return read_run(project, run_id) if run_id else None


def newest_runs(query: _Query, graph: str | None, limit: int) -> _Query:
    """Narrow a query of runs to the newest of one flow or, without `graph`, of all.

    The repeats of dataset runs are left out.
    """
    query = query.where(IN_PLAYGROUND)
    if graph is not None:
        query = query.where(col(RunRow.graph) == graph)
    return query.order_by(col(RunRow.number).desc()).limit(limit)


def score_of(row: ScoreRow) -> Score:
    return _SCORES.validate_python(row.model_dump())


def _seconds(row: RunRow | VisitRow) -> float | None:
    return None if row.ended_at is None else max(row.ended_at - row.started_at, 0.0)


def close_abandoned(project: Project) -> None:
    running = RunRow.status == "running"
    with project.database.session() as session:
        unclaimed = [
            run_id
            for run_id in session.exec(select(RunRow.id).where(running)).all()
            if not is_claimed(project, run_id)
        ]
        if not unclaimed:
            return
        # A claim is released after the end is recorded, so what still reads as running is lost.
        lost = session.exec(select(RunRow).where(running, col(RunRow.id).in_(unclaimed))).all()
        for row in lost:
            close_run(session, row, _ABANDONED, now=None)
    for row in lost:
        withdraw_reviews(project, row.id)
