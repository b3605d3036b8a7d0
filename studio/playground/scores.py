"""Summaries of recorded scores. They count the verdicts on record, and derive none."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

from sqlmodel import Session, col, func, select

from graph_ir import Catalog
from studio.playground.protocol import Score
from studio.playground.runs import newest_runs, score_of
from studio.runtime.evaluation.policy import definition_digest
from studio.store.tables import RunRow, ScoreRow
from studio.workspace.project import Project

RECENT_RUNS = 200
TREND_SAMPLES = 24


@dataclass(frozen=True, slots=True)
class PolicySummary:
    latest: Score
    latest_run: str
    samples: int
    mean: float | None
    """Of the samples that have a score."""
    passed: int
    failed: int
    errors: int
    trend: tuple[float | None, ...]
    """Oldest first, with `None` for a sample without a score."""

    @property
    def no_verdict(self) -> int:
        return self.samples - self.passed - self.failed


def summarise(project: Project, graph: str | None = None) -> list[PolicySummary]:
    """One row per policy over the most recent runs: by name, and a name's newest policy first."""
    if not project.has_records:
        return []
    recent = newest_runs(select(RunRow.number), graph, RECENT_RUNS)
    query = select(  # type: ignore[call-overload]
        ScoreRow.name, ScoreRow.policy_id, ScoreRow.id, ScoreRow.score, ScoreRow.outcome
    )
    samples = defaultdict(list)
    with project.database.session() as session:
        rows = session.exec(query.where(col(ScoreRow.run).in_(recent)).order_by(ScoreRow.id))
        for name, policy_id, *sample in rows:
            samples[name, policy_id].append(tuple(sample))
        order = sorted(samples, key=lambda key: (key[0], -samples[key][-1][0]))
        return [_summary(session, samples[key]) for key in order]


def latest_scores(
    project: Project, graph: str, places: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], Score]:
    """The last score recorded for each pair of a node and a score name, however long ago."""
    if not project.has_records:
        return {}
    found = {}
    with project.database.session() as session:
        for node, name in places:
            last = select(func.max(ScoreRow.id)).where(
                ScoreRow.graph == graph, ScoreRow.node == node, ScoreRow.name == name
            )
            query = select(ScoreRow).where(ScoreRow.id == last.scalar_subquery())
            if row := session.exec(query).first():
                found[node, name] = score_of(row)
    return found


def seen_routes(project: Project, graph: str) -> set[tuple[str, str]]:
    """Each step from one node to the next that a recent run took."""
    if not project.has_records:
        return set()
    with project.database.session() as session:
        runs = session.exec(newest_runs(select(RunRow.routes), graph, RECENT_RUNS))
        return {(source, target) for routes in runs for source, target in routes}


def edited_since(catalog: Catalog, policy_text: str) -> Callable[[Score], bool]:
    """A test of whether a score's evaluator is known to have been edited since it gave it."""
    digests = cache(partial(definition_digests, catalog, policy_text))

    def is_edited(score: Score) -> bool:
        now = digests(score.name) or {None}
        return None not in now and score.definition_digest not in {None, *now}

    return is_edited


def definition_digests(catalog: Catalog, policy_text: str, name: str) -> set[str | None]:
    """Of each evaluator in the policy file that gives scores of this name."""
    lines = [entry.location.line for entry in catalog.evaluators if entry.name == name]
    return {definition_digest(policy_text, line) for line in lines}


def _summary(session: Session, samples: list[tuple[int, float | None, str]]) -> PolicySummary:
    latest = session.get_one(ScoreRow, samples[-1][0])
    outcomes = Counter(outcome for _, _, outcome in samples)
    scores = [score for _, score, _ in samples if score is not None]
    return PolicySummary(
        latest=score_of(latest),
        latest_run=session.exec(select(RunRow.id).where(RunRow.number == latest.run)).one(),
        samples=len(samples),
        mean=fmean(scores) if scores else None,
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        errors=outcomes["errored"],
        trend=tuple(score for _, score, _ in samples[-TREND_SAMPLES:]),
    )
