"""Finding a run of any flow by a few words of its input, or by the start of its id."""

from dataclasses import dataclass

from sqlmodel import and_, case, col, func, select

from studio.store.tables import IN_PLAYGROUND, RunRow
from studio.workspace.project import Project

_EXCERPT_CHARACTERS = 120
_LEAD_CHARACTERS = 30
_MAX_WORDS = 50
# Shorter starts of an id would match by chance.
_LEAST_ID_CHARACTERS = 4


@dataclass(frozen=True, slots=True)
class FoundRun:
    id: str
    graph: str
    started_at: float
    excerpt: str
    """The part of the input around the first word."""


def search_runs(project: Project, text: str, limit: int) -> list[FoundRun]:
    """Newest first. Every word must match, and no words match every run."""
    if not project.has_records:
        return []
    words = text.split()[:_MAX_WORDS]
    found_at = func.instr(func.lower(RunRow.input), func.lower(words[0] if words else ""))
    start = func.max(found_at - _LEAD_CHARACTERS, 1)
    excerpt = case((start > 1, "…"), else_="").concat(
        func.substr(RunRow.input, start, _EXCERPT_CHARACTERS)
    )
    query = select(RunRow.id, RunRow.graph, RunRow.started_at, excerpt)
    query = query if words else query.where(IN_PLAYGROUND)
    for word in words:
        # A dataset run's repeat is found by its id alone.
        matches = and_(IN_PLAYGROUND, col(RunRow.input).icontains(word, autoescape=True))
        if len(word) >= _LEAST_ID_CHARACTERS:
            matches |= col(RunRow.id).istartswith(word, autoescape=True)
        query = query.where(matches)
    newest = col(RunRow.number).desc()
    with project.database.session() as session:
        return [FoundRun(*row) for row in session.exec(query.order_by(newest).limit(limit))]


def is_on_record(project: Project, run_id: str) -> bool:
    if not project.has_records:
        return False
    with project.database.session() as session:
        return session.exec(select(RunRow.number).where(RunRow.id == run_id)).first() is not None
