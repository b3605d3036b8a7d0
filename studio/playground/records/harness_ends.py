"""How each visit to a harness ended, without reading the rest of its record."""

from sqlmodel import col, func, select

from studio.store.tables import RunRow, VisitRow
from studio.workspace.project import Project


def harness_ends(project: Project, run_id: str) -> dict[tuple[str, int], str]:
    """The record's status, by node and visit. A visit that has left no record has none."""
    status = func.json_extract(col(VisitRow.harness), "$.status")
    query = select(col(VisitRow.node), col(VisitRow.visit), status).join(RunRow)
    with project.database.session() as session:
        rows = session.exec(query.where(RunRow.id == run_id, status.is_not(None))).all()
    return {(node, visit): str(end) for node, visit, end in rows}
