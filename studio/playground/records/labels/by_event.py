"""The labels on an orchestrator's verdicts, by the id of the verification event."""

from sqlalchemy import select
from sqlmodel import col, func

from studio.playground.records.labels.label import Labelled
from studio.playground.records.labels.pools import POOLS
from studio.playground.records.labels.stored import list_labels
from studio.playground.records.sources import Source
from studio.playground.records.verification.rows import of_event
from studio.store.tables import LabelRow, VerificationRow
from studio.workspace.project import Project


def labels_by_event(
    project: Project, source: Source | None = None, policy_id: str | None = None
) -> dict[str, Labelled]:
    """Of the events on record. A label whose event was deleted, or never imported, isn't here."""
    if not (labels := {each.label.id: each for each in list_labels(project, policy_id)}):
        return {}
    # A label's id is a digest, so it is worked out for each event of a labelled candidate.
    pool, digests = POOLS["v"], select(func.json_extract(LabelRow.judged, "$.candidate_digest"))
    query = pool.naming.where(
        col(VerificationRow.policy_id).in_(select(col(LabelRow.policy_id))),
        of_event("candidateDigest").in_(digests),
        *([col(VerificationRow.source) == source] if source else []),
    )
    with project.database.session() as session:
        rows = session.connection().execute(query).all()
    targets = ((row.event_id, pool.target(*row)) for row in rows)
    return {id: labels[each.label_id] for id, each in targets if each and each.label_id in labels}
