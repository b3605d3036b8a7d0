"""How each visit to a harness ended, without reading the rest of its record."""

from sqlmodel import col, func, select

from studio.store.tables import RunRow, VisitRow
from studio.workspace.project import Project


def harness_ends(project: Project, run_id: str) -> dict[tuple[str, int], str]:
    """The record's status or `edited`, by node and visit. A visit with no record has none."""
    status = func.json_extract(col(VisitRow.harness), "$.status")
    was_edited = func.json_extract(col(VisitRow.harness), "$.was_edited")
    query = select(col(VisitRow.node), col(VisitRow.visit), status, was_edited).join(RunRow)
    with project.database.session() as session:
        rows = session.exec(query.where(RunRow.id == run_id, status.is_not(None))).all()
    return {
        (node, visit): "edited" if end == "approved" and edited else str(end)
        for node, visit, end, edited in rows
    }
