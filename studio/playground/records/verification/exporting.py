"""Events as JSON Lines: one VerificationEvent v1 a line, as it was recorded."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

from sqlmodel import col, select

from studio.playground.records.sources import Source
from studio.runtime.bounded_json import LINE_ENDS
from studio.store.tables import VerificationRow
from studio.workspace.project import Project

_BATCH = 500


@dataclass(frozen=True, slots=True)
class EventExport:
    events: int
    chunks: Iterator[bytes]


def export_events(project: Project, source: Source, policy_id: str | None = None) -> EventExport:
    """Those on record now, oldest first. They are read a few at a time, as they are sent."""
    row = VerificationRow
    wanted = [row.source == source, *([row.policy_id == policy_id] if policy_id else [])]
    order = col(row.recorded_at), col(row.attempt), col(row.id)
    ids = array("q")
    if project.has_records:
        with project.database.session() as session:
            ids.extend(session.exec(select(row.id).where(*wanted).order_by(*order)))

    def chunks() -> Iterator[bytes]:
        for start in range(0, len(ids), _BATCH):
            some = col(row.id).in_(ids[start : start + _BATCH].tolist())
            query = select(row.event, row.source, row.policy_id).where(some).order_by(*order)
            with project.database.session() as session:
                rows = session.exec(query).all()
            # SQLite gives the id of a deleted row to the next, which may be of another source.
            lines = (f"{e}\n" for e, s, p in rows if s == source and policy_id in (None, p))
            text = "".join(lines)
            for end, escape in LINE_ENDS.items():
                text = text.replace(chr(end), escape)
            yield text.encode()

    return EventExport(len(ids), chunks())
