"""Deleting runs, with their visits, scores, reviews and states. A run that is running stays."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from filelock import Timeout
from sqlalchemy import ColumnElement
from sqlmodel import Session, col, delete, select, update

from studio.playground.claims import Claim, journal_path
from studio.playground.records.run_list import RunFilter, matching_numbers
from studio.playground.reviews.held_runs import delete_reviews
from studio.store.tables import RunRow
from studio.workspace.project import Project

# Each claim is an open file, and macOS allows a process 256.
_BATCH = 64


@dataclass(frozen=True, slots=True)
class Deletion:
    deleted: tuple[str, ...] = ()
    running: tuple[str, ...] = ()


def delete_runs(project: Project, run_ids: Iterable[str]) -> Deletion:
    """An id that names no run is passed over, as another page may have deleted it first."""
    ids = list(dict.fromkeys(run_ids))
    batches = (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
    return _delete(project, (col(RunRow.id).in_(batch) for batch in batches))


def prune_runs(project: Project, rule: RunFilter, newest: int) -> Deletion:
    """`newest` is the last run that was shown as due to go. None that came due since then goes."""
    if not project.has_records:
        return Deletion()
    with project.database.session() as session:
        due = [number for number in matching_numbers(session, rule) if number <= newest]
    batches = (due[start : start + _BATCH] for start in range(0, len(due), _BATCH))
    return _delete(project, (col(RunRow.number).in_(batch) for batch in batches))


def _delete(project: Project, batches: Iterable[ColumnElement[bool]]) -> Deletion:
    deleted: list[str] = []
    running: list[str] = []
    for batch in batches if project.has_records else ():
        with ExitStack() as claims:
            with project.database.session() as session:
                found = session.exec(select(RunRow.id).where(batch)).all()
                held = [run_id for run_id in found if _hold(claims, project, run_id)]
                _close_chats(session, held)
                session.exec(delete(RunRow).where(col(RunRow.id).in_(held)))
            delete_reviews(project, held)
            for run_id in held:
                journal_path(project, run_id).unlink(missing_ok=True)
        deleted += held
        running += [run_id for run_id in found if run_id not in held]
    return Deletion(tuple(deleted), tuple(running))


def _close_chats(session: Session, run_ids: list[str]) -> None:
    """A chat is read backwards from its last turn, so a gap would lose the turns before it."""
    turns = select(RunRow.id).where(col(RunRow.id).in_(run_ids))
    for run_id in session.exec(turns.where(col(RunRow.thread).is_not(None))).all():
        before = session.exec(select(RunRow.previous).where(RunRow.id == run_id)).one()
        session.exec(update(RunRow).where(col(RunRow.previous) == run_id).values(previous=before))


def _hold(claims: ExitStack, project: Project, run_id: str) -> bool:
    """The claim, and not the status, decides: a waiting run may be resumed at any moment."""
    with suppress(Timeout):
        claims.callback(Claim(project, run_id).release)
        return True
    return False
