"""The files that were imported from production, and removing what they brought."""

from collections.abc import Collection

from sqlmodel import col, delete, exists, select

from studio.store.tables import ImportedContentRow, ImportedScoreRow, ImportRow
from studio.workspace.errors import NotFound
from studio.workspace.project import Project


def list_imports(project: Project) -> list[ImportRow]:
    """Newest first."""
    if not project.has_records:
        return []
    with project.database.session() as session:
        return list(session.exec(select(ImportRow).order_by(col(ImportRow.id).desc())))


def remove_imports(project: Project, ids: Collection[int] | None) -> list[ImportRow]:
    """Without `ids`, all of them. Content goes with the last score that is about it."""
    found = [each for each in list_imports(project) if ids is None or each.id in ids]
    if missing := set(ids or ()) - {each.id for each in found}:
        raise NotFound(
            f"There is no import {min(missing)}, so nothing was removed. "
            "`studio scores imports` lists them."
        )
    if not found:
        return []
    is_scored = exists().where(
        col(ImportedScoreRow.trace_id) == ImportedContentRow.trace_id,
        col(ImportedScoreRow.observation_id) == ImportedContentRow.observation_id,
    )
    with project.database.session() as session:
        for each in found:
            session.exec(delete(ImportRow).where(col(ImportRow.id) == each.id))
        session.exec(delete(ImportedContentRow).where(~is_scored))
    project.database.checkpoint()
    return found
