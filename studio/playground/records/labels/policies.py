"""The policies that have something to label, or labels, and their counts. None pools two ids."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sqlalchemy import select
from sqlmodel import Session, col, func

from studio.playground.protocol import Score
from studio.playground.records.attempts import HARNESS
from studio.playground.records.labels.copies import VERIFICATION
from studio.playground.records.labels.label import Chosen, Labellable
from studio.playground.records.labels.stored import JUDGED
from studio.playground.records.runs import score_of
from studio.playground.records.sources import Source, imported_score
from studio.playground.records.standing import (
    EARLIER,
    Standing,
    imported_standing,
    with_replaced,
)
from studio.store.tables import (
    WITHOUT_JUDGE_CALLS,
    ImportedScoreRow,
    LabelRow,
    ScoreRow,
    VerificationRow,
)
from studio.workspace.errors import InvalidInput, NotFound
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project


@dataclass(frozen=True, slots=True)
class LabelCounts:
    cells: Counter[tuple[Labellable, bool, Chosen]] = field(default_factory=Counter)
    """By the outcome, whether that was right, and how it was chosen."""

    def of(self, outcome: Labellable | None = None, is_right: bool | None = None) -> int:
        return sum(
            count
            for (judged, right, _), count in self.cells.items()
            if outcome in (None, judged) and is_right in (None, right)
        )

    @property
    def sampled(self) -> int:
        return sum(count for (_, _, chosen), count in self.cells.items() if chosen != "hand")


@dataclass(frozen=True, slots=True)
class Policy:
    latest: Score
    """Its last score. For a verification, or once the scores are gone, only what names it."""
    last_at: float
    sources: tuple[Source, ...]
    """Those that have its scores now."""
    is_verification: bool = False
    graph: str | None = None
    """The flow that last used it in the Playground."""
    labels: LabelCounts = field(default_factory=LabelCounts)
    standing: Standing = "unknown"

    @property
    def id(self) -> str:
        return self.latest.policy_id

    @property
    def name(self) -> str:
        return self.latest.name

    @property
    def node(self) -> str:
        """Of a harness, as they all have one name. An evaluator may be on any number of nodes."""
        return self.latest.node if self.name == HARNESS else ""

    @property
    def short_id(self) -> str:
        """A workflow's is the user's own name for it, and no digest."""
        return self.id if self.is_verification else self.id[:8]

    @property
    def usual_source(self) -> Source:
        return "production" if self.sources == ("production",) else "playground"

    @property
    def is_earlier(self) -> bool:
        return self.standing in EARLIER


def count_labels(project: Project, policy_id: str) -> LabelCounts:
    if not project.has_records:
        return LabelCounts()
    with project.database.session() as session:
        return _counts(session, policy_id)[policy_id]


def list_policies(project: Project, survey: LiveSurvey) -> list[Policy]:
    """The last used first, and all that are known to be earlier after the rest."""
    if not project.has_records:
        return []
    found: dict[str, Policy] = {}
    with project.database.session() as session:
        session.connection().exec_driver_sql("BEGIN")
        for policy in sorted(_scoring(session), key=lambda each: -each.last_at):
            first = found.setdefault(policy.id, policy)
            sources = tuple(sorted({*first.sources, *policy.sources}))
            found[policy.id] = replace(first, sources=sources, graph=first.graph or policy.graph)
        for policy_id, counts in _counts(session, None).items():
            known = found.get(policy_id) or _from_its_labels(session, policy_id)
            found[policy_id] = replace(known, labels=counts)
    standings = {id: _standing(survey, each) for id, each in found.items()}
    # Another flow, or production, may well have another judge, and that replaces nothing.
    for graph in {each.graph for each in found.values()} - {None}:
        own = [id for id, each in found.items() if each.graph == graph]
        in_flow = list(with_replaced((found[id].latest, standings[id]) for id in own))
        standings.update(zip(own, in_flow, strict=True))
    policies = (replace(each, standing=standings[id]) for id, each in found.items())
    return sorted(policies, key=lambda policy: policy.is_earlier)


def named_policy(policies: list[Policy], typed: str) -> Policy:
    """By its id, the start of that, or a score's name that has one policy in force."""
    named = [each for each in policies if each.name == typed]
    found = (
        [each for each in policies if each.id == typed]
        or [each for each in named if not each.is_earlier]
        or named
        or [each for each in policies if typed and each.id.startswith(typed)]
    )
    if not found:
        raise NotFound(f"No policy has the id or name {typed!r}. See `studio labels policies`.")
    if len(found) > 1:
        ids = ", ".join(each.id for each in found[:10])
        raise InvalidInput(f"{typed!r} fits several policies. Give one of their ids: {ids}.")
    return found[0]


def _counts(session: Session, policy_id: str | None) -> dict[str, LabelCounts]:
    groups = [getattr(LabelRow, name) for name in ("policy_id", "outcome", "is_right", "chosen")]
    query = select(*groups, func.count()).group_by(*groups)
    if policy_id is not None:
        query = query.where(col(LabelRow.policy_id) == policy_id)
    counts: dict[str, LabelCounts] = defaultdict(LabelCounts)
    for policy, outcome, is_right, chosen, count in session.execute(query):
        counts[policy].cells[outcome, is_right, chosen] = count
    return counts


def _scoring(session: Session) -> Iterator[Policy]:
    last = select(func.max(ScoreRow.id)).group_by(col(ScoreRow.policy_id))
    local = select(ScoreRow).options(WITHOUT_JUDGE_CALLS).where(col(ScoreRow.id).in_(last))
    for row in session.scalars(local):
        yield Policy(score_of(row), row.recorded_at, ("playground",), graph=row.graph)
    policy_id = col(ImportedScoreRow.policy_id)
    last = select(func.max(ImportedScoreRow.id)).where(policy_id > "").group_by(policy_id)
    for each in session.scalars(select(ImportedScoreRow).where(col(ImportedScoreRow.id).in_(last))):
        yield Policy(imported_score(each), each.recorded_at, ("production",))
    groups = col(VerificationRow.source), col(VerificationRow.policy_id)
    verified = select(*groups, func.max(VerificationRow.recorded_at)).group_by(*groups)
    for source, named, last_at in session.execute(verified):
        yield Policy(_naming(VERIFICATION, named), last_at, (source,), is_verification=True)


def _from_its_labels(session: Session, policy_id: str) -> Policy:
    copies = select(col(LabelRow.judged)).where(col(LabelRow.policy_id) == policy_id)
    judged = JUDGED.validate_python(session.scalar(copies.limit(1)))
    latest = replace(
        _naming(judged.name, policy_id),
        node=judged.node,
        threshold=judged.threshold,
        version=judged.policy_version,
        definition_digest=judged.definition_digest,
    )
    return Policy(latest, judged.recorded_at, (), judged.kind == "verification")


def _naming(name: str, policy_id: str) -> Score:
    return Score(name, policy_id, "", 1, 0, "unjudged", 0.0)


def _standing(survey: LiveSurvey, policy: Policy) -> Standing:
    if not policy.is_verification:
        return imported_standing(survey, policy.latest)
    workflows = (flow.workflow for flow in survey.current().flows if flow.workflow)
    now = {each.policy.policy_id for each in workflows if each.policy}
    return "current" if policy.id in now else "replaced" if now and None not in now else "unknown"
