"""Setting, changing and removing a label."""

import time
from dataclasses import asdict
from typing import Any

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, delete, update

from studio.playground.records.labels.copies import Item, read_item
from studio.playground.records.labels.held import read_held_item
from studio.playground.records.labels.label import Labelled
from studio.playground.records.labels.stored import read_label
from studio.playground.records.labels.targets import HeldAttempt, Target
from studio.playground.reviews.queue import default_reviewer
from studio.runtime.serving.parts import sendable_text
from studio.store.tables import LabelRow
from studio.workspace.errors import InvalidInput, NotFound
from studio.workspace.project import Project

MAX_COMMENT_CHARACTERS = 4_000


def set_label(
    project: Project, target: Target | HeldAttempt, is_right: bool, comment: str | None = None
) -> Labelled:
    """Without `comment`, it keeps the one that it has. It always keeps how it was first chosen."""
    changes = _changes(comment) | {"is_right": is_right}
    if isinstance(target, HeldAttempt):
        item: Item | None = (held := read_held_item(project, target))
        label_id = held.target.label_id
    else:
        item, label_id = read_item(project, target), target.label_id
    if item is None:
        return _change(project, label_id, changes)
    row = _row_of(item) | changes
    if (stored := read_label(project, label_id)) and stored.judged.answer is None:
        # A run's record may lack a candidate that its review has.
        changes["judged"] = row["judged"]
    with project.database.session() as session:
        session.exec(insert(LabelRow).values(row).on_conflict_do_update(["id"], set_=changes))
    return _existing(project, label_id)


def set_comment(project: Project, label_id: str, comment: str) -> Labelled:
    return _change(project, label_id, _changes(comment))


def remove_label(project: Project, target: Target | HeldAttempt) -> Labelled:
    """Return what was removed."""
    if isinstance(target, HeldAttempt):
        target = read_held_item(project, target).target
    if (removed := read_label(project, target.label_id)) is None:
        raise NotFound("That has no label, so nothing was removed.")
    with project.database.session() as session:
        session.exec(delete(LabelRow).where(col(LabelRow.id) == target.label_id))
    return removed


def checked_comment(comment: str) -> str:
    comment = sendable_text(comment).replace("\r\n", "\n").strip()
    if len(comment) > MAX_COMMENT_CHARACTERS:
        raise InvalidInput(f"A comment may have {MAX_COMMENT_CHARACTERS:,} characters.")
    return comment


def _changes(comment: str | None) -> dict[str, Any]:
    changes = {"labelled_at": time.time(), "labelled_by": sendable_text(default_reviewer())}
    return changes if comment is None else changes | {"comment": checked_comment(comment)}


def _change(project: Project, label_id: str, changes: dict[str, Any]) -> Labelled:
    if project.has_records:
        with project.database.session() as session:
            session.exec(update(LabelRow).where(col(LabelRow.id) == label_id).values(changes))
    return _existing(project, label_id)


def _existing(project: Project, label_id: str) -> Labelled:
    if (found := read_label(project, label_id)) is None:
        raise NotFound(
            "There is no such score or label, so nothing was changed. "
            "Its run, its import or the label itself may have been deleted."
        )
    return found


def _row_of(item: Item) -> dict[str, Any]:
    judged = asdict(item.judged)
    counted = ("policy_id", "outcome", "score", "threshold", "route", "run_id")
    return {name: judged[name] for name in counted} | {
        "id": item.target.label_id,
        "chosen": item.target.chosen,
        "draw": item.draw,
        "comment": "",
        "judged": judged,
    }
