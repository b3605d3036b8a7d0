"""Reading chats. A thread is the runs that lead up to its newest one."""

from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement
from sqlalchemy.orm import aliased
from sqlmodel import case, col, func, select

from studio.playground.protocol import Failure, Question, Said
from studio.playground.records.runs import Answer, close_abandoned, newest_runs
from studio.store.tables import RunRow, ScoreRow
from studio.workspace.project import Project

LISTED_THREADS = 50
_TITLE_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class ThreadBrief:
    id: str
    title: str
    """Its first message."""
    is_branch: bool
    last_run: str
    last_at: float


@dataclass(frozen=True, slots=True)
class ChatTurn:
    id: str
    previous: str | None
    rerun_of: str | None
    edited: bool
    status: str
    message: str
    answer: str
    failure: Failure | None
    said: tuple[Said, ...]
    questions: tuple[Question, ...]
    answers: tuple[Answer, ...]


_TURNS = TypeAdapter(ChatTurn)


def list_threads(project: Project, graph: str) -> list[ThreadBrief]:
    """The most recently used first."""
    if not project.has_records:
        return []
    ends = (func.min(RunRow.number).label("first"), func.max(RunRow.number).label("last"))
    chats = select(*ends).where(col(RunRow.thread).is_not(None), RunRow.graph == graph)
    spans = chats.group_by(col(RunRow.thread)).subquery()
    first, last = aliased(RunRow), aliased(RunRow)
    title = func.substr(_message(first), 1, _TITLE_CHARACTERS)
    query = (
        select(first.thread, title, first.rerun_of, last.id, last.started_at)  # type: ignore[call-overload]
        .join(spans, col(first.number) == spans.c.first)
        .join(last, col(last.number) == spans.c.last)
        .order_by(spans.c.last.desc())
    )
    with project.database.session() as session:
        rows = session.exec(query.limit(LISTED_THREADS))
        return [ThreadBrief(id, title, bool(of), run, at) for id, title, of, run, at in rows]


def read_thread(project: Project, graph: str, thread: str) -> list[ChatTurn]:
    if not project.has_records:
        return []
    query = select(RunRow.id).where(RunRow.thread == thread)
    with project.database.session() as session:
        last = session.exec(newest_runs(query, graph, 1)).first()
    return turns_until(project, last)


def turns_until(project: Project, run_id: str | None) -> list[ChatTurn]:
    """Oldest first. A thread that branched off another begins with that one's turns."""
    close_abandoned(project)
    line = select(RunRow.id, RunRow.previous).where(RunRow.id == run_id).cte(recursive=True)
    line = line.union(
        select(RunRow.id, RunRow.previous).join(line, col(RunRow.id) == line.c.previous)
    )
    columns = {name: getattr(RunRow, name) for name in ChatTurn.__slots__ if name != "message"}
    query = select(*columns.values()).add_columns(_message(RunRow).label("message"))
    query = query.where(col(RunRow.id).in_(select(line.c.id))).order_by(col(RunRow.number))
    with project.database.session() as session:
        rows = session.connection().execute(query)
        return [_TURNS.validate_python(row._asdict()) for row in rows]


def _message(run: type[RunRow]) -> ColumnElement[str]:
    """A turn's input is its message, or a JSON object that holds it."""
    is_json = col(run.input).startswith("{") & (func.json_valid(run.input) == 1)
    held = (func.json_extract(run.input, path) for path in ("$.messages", "$.text"))
    return case((is_json, func.coalesce(*held)), else_=run.input)


def turn_outcomes(project: Project, run_ids: list[str]) -> dict[str, dict[str, int]]:
    """How many of each run's scores had each outcome."""
    query = select(RunRow.id, ScoreRow.outcome, func.count()).join(ScoreRow)
    query = query.where(col(RunRow.id).in_(run_ids)).group_by(RunRow.id, ScoreRow.outcome)
    outcomes: dict[str, dict[str, int]] = {}
    with project.database.session() as session:
        for run_id, outcome, count in session.exec(query):
            outcomes.setdefault(run_id, {})[outcome] = count
    return outcomes
