"""The latest new score of each labelled answer. It goes when its label does."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal, TypeAlias

from pydantic import TypeAdapter
from sqlmodel import col, delete, select

from studio.playground.protocol import Outcome
from studio.store.tables import LabelRow, RescoredRow
from studio.workspace.project import Project

NewOutcome: TypeAlias = Outcome | Literal["unscorable", "not_reached"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rescored:
    version: Literal[1] = 1
    rescored_at: float
    outcome: NewOutcome
    reason: str = ""
    score: float | None = None
    policy_id: str | None = None
    definition_digest: str | None = None
    judge_model: str | None = None
    threshold: float | None = None
    has_required: bool = False
    """This and the next are about a harness's required criteria."""
    misses_required: bool = False


_RESCORED = TypeAdapter(Rescored)


def read_rescored(project: Project, policy_id: str) -> dict[str, Rescored]:
    """By the ids of that policy's labels."""
    if not project.has_records:
        return {}
    query = select(RescoredRow).join(LabelRow).where(LabelRow.policy_id == policy_id)
    with project.database.session() as session:
        return {row.label_id: _RESCORED.validate_python(row.result) for row in session.exec(query)}


def keep_rescored(project: Project, policy_id: str, results: Mapping[str, Rescored]) -> None:
    """In place of all that the policy's labels had. A label may have been removed meanwhile."""
    own = select(LabelRow.id).where(LabelRow.policy_id == policy_id)
    with project.database.session() as session:
        session.exec(delete(RescoredRow).where(col(RescoredRow.label_id).in_(own)))
        kept = results.keys() & session.exec(own).all()
        session.add_all(RescoredRow(label_id=id, result=asdict(results[id])) for id in kept)
