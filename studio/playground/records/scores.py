"""Summaries of recorded scores. They count the verdicts on record, and derive none."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

from sqlmodel import Session, col, select

from graph_ir import Catalog
from studio.playground.protocol import Score
from studio.playground.records.runs import newest_runs, score_of
from studio.runtime.evaluation.policy import definition_digest
from studio.store.tables import WITHOUT_JUDGE_CALLS, RunRow, ScoreRow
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
        return [row for key in order if (row := _summary(session, samples[key]))]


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


def _summary(
    session: Session, samples: list[tuple[int, float | None, str]]
) -> PolicySummary | None:
    query = select(ScoreRow, RunRow.id).join(RunRow).where(ScoreRow.id == samples[-1][0])
    found = session.exec(query.options(WITHOUT_JUDGE_CALLS)).first()
    if found is None:
        return None  # Its run has just been deleted.
    latest, run_id = found
    outcomes = Counter(outcome for _, _, outcome in samples)
    scores = [score for _, score, _ in samples if score is not None]
    return PolicySummary(
        latest=score_of(latest),
        latest_run=run_id,
        samples=len(samples),
        mean=fmean(scores) if scores else None,
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        errors=outcomes["errored"],
        trend=tuple(score for _, score, _ in samples[-TREND_SAMPLES:]),
    )
