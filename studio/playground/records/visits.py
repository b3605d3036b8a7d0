"""What went into and came out of a run's visits. These are large, so a run is read without them."""

from dataclasses import dataclass

from pydantic import JsonValue, TypeAdapter, ValidationError
from sqlmodel import col, select

from studio.playground.protocol import Change, VisitKey
from studio.runtime.flow.harness.record import RECORDS, HarnessRecord
from studio.runtime.tracing.records import JudgeCall
from studio.store.tables import RunRow, ScoreRow, VisitRow
from studio.workspace.errors import NotFound
from studio.workspace.project import Project


@dataclass(frozen=True, slots=True)
class VisitDetail:
    input: JsonValue
    output: JsonValue
    changes: tuple[Change, ...] | None
    """`None` if its step never ended, or if the release that ran it recorded none."""
    prints: str
    judge_calls: tuple[tuple[JudgeCall, ...] | None, ...]
    """For each of its scores, in their order."""
    harness: HarnessRecord | None = None


_DETAILS = TypeAdapter(VisitDetail)


def read_visit(project: Project, run_id: str, visit: VisitKey) -> VisitDetail:
    node, number = visit
    query = select(VisitRow).join(RunRow).where(RunRow.id == run_id, VisitRow.node == node)
    calls = select(col(ScoreRow.judge_calls)).join(RunRow).where(RunRow.id == run_id)
    calls = calls.where(ScoreRow.node == node, ScoreRow.visit == number)
    with project.database.session() as session:
        row = session.exec(query.where(VisitRow.visit == number)).first()
        judged = session.exec(calls.order_by(col(ScoreRow.position), col(ScoreRow.id))).all()
    if row is None:
        raise NotFound(f"The run has no visit {number} to {node}.")
    stated = {"judge_calls": judged, "harness": _harness_record(row.harness)}
    return _DETAILS.validate_python(row.model_dump() | stated)


def _harness_record(stored: JsonValue) -> HarnessRecord | None:
    """None also for a newer worker's, as the rest of the visit can still be read."""
    try:
        return RECORDS.validate_python(stored)
    except ValidationError:
        return None
