"""Summaries of recorded scores. They count the verdicts on record, and derive none."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

from sqlalchemy import select
from sqlmodel import Session, col

from graph_ir import Catalog
from studio.playground.protocol import Score
from studio.playground.records.runs import newest_runs, score_of
from studio.playground.records.sources import BY_EVALUATOR, IN_TIME_ORDER, Source, imported_score
from studio.runtime.evaluation.policy import definition_digest
from studio.store.tables import WITHOUT_JUDGE_CALLS, ImportedScoreRow, RunRow, ScoreRow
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
    table = ImportedScoreRow if source == "production" else ScoreRow
    fields = ("name", "policy_id", "id", "score", "outcome")
    query = select(*(getattr(table, field) for field in fields))
    if source == "production":
        query = query.where(BY_EVALUATOR).order_by("name", *IN_TIME_ORDER)
    else:
        recent = newest_runs(select(col(RunRow.number)), graph, RECENT_RUNS)
        query = query.where(col(ScoreRow.run).in_(recent)).order_by("id")
    samples, last = defaultdict(list), {}
    with project.database.session() as session:
        rows = session.connection().execute(query)
        for index, (name, policy_id, row_id, score, outcome) in enumerate(rows):
            samples[name, policy_id].append((score, outcome))
            last[name, policy_id] = index, row_id
        return [
            _summary(*latest, samples[key])
            for key in sorted(samples, key=lambda key: (key[0], -last[key][0]))
            if (latest := _read_score(session, last[key][1], source))
        ]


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


def _read_score(session: Session, row_id: int, source: Source) -> tuple[Score, str] | None:
    """With the id of its run or trace. `None` if it has just been deleted."""
    if source == "production":
        row = session.get(ImportedScoreRow, row_id)
        return (imported_score(row), row.trace_id) if row else None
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
