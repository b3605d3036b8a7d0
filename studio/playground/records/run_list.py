"""Finding recorded runs, with only what a row shows of each."""

import json
import sqlite3
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar, cast

from sqlalchemy import ColumnElement, Executable, Select, select
from sqlmodel import Session, col, func

from studio.playground.protocol import Outcome
from studio.playground.records.attempts import was_revised
from studio.playground.records.paging import Paging
from studio.playground.records.runs import close_abandoned, newest_runs
from studio.playground.records.scores import RECENT_RUNS
from studio.store.tables import (
    IN_PLAYGROUND,
    RunRow,
    RunTallyRow,
    ScoreRow,
    ScoreTallyRow,
    VisitRow,
)
from studio.workspace.project import Project

PAGE_SIZE = 50
PREVIEW_CHARACTERS = 200
WAITING = ("interrupted", "held")
_WORST_FIRST = ("failed", "errored", "passed", "unjudged", "not_evaluated")
_NUMBER = col(RunRow.number)
_ERROR = func.json_extract(RunRow.failure, "$.message")

Trouble = Literal["failed", "errored", "waiting"]
_Query = TypeVar("_Query", bound="Select[*tuple[Any, ...]]")


@dataclass(frozen=True, slots=True)
class RunFilter:
    """A run must meet every part. `only`, `evaluator` and `node` describe the same event."""

    graph: str | None = None
    text: str = ""
    only: Trouble | None = None
    evaluator: str = ""
    node: str = ""
    beyond_newest: int | None = None
    older_than_days: int | None = None


@dataclass(frozen=True, slots=True)
class WorstScore:
    """An evaluator's worst result in one run."""

    name: str
    outcome: Outcome
    score: float | None
    threshold: float | None


@dataclass(frozen=True, slots=True)
class RunBrief:
    number: int
    id: str
    graph: str
    status: str
    input: str
    answer: str
    error: str | None
    started_at: float
    seconds: float | None
    thread: str | None
    rerun_of: str | None
    edited: bool
    scores: tuple[WorstScore, ...] = ()
    """Worst first."""

    @property
    def verdict(self) -> str:
        """How a completed run's scores went at worst, else the run's status."""
        if self.status != "completed":
            return "crashed" if self.status == "failed" else self.status
        worst = self.scores[0].outcome if self.scores else None
        return worst if worst in ("failed", "errored", "passed") else "completed"


@dataclass(frozen=True, slots=True)
class FoundRuns:
    runs: Sequence[RunBrief]
    paging: Paging
    newest: int = 0
    """The number of the newest run found, on any page."""


@dataclass(frozen=True, slots=True)
class Choices:
    """What the records offer to filter by."""

    graphs: frozenset[str] = frozenset()
    evaluators: frozenset[str] = frozenset()
    nodes: frozenset[str] = frozenset()


def list_runs(project: Project, graph: str | None, limit: int) -> list[RunBrief]:
    """Newest first."""
    if not project.has_records:
        return []
    close_abandoned(project)
    with project.database.session() as session:
        return _briefs(session, session.scalars(newest_runs(select(_NUMBER), graph, limit)).all())


def stalled_runs(project: Project, limit: int) -> list[RunBrief]:
    """Those that are still held as their project failed when they were to go on. Newest first."""
    if not project.has_records:
        return []
    stalled = select(_NUMBER).where(col(RunRow.status) == "held", _ERROR.is_not(None))
    with project.database.session() as session:
        return _briefs(session, session.scalars(newest_runs(stalled, None, limit)).all())


def find_runs(project: Project, wanted: RunFilter, page: int = 1) -> FoundRuns:
    if not project.has_records:
        return FoundRuns((), Paging(0, PAGE_SIZE))
    close_abandoned(project)
    with project.database.session() as session:
        if wanted == RunFilter(wanted.graph):
            return _all_runs(session, wanted.graph, page)
        # One pass gives both the count and the page, which matters when it has to read every text.
        numbers = matching_numbers(session, wanted)
        paging = Paging(len(numbers), PAGE_SIZE, page)
        return FoundRuns(_briefs(session, paging.of(numbers)), paging, max(numbers, default=0))


def count_runs(project: Project, wanted: RunFilter) -> int:
    if not project.has_records:
        return 0
    close_abandoned(project)
    with project.database.session() as session:
        if wanted == RunFilter(wanted.graph):
            return _total(session, wanted.graph)
        return len(matching_numbers(session, wanted))


def run_digests(project: Project, run_id: str) -> dict[str, str]:
    with project.database.session() as session:
        return session.scalar(select(col(RunRow.digests)).where(col(RunRow.id) == run_id)) or {}


def matching_numbers(session: Session, wanted: RunFilter) -> Sequence[int]:
    """Newest first."""
    # One array is read many times faster than tens of thousands of rows.
    query = select(func.json_group_array(_NUMBER)).where(*_conditions(wanted))
    if wanted.text.strip():
        query = query.where(_holds_words(session, wanted.text))
    return sorted(json.loads(session.scalars(query).one()), reverse=True)


def filter_choices(project: Project, graph: str | None) -> Choices:
    if not project.has_records:
        return Choices()
    scored = _having(select(col(ScoreTallyRow.node), col(ScoreTallyRow.name)), graph=graph)
    recent = newest_runs(select(_NUMBER), graph, RECENT_RUNS)
    visited = select(col(VisitRow.node)).where(col(VisitRow.run).in_(recent)).distinct()
    with project.database.session() as session:
        places = _rows(session, scored)
        return Choices(
            graphs=frozenset(session.scalars(select(col(RunTallyRow.graph)))),
            evaluators=frozenset(place.name for place in places),
            nodes=frozenset([*session.scalars(visited), *(place.node for place in places)]),
        )


def _all_runs(session: Session, graph: str | None, page: int) -> FoundRuns:
    """With no filter, only the runs of one page need be read."""
    paging = Paging(_total(session, graph), PAGE_SIZE, page)
    shown = newest_runs(select(_NUMBER), graph, PAGE_SIZE).offset(paging.first - 1)
    newest = session.scalar(newest_runs(select(_NUMBER), graph, 1)) or 0
    return FoundRuns(_briefs(session, session.scalars(shown).all()), paging, newest)


def _total(session: Session, graph: str | None) -> int:
    return sum(session.scalars(_having(select(col(RunTallyRow.size)), graph=graph)))


def _conditions(wanted: RunFilter) -> Iterator[ColumnElement[bool]]:
    yield IN_PLAYGROUND
    if wanted.graph is not None:
        yield col(RunRow.graph) == wanted.graph
    if wanted.beyond_newest is not None:
        yield _NUMBER.not_in(newest_runs(select(_NUMBER), wanted.graph, wanted.beyond_newest))
    if wanted.older_than_days is not None:
        yield col(RunRow.started_at) < time.time() - wanted.older_than_days * 86_400
    if wanted.beyond_newest is not None or wanted.older_than_days is not None:
        yield col(RunRow.status) != "running"  # These are the rules of pruning, which spares it.
    match wanted:
        case RunFilter(only="failed"):
            yield _scored(wanted, "failed")
        case RunFilter(only="errored", evaluator="", node=""):
            yield (col(RunRow.status) == "failed") | _scored(wanted, "errored")
        case RunFilter(only="errored", evaluator=""):
            yield _visited(wanted.node, "failed") | _scored(wanted, "errored")
        case RunFilter(only="errored"):
            yield _scored(wanted, "errored")
        case RunFilter(evaluator=evaluator) if evaluator:
            yield _scored(wanted)
        case RunFilter(node=node) if node:
            yield _visited(node, "interrupted" if wanted.only == "waiting" else None)
    if wanted.only == "waiting":
        yield col(RunRow.status).in_(WAITING)


def _scored(wanted: RunFilter, outcome: Outcome | None = None) -> ColumnElement[bool]:
    query = select(col(ScoreRow.run))
    return _NUMBER.in_(_having(query, name=wanted.evaluator, node=wanted.node, outcome=outcome))


def _visited(node: str, status: str | None) -> ColumnElement[bool]:
    return _NUMBER.in_(_having(select(col(VisitRow.run)), node=node, status=status))


def _having(query: _Query, **values: str | None) -> _Query:
    return query.filter_by(**{column: value for column, value in values.items() if value})


def _holds_words(session: Session, text: str) -> ColumnElement[bool]:
    """SQLite's own LIKE and lower() know the case of ASCII letters only."""
    words = set(_folded(text).split())

    def holds_words(*texts: str | None) -> bool:
        return all(map(_folded("\n".join(filter(None, texts))).__contains__, words))

    connection = cast(sqlite3.Connection, session.connection().connection.driver_connection)
    connection.create_function("holds_words", 4, holds_words)
    return func.holds_words(RunRow.id, RunRow.input, _result(), _ERROR) == 1


def _result() -> ColumnElement[str]:
    """The answer or, for a flow that gives none, the longest text that it put in its state."""
    field = func.json_each(RunRow.output).table_valued("value", "type")
    is_new_text = (field.c.type == "text") & (func.instr(RunRow.input, field.c.value) == 0)
    longest = select(field.c.value).where(is_new_text).order_by(func.length(field.c.value).desc())
    fallback = longest.limit(1).correlate(RunRow).scalar_subquery()
    return func.coalesce(func.nullif(RunRow.answer, ""), fallback, "")


def _folded(text: str) -> str:
    # Korean that was pasted from a Mac's file name comes as separate letters.
    return unicodedata.normalize("NFC", text).casefold()


def _briefs(session: Session, numbers: Sequence[int]) -> list[RunBrief]:
    query = select(
        _NUMBER,
        col(RunRow.id),
        col(RunRow.graph),
        col(RunRow.status),
        func.substr(RunRow.input, 1, PREVIEW_CHARACTERS),
        func.substr(_result(), 1, PREVIEW_CHARACTERS),
        func.substr(_ERROR, 1, PREVIEW_CHARACTERS),
        col(RunRow.started_at),
        func.max(col(RunRow.ended_at) - col(RunRow.started_at), 0.0),
        col(RunRow.thread),
        col(RunRow.rerun_of),
        col(RunRow.edited),
    )
    rows = _rows(session, query.where(_NUMBER.in_(numbers)).order_by(_NUMBER.desc()))
    scores = _worst_scores(session, numbers)
    return [replace(RunBrief(*row), scores=tuple(scores[row.number].values())) for row in rows]


def _rows(session: Session, query: Executable) -> Sequence[Any]:
    return session.connection().execute(query).all()


def _worst_scores(session: Session, numbers: Sequence[int]) -> dict[int, dict[str, WorstScore]]:
    group = (col(ScoreRow.run), col(ScoreRow.name), col(ScoreRow.outcome))
    # Beside min(), SQLite takes the threshold from the row that has the minimum.
    query = select(*group, func.min(ScoreRow.score), col(ScoreRow.threshold)).group_by(*group)
    rows = _rows(session, query.where(col(ScoreRow.run).in_(numbers), ~was_revised()))
    worst: dict[int, dict[str, WorstScore]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: (_WORST_FIRST.index(row.outcome), row.name)):
        worst[row.run].setdefault(row.name, WorstScore(*row[1:]))
    return worst
