"""Reading labels."""

from collections.abc import Iterable
from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, select
from sqlmodel import Session, col, func

from studio.playground.records.labels.label import Judged, Label, Labelled
from studio.playground.records.labels.targets import Target
from studio.playground.records.sources import shortened
from studio.store.tables import LabelRow
from studio.workspace.project import Project

JUDGED = TypeAdapter(Judged)
_FIELDS = ("id", "is_right", "comment", "labelled_by", "labelled_at", "chosen", "draw")
_LABEL = select(*(getattr(LabelRow, field) for field in _FIELDS))


def labels_where(session: Session, which: ColumnElement[bool]) -> dict[str, Label]:
    """By id, and without their copies."""
    return {row.id: Label(*row) for row in session.connection().execute(_LABEL.where(which))}


def find_labels(project: Project, targets: Iterable[Target | None]) -> dict[str, Label]:
    ids = [target.label_id for target in targets if target]
    if not ids or not project.has_records:
        return {}
    with project.database.session() as session:
        return labels_where(session, col(LabelRow.id).in_(ids))


def read_label(project: Project, label_id: str) -> Labelled | None:
    return next(iter(_labelled(project, [col(LabelRow.id) == label_id])), None)


def list_labels(
    project: Project,
    policy_id: str | None = None,
    is_right: bool | None = None,
    skip: int = 0,
    most: int | None = None,
) -> list[Labelled]:
    """The last changed first."""
    wanted = ((LabelRow.policy_id, policy_id), (LabelRow.is_right, is_right))
    which = [col(column) == value for column, value in wanted if value is not None]
    return _labelled(project, which, skip, most)


def list_briefly(project: Project, policy_id: str) -> list[Labelled]:
    """For counting and listing: each copy has only the start of its request and its answer."""
    if not project.has_records:
        return []
    brief = func.json_remove(LabelRow.judged, "$.input", "$.output", "$.evidence", "$.reason")
    query = _LABEL.add_columns(brief).where(col(LabelRow.policy_id) == policy_id)
    with project.database.session() as session:
        rows = session.connection().execute(query.order_by(col(LabelRow.labelled_at).desc()))
        return [Labelled(Label(*label), _shortened(JUDGED.validate_json(j))) for *label, j in rows]


def _shortened(judged: Judged) -> Judged:
    request, answer = (text and shortened(text) for text in (judged.request, judged.answer))
    return replace(judged, request=request, answer=answer)


def _labelled(
    project: Project, which: list[ColumnElement[bool]], skip: int = 0, most: int | None = None
) -> list[Labelled]:
    if not project.has_records:
        return []
    query = _LABEL.add_columns(col(LabelRow.judged)).where(*which).offset(skip).limit(most)
    query = query.order_by(col(LabelRow.labelled_at).desc())
    with project.database.session() as session:
        rows = session.connection().execute(query)
        return [Labelled(Label(*label), JUDGED.validate_python(judged)) for *label, judged in rows]
