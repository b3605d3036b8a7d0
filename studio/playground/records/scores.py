"""Summaries of recorded scores. They count the verdicts on record, and derive none."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

from sqlalchemy import select
from sqlmodel import Session, col, func

from graph_ir import Catalog
from studio.playground.protocol import Score
from studio.playground.records.runs import newest_runs, score_of
from studio.playground.records.sources import IN_TIME_ORDER, Source, imported_score
from studio.runtime.evaluation.policy import definition_digest
from studio.store.tables import (
    WITHOUT_JUDGE_CALLS,
    ImportedScoreRow,
    ImportedTallyRow,
    RunRow,
    ScoreRow,
)
from studio.workspace.project import Project

RECENT_RUNS = 200
TREND_SAMPLES = 24


@dataclass(frozen=True, slots=True)
class PolicySummary:
    latest: Score
    latest_run: str
    """The id of its run or, in production, of its trace."""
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


def summarise(
    project: Project, graph: str | None = None, source: Source = "playground"
) -> list[PolicySummary]:
    """One row per policy: by name, and a name's newest policy first.

    It covers the most recent runs, or all that was imported. Imported scores name no flow.
    """
    if not project.has_records:
        return []
    with project.database.session() as session:
        if source == "production":
            return _imported_summaries(session)
        return _recent_summaries(session, graph)


def edited_since(catalog: Catalog, policy_text: str) -> Callable[[Score], bool]:
    """A test of whether a score's evaluator is known to have been edited since it gave it."""
    digests = cache(partial(definition_digests, catalog, policy_text))
    return lambda score: is_edited(score, digests(score.name))


def is_edited(score: Score, digests: set[str | None]) -> bool:
    """`digests` are today's, of the evaluators that give scores of its name."""
    now = digests or {None}
    return None not in now and score.definition_digest not in {None, *now}


def definition_digests(catalog: Catalog, policy_text: str, name: str) -> set[str | None]:
    """Of each evaluator in the policy file that gives scores of this name."""
    lines = [entry.location.line for entry in catalog.evaluators if entry.name == name]
    return {definition_digest(policy_text, line) for line in lines}


def _recent_summaries(session: Session, graph: str | None) -> list[PolicySummary]:
    fields = ("name", "policy_id", "id", "score", "outcome")
    recent = newest_runs(select(col(RunRow.number)), graph, RECENT_RUNS)
    query = select(*(getattr(ScoreRow, field) for field in fields))
    query = query.where(col(ScoreRow.run).in_(recent)).order_by("id")
    samples, last = defaultdict(list), {}
    for name, policy_id, row_id, score, outcome in session.connection().execute(query):
        samples[name, policy_id].append((score, outcome))
        last[name, policy_id] = row_id
    return [
        _summary(*latest, samples[key])
        for key in sorted(samples, key=lambda key: (key[0], -last[key]))
        if (latest := _read_score(session, last[key]))
    ]


def _imported_summaries(session: Session) -> list[PolicySummary]:
    tally = ImportedTallyRow
    policy, samples = (col(tally.name), col(tally.policy_id)), func.sum(tally.samples)
    query = select(
        *policy,
        samples,
        # Rounded, as the sum of many floats is a little off.
        func.round(func.sum(tally.total) / func.nullif(func.sum(tally.numbers), 0), 12),
        *(
            func.coalesce(samples.filter(col(tally.outcome) == outcome), 0)
            for outcome in ("passed", "failed", "errored")
        ),
    )
    found = []
    groups = session.execute(query.where(col(tally.data_type).is_(None)).group_by(*policy))
    for name, policy_id, count, mean, passed, failed, errors in groups.all():
        newest = select(ImportedScoreRow).filter_by(name=name, policy_id=policy_id)
        newest = newest.order_by(*(column.desc() for column in IN_TIME_ORDER))
        # None are left if their import has just been removed.
        if rows := session.scalars(newest.limit(TREND_SAMPLES)).all():
            last, trend = rows[0], tuple(row.score for row in reversed(rows))
            summary = PolicySummary(
                imported_score(last), last.trace_id, count, mean, passed, failed, errors, trend
            )
            found.append(((name, -last.recorded_at, -last.id), summary))
    return [summary for _, summary in sorted(found, key=lambda each: each[0])]


def _read_score(session: Session, row_id: int) -> tuple[Score, str] | None:
    """With the id of its run. `None` if it has just been deleted."""
    query = select(ScoreRow, col(RunRow.id)).join(RunRow).where(col(ScoreRow.id) == row_id)
    found = session.execute(query.options(WITHOUT_JUDGE_CALLS)).first()
    return (score_of(found[0]), found[1]) if found else None


def _summary(latest: Score, run_id: str, samples: list[tuple[float | None, str]]) -> PolicySummary:
    outcomes = Counter(outcome for _, outcome in samples)
    scores = [score for score, _ in samples if score is not None]
    return PolicySummary(
        latest=latest,
        latest_run=run_id,
        samples=len(samples),
        mean=fmean(scores) if scores else None,
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        errors=outcomes["errored"],
        trend=tuple(score for score, _ in samples[-TREND_SAMPLES:]),
    )
