"""Reading chats. A thread is the runs that lead up to its newest one."""

from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy.orm import aliased
from sqlmodel import col, func, select

from studio.playground.protocol import Failure, Question, Said
from studio.playground.runs import Answer, close_abandoned
from studio.store.tables import RunRow
from studio.workspace.project import Project

LISTED_THREADS = 50
_TITLE_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class ThreadBrief:
    id: str
    title: str
    """Its first message."""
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
    spans = (
        select(
            RunRow.thread,
            func.min(RunRow.number).label("first"),
            func.max(RunRow.started_at).label("last_at"),
        )
        .where(col(RunRow.thread).is_not(None), RunRow.graph == graph)
        .group_by(col(RunRow.thread))
        .subquery()
    )
    first = aliased(RunRow)
    query = select(spans.c.thread, func.substr(first.input, 1, _TITLE_CHARACTERS), spans.c.last_at)
    query = query.join(first, col(first.number) == spans.c.first).order_by(spans.c.last_at.desc())
    with project.database.session() as session:
        return [ThreadBrief(*row) for row in session.exec(query.limit(LISTED_THREADS))]


def read_thread(project: Project, graph: str, thread: str) -> list[ChatTurn]:
    """Oldest first. A re-run takes the place of its turn, and of those that followed it."""
    if not project.has_records:
        return []
    close_abandoned(project)
    query = select(*(getattr(RunRow, name) for name in ChatTurn.__slots__))
    query = query.where(RunRow.thread == thread, RunRow.graph == graph).order_by(RunRow.number)
    with project.database.session() as session:
        rows = {row.id: row for row in session.exec(query)}
    turns: list[ChatTurn] = []
    row = next(reversed(rows.values()), None)
    while row:
        turns.append(_TURNS.validate_python(row._asdict()))
        row = rows.get(row.previous)
    return turns[::-1]
