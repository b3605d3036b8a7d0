"""The labels on an orchestrator's verdicts, by the id of the verification event."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlmodel import Session, col, func

from studio.playground.records.labels.label import Labelled
from studio.playground.records.labels.pools import POOLS
from studio.playground.records.labels.stored import list_labels
from studio.playground.records.sources import Source
from studio.store.tables import LabelRow, VerificationRow
from studio.workspace.project import Project


@dataclass(frozen=True, slots=True)
class LabelledEvent:
    label_id: str
    event_id: str
    turn_id: str


def labels_by_event(
    project: Project, source: Source | None = None, policy_id: str | None = None
) -> dict[str, Labelled]:
    """Of the events on record. A label whose event was deleted, or never imported, isn't here."""
    if not project.has_records:
        return {}
    wanted = ((VerificationRow.source, source), (VerificationRow.policy_id, policy_id))
    with project.database.session() as session:
        which = [col(column) == value for column, value in wanted if value is not None]
        events = list(labelled_events(session, which))
    labels = {each.label.id: each for each in list_labels(project, policy_id)} if events else {}
    return {each.event_id: labels[each.label_id] for each in events if each.label_id in labels}


def labelled_events(session: Session, which: list[ColumnElement[bool]]) -> Iterator[LabelledEvent]:
    """A label's id is a digest, so it is worked out for each event of a labelled candidate."""
    ids = set(session.scalars(select(col(LabelRow.id))))
    if not ids:
        return
    pool = POOLS["v"]
    query = pool.naming.add_columns(col(VerificationRow.turn_id)).where(
        *which,
        col(VerificationRow.policy_id).in_(select(col(LabelRow.policy_id))),
        func.json_extract(VerificationRow.event, "$.candidateDigest").in_(
            select(func.json_extract(LabelRow.judged, "$.candidate_digest"))
        ),
    )
    for number, run_id, event_id, *rest, turn_id in session.connection().execute(query):
        if (target := pool.target(number, run_id, event_id, *rest)) and target.label_id in ids:
            yield LabelledEvent(target.label_id, event_id, turn_id)
