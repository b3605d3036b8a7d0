"""Listing recorded runs, with only what a row shows of each."""

from collections import Counter
from dataclasses import dataclass

from sqlmodel import col, func, select

from studio.playground.runs import close_abandoned, newest_runs
from studio.store.tables import RunRow, ScoreRow
from studio.workspace.project import Project

_PREVIEW_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class RunBrief:
    id: str
    status: str
    input: str
    started_at: float
    outcomes: Counter[str]

    @property
    def verdict(self) -> str:
        """How a completed run's scores went at worst, else the run's status."""
        if self.status != "completed":
            return "crashed" if self.status == "failed" else self.status
        return next((o for o in ("failed", "errored", "passed") if self.outcomes[o]), "completed")


def list_runs(project: Project, graph: str | None, limit: int) -> list[RunBrief]:
    """Newest first."""
    if not project.has_records:
        return []
    close_abandoned(project)
    preview = func.substr(RunRow.input, 1, _PREVIEW_CHARACTERS)
    query = select(  # type: ignore[call-overload]
        RunRow.number, RunRow.id, RunRow.status, preview, RunRow.started_at
    )
    with project.database.session() as session:
        rows = session.exec(newest_runs(query, graph, limit)).all()
        outcomes: dict[int, Counter[str]] = {row[0]: Counter() for row in rows}
        counts = select(ScoreRow.run, ScoreRow.outcome, func.count())
        counts = counts.where(col(ScoreRow.run).in_(outcomes))
        for run, outcome, count in session.exec(counts.group_by(col(ScoreRow.run), "outcome")):
            outcomes[run][outcome] = count
    return [RunBrief(*fields, outcomes=outcomes[number]) for number, *fields in rows]  # type: ignore[misc]
