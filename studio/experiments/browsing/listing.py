"""What a list says of each dataset run. No result is read, however many there are."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from sqlmodel import col, func, select

from studio.experiments.results import Status
from studio.experiments.runs.records import recorded_run
from studio.playground.claims import is_claimed
from studio.store.tables import DatasetRunRow, RepeatRow, RunRow
from studio.workspace.project import Project


@dataclass(frozen=True, slots=True)
class ListedRun:
    """It is equal to an earlier one only if the run has not changed since."""

    id: str
    name: str
    graph: str
    status: Status
    started_at: float
    ended_at: float | None
    done: int


@dataclass(frozen=True, slots=True)
class Size:
    cases: int
    repetitions: int
    cases_digest: str = ""
    """Tells two runs of as many cases apart. It is not the digest that a run reports."""

    @property
    def planned(self) -> int:
        return self.cases * self.repetitions


def listed_runs(project: Project) -> list[ListedRun]:
    """Newest first."""
    runs = _read(project) if project.has_records else []
    lost = [it for it in runs if it.status == "running" and not is_claimed(project, it.id)]
    if not lost:
        return runs
    recorded_run(project, lost[0].id)  # Reading one marks all that were abandoned as interrupted.
    return _read(project)


def size_of(project: Project, run_id: str) -> Size:
    """Of a run that is gone, nothing."""
    count, repetitions, cases = (
        func.json_extract(DatasetRunRow.plan, f"$.{path}")
        for path in ("population.selected", "population.repetitions", "cases")
    )
    query = select(count, repetitions, cases).where(DatasetRunRow.id == run_id)
    with project.database.session() as session:
        found = session.exec(query).first()
    if not (found and all(found)):
        return Size(0, 1)
    return Size(found[0], found[1], hashlib.sha256(found[2].encode()).hexdigest())


def on_record(project: Project, run_ids: Iterable[str | None]) -> set[str]:
    """Of these repeats' records, those that this machine has."""
    wanted = list(filter(None, run_ids))
    if not (wanted and project.has_records):
        return set()
    with project.database.session() as session:
        return set(session.exec(select(RunRow.id).where(col(RunRow.id).in_(wanted))))


def _read(project: Project) -> list[ListedRun]:
    row = DatasetRunRow
    done = select(func.count()).where(RepeatRow.dataset_run == row.id).scalar_subquery()
    plain = (row.id, row.name, row.graph, row.status, row.started_at, row.ended_at)
    query = select(*plain, done).order_by(col(row.number).desc())  # type: ignore[call-overload]
    with project.database.session() as session:
        return [ListedRun(*found) for found in session.exec(query)]
