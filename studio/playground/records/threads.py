"""Reading chats. A thread is the runs that lead up to its newest one."""

from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy.orm import aliased
from sqlmodel import col, func, select

from studio.playground.protocol import Failure, Question, Said
from studio.playground.records.runs import Answer, close_abandoned
from studio.store.tables import RunRow, ScoreRow
from studio.workspace.project import Project

LISTED_THREADS = 50
_TITLE_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class ThreadBrief:
    id: str
    title: str
    """Its first message."""
    last_run: str
    last_at: float


@dataclass(frozen=True, slots=True)
class ChatTurn:
    id: str
    previous: str | None
    rerun_of: str | None
    status: str
    input: str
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
    title = func.substr(first.input, 1, _TITLE_CHARACTERS)
    query = (
        select(first.thread, title, last.id, last.started_at)
        .join(spans, col(first.number) == spans.c.first)
        .join(last, col(last.number) == spans.c.last)
        .order_by(spans.c.last.desc())
    )
    with project.database.session() as session:
        rows = session.exec(query.limit(LISTED_THREADS))
        return [ThreadBrief(str(id), title, run, at) for id, title, run, at in rows]


def read_thread(
    project: Project, graph: str, thread: str, until: str | None = None
) -> list[ChatTurn]:
    """Oldest first. A re-run takes the place of its turn, and of those that followed it."""
    if not project.has_records:
        return []
    close_abandoned(project)
    query = select(*(getattr(RunRow, name) for name in ChatTurn.__slots__))
    query = query.where(RunRow.thread == thread, RunRow.graph == graph).order_by(RunRow.number)
    with project.database.session() as session:
        rows = {row.id: row for row in session.exec(query)}
    turns: list[ChatTurn] = []
    row = rows.get(until) if until else next(reversed(rows.values()), None)
    while row:
        turns.append(_TURNS.validate_python(row._asdict()))
        row = rows.get(row.previous)
    return turns[::-1]


def thread_outcomes(project: Project, thread: str) -> dict[str, dict[str, int]]:
    """How many of each run's scores had each outcome."""
    query = select(RunRow.id, ScoreRow.outcome, func.count()).join(ScoreRow)
    query = query.where(RunRow.thread == thread).group_by(RunRow.id, ScoreRow.outcome)
    outcomes: dict[str, dict[str, int]] = {}
    with project.database.session() as session:
        for run_id, outcome, count in session.exec(query):
            outcomes.setdefault(run_id, {})[outcome] = count
    return outcomes
