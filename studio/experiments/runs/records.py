"""Finding, reading and deleting dataset runs."""

import os
import unicodedata
from difflib import get_close_matches
from pathlib import Path
from typing import cast

from filelock import Timeout
from pydantic import ValidationError
from sqlmodel import Session, col, delete, select, update

from studio.experiments.exchange import read_export
from studio.experiments.results import DatasetRun, Status
from studio.experiments.runs.terms import PLANS, REPEATS, SEEN, Plan, Seen
from studio.playground.claims import CLAIM_SECONDS, Claim, is_claimed
from studio.runtime.bounded_json import bounded_text
from studio.store.errors import StoreError
from studio.store.tables import DatasetRunRow, RepeatRow, RunRow
from studio.workspace.errors import Conflict, NotFound
from studio.workspace.project import Project

_NEWEST_FIRST = col(DatasetRunRow.number).desc()


def find_run(project: Project, reference: str) -> DatasetRun:
    """By its id, else the latest of that name, else from an exported file."""
    if run := recorded_run(project, reference):
        return run
    typed = Path(os.path.expanduser(reference))  # noqa: PTH111 - never raises
    for path in (typed, project.root / typed):
        if os.path.isfile(path):  # noqa: PTH113 - never raises
            return read_export(path)
    raise _not_found(project, reference, ", and no such file")


def read_dataset_run(project: Project, reference: str) -> DatasetRun:
    """By its id, else the latest of that name. Never a file."""
    if run := recorded_run(project, reference):
        return run
    raise _not_found(project, reference, "")


def recorded_run(project: Project, reference: str) -> DatasetRun | None:
    if not project.has_records:
        return None
    _close_abandoned(project)
    with project.database.session() as session:
        row = _row(session, reference)
        return _run_of(session, row) if row else None


def list_runs(project: Project, limit: int | None = None) -> list[DatasetRun]:
    """Newest first."""
    if not project.has_records:
        return []
    _close_abandoned(project)
    with project.database.session() as session:
        rows = session.exec(select(DatasetRunRow).order_by(_NEWEST_FIRST).limit(limit)).all()
        return [_run_of(session, row) for row in rows]


def run_names(project: Project) -> list[str]:
    if not project.has_records:
        return []
    with project.database.session() as session:
        return list(session.exec(select(DatasetRunRow.name).order_by(_NEWEST_FIRST)))


def terms_of(project: Project, run_id: str) -> tuple[Plan, Seen]:
    with project.database.session() as session:
        if row := _row(session, run_id):
            return PLANS.validate_json(row.plan), SEEN.validate_json(row.seen)
    raise _not_found(project, run_id, "")


def delete_run(project: Project, reference: str) -> DatasetRun:
    """With the records of its repeats. Their labels stay."""
    run = read_dataset_run(project, reference)
    claim = claim_of(project, run)
    try:
        with project.database.session() as session:
            session.exec(delete(RunRow).where(col(RunRow.dataset_run) == run.id))
            session.exec(delete(DatasetRunRow).where(col(DatasetRunRow.id) == run.id))
    finally:
        claim.release()
    return run


def claim_of(project: Project, run: DatasetRun) -> Claim:
    try:
        return Claim(project, run.id, 0 if run.status == "running" else CLAIM_SECONDS)
    except Timeout:
        raise Conflict(f"{run.name} is running. Wait for it, or cancel it.") from None


def tidy_name(typed: str) -> str:
    text = typed.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", text).split())


def _row(session: Session, reference: str) -> DatasetRunRow | None:
    query, wanted = select(DatasetRunRow).order_by(_NEWEST_FIRST).limit(1), tidy_name(reference)
    by_id = session.exec(query.where(DatasetRunRow.id == wanted)).first()
    return by_id or session.exec(query.where(DatasetRunRow.name == wanted)).first()


def _run_of(session: Session, row: DatasetRunRow) -> DatasetRun:
    results = select(RepeatRow.result).where(RepeatRow.dataset_run == row.id)
    ordered = results.order_by(col(RepeatRow.case), col(RepeatRow.repetition))
    try:
        repeats = tuple(
            map(REPEATS.validate_json, session.exec(ordered.execution_options(yield_per=500)))
        )
        plan, seen = PLANS.validate_json(row.plan), SEEN.validate_json(row.seen)
    except ValidationError:
        message = f"The dataset run {row.name} is damaged, or of a later release of Studio."
        raise StoreError(message) from None
    return DatasetRun(
        id=row.id,
        name=row.name,
        graph=row.graph,
        status=cast(Status, row.status),
        started_at=row.started_at,
        ended_at=row.ended_at,
        failure=row.failure,
        population=plan.population,
        selection=plan.selection,
        cases=plan.cases,
        code=dict(sorted(seen.code.items())),
        policies={
            name: tuple(sorted({id for ids in places.values() for id in ids}))
            for name, places in sorted(seen.policies.items())
        },
        repeats=repeats,
    )


def _close_abandoned(project: Project) -> None:
    running = col(DatasetRunRow.status) == "running"
    with project.database.session() as session:
        ids = session.exec(select(DatasetRunRow.id).where(running)).all()
        # A claim is released after the end is recorded, so what still reads as running is lost.
        if lost := [id for id in ids if not is_claimed(project, id)]:
            these = update(DatasetRunRow).where(running, col(DatasetRunRow.id).in_(lost))
            session.exec(these.values(status="interrupted"))


def _not_found(project: Project, reference: str, also: str) -> NotFound:
    close = get_close_matches(reference, run_names(project), n=1)
    hint = f"Did you mean {close[0]}?" if close else "`studio eval list` shows those that exist."
    return NotFound(f"There is no dataset run {bounded_text(reference, 200)!r}{also}. {hint}")
