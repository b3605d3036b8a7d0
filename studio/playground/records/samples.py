"""One evaluator's recorded samples, told apart by policy. No figure here pools two policies."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import select
from sqlmodel import col, func

from studio.playground.protocol import Outcome, Score
from studio.playground.records.labels.targets import Target, imported_target, score_target
from studio.playground.records.run_list import PREVIEW_CHARACTERS
from studio.playground.records.runs import newest_runs, score_of
from studio.playground.records.sources import (
    BY_EVALUATOR,
    IN_TIME_ORDER,
    Traced,
    imported_score,
    traced,
)
from studio.store.tables import WITHOUT_JUDGE_CALLS, ImportedScoreRow, RunRow, ScoreRow
from studio.workspace.project import Project

_SEARCHED_FOR_A_JUDGE = 20
_TENTHS = {tenth / 10 for tenth in range(10)}


class Sample(NamedTuple):
    id: int
    run: int | str
    """Its run's number or, in production, its trace's id."""
    node: str
    policy_id: str
    threshold: float | None
    score: float | None
    outcome: Outcome
    recorded_at: float


@dataclass(frozen=True, slots=True)
class Window:
    """One evaluator's samples in a flow's newest runs, oldest first.

    Production has no runs: there, `runs` and `all_runs` count the evaluator's samples.
    """

    samples: Sequence[Sample] = ()
    runs: int = 0
    all_runs: int = 0
    since: float | None = None


@dataclass(frozen=True, slots=True)
class SampleInRun:
    score: Score
    run_id: str
    input: str
    recorded_at: float
    target: Target | None
    """For its label, if it can have one."""


@dataclass(frozen=True, slots=True)
class SampleInTrace:
    score: Score
    traced: Traced
    recorded_at: float
    target: Target | None


@dataclass(frozen=True, slots=True)
class Tally:
    samples: int
    mean: float | None
    """Of the samples that have a score."""
    passed: int
    failed: int
    errors: int
    not_evaluated: int
    numbers: int
    """How many have a score. A completion gate's verdict may come without one."""

    @property
    def scored(self) -> int:
        return self.samples - self.errors - self.not_evaluated

    @property
    def no_verdict(self) -> int:
        return self.samples - self.passed - self.failed


@dataclass(frozen=True, slots=True)
class Bin:
    """The scores from `low` to just under `high`. The last bin takes in 1 too."""

    low: float
    high: float
    count: int
    outcome: Outcome | None
    """`None` unless all have the same. A harness can fail a score that is over its threshold."""


def read_window(project: Project, graph: str | None, name: str, runs: int | None) -> Window:
    """Without `runs`, all of them."""
    if not project.has_records:
        return Window()
    numbers = newest_runs(select(col(RunRow.number)), graph, runs or -1)
    query = select(*(getattr(ScoreRow, field) for field in Sample._fields))
    query = query.where(col(ScoreRow.name) == name, col(ScoreRow.run).in_(numbers))
    every = newest_runs(select(func.count()).select_from(RunRow), graph, 1)
    with project.database.session() as session:
        read = session.connection()
        count, oldest = read.execute(select(func.count(), func.min(numbers.subquery().c[0]))).one()
        return Window(
            samples=[Sample(*row) for row in read.execute(query.order_by("run", "id"))],
            runs=count,
            all_runs=read.execute(every).scalar_one(),
            since=read.scalar(select(col(RunRow.started_at)).where(col(RunRow.number) == oldest)),
        )


def read_samples(project: Project, samples: Iterable[Sample]) -> dict[int, SampleInRun]:
    """The whole record of a few samples, by id and in their order, less any just deleted."""
    ids = [sample.id for sample in samples]
    if not ids:
        return {}
    preview = func.substr(RunRow.input, 1, PREVIEW_CHARACTERS)
    query = select(ScoreRow, col(RunRow.id), preview).join(RunRow).where(col(ScoreRow.id).in_(ids))
    with project.database.session() as session:
        found = {
            row.id: SampleInRun(
                score_of(row),
                run_id,
                typed,
                row.recorded_at,
                score_target(row.id, run_id, row.policy_id, row.outcome, row.score, row.details),
            )
            for row, run_id, typed in session.execute(query.options(WITHOUT_JUDGE_CALLS))
        }
    return {each: found[each] for each in ids if each in found}


def read_judge(project: Project, samples: Sequence[Sample]) -> str | None:
    """The model that one policy's latest samples were judged by, if any was."""
    model = func.json_extract(ScoreRow.judge_calls, "$[0].model")
    latest = col(ScoreRow.id).in_([sample.id for sample in samples[-_SEARCHED_FOR_A_JUDGE:]])
    with project.database.session() as session:
        found = session.scalar(select(model).where(latest, model.is_not(None)).limit(1))
    return None if found is None else str(found)


def read_imported_window(project: Project, name: str, most: int | None) -> Window:
    """The newest `most` of an evaluator's imported samples or, without it, all."""
    if not project.has_records:
        return Window()
    fields = ("trace_id" if field == "run" else field for field in Sample._fields)
    these = BY_EVALUATOR & (col(ImportedScoreRow.name) == name)
    query = select(*(getattr(ImportedScoreRow, field) for field in fields)).where(these)
    query = query.order_by(*(column.desc() for column in IN_TIME_ORDER)).limit(most)
    with project.database.session() as session:
        read = session.connection()
        samples = [Sample(*row) for row in read.execute(query)][::-1]
        every = read.execute(select(func.count()).where(these)).scalar_one()
    return Window(samples, len(samples), every, samples[0].recorded_at if samples else None)


def read_imported_samples(project: Project, samples: Iterable[Sample]) -> dict[int, SampleInTrace]:
    """As `read_samples`."""
    ids = [sample.id for sample in samples]
    if not ids:
        return {}
    with project.database.session() as session:
        return {
            row.id: SampleInTrace(
                imported_score(row),
                traced(session, row),
                row.recorded_at,
                imported_target(row.id, row.trace_id, row.record_id, row.policy_id, row.outcome),
            )
            for each in ids
            if (row := session.get(ImportedScoreRow, each))
        }


def grouped(samples: Iterable[Sample], by: Callable[[Sample], str]) -> dict[str, list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[by(sample)].append(sample)
    return dict(groups)


def tally(samples: Sequence[Sample]) -> Tally:
    outcomes = Counter(sample.outcome for sample in samples)
    scores = [sample.score for sample in samples if sample.score is not None]
    return Tally(
        samples=len(samples),
        mean=fmean(scores) if scores else None,
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        errors=outcomes["errored"],
        not_evaluated=outcomes["not_evaluated"],
        numbers=len(scores),
    )


def worst_first(samples: Iterable[Sample]) -> list[Sample]:
    """Those that have a score or a verdict. Among equals, the newest comes first."""

    def badness(sample: Sample) -> tuple[bool, float, float, int]:
        # A required criterion can fail a high score.
        return sample.outcome != "failed", sample.score or 0.0, -sample.recorded_at, -sample.id

    scored = (s for s in samples if s.score is not None or s.outcome in ("passed", "failed"))
    return sorted(scored, key=badness)


def histogram(samples: Iterable[Sample], threshold: float | None) -> list[Bin]:
    """Tenths, cut again at the threshold so that no bin holds both a pass and a failure."""
    lows = sorted(_TENTHS if threshold is None else _TENTHS | {threshold})
    bins: list[list[Outcome]] = [[] for _ in lows]
    for sample in samples:
        if sample.score is not None:
            bins[bisect_right(lows, sample.score) - 1].append(sample.outcome)
    return [
        Bin(low, high, len(outcomes), outcomes[0] if len(set(outcomes)) == 1 else None)
        for low, high, outcomes in zip(lows, [*lows[1:], 1.0], bins, strict=True)
    ]


def stretches(samples: Iterable[Sample], patience: int = 0) -> list[list[Sample]]:
    """The samples of each spell in which one policy was in force, in the order that they began.

    A spell ends when another policy takes over one of its nodes. So an edit that is undone makes
    three, and two evaluators that share a name make two, side by side. While a new release is
    rolled out two policies take turns, so a spell outlasts `patience` runs of another in a row.
    """
    every: list[list[Sample]] = []
    in_force: dict[str, tuple[list[Sample], set[str]]] = {}
    missed: Counter[str] = Counter()
    for _, group in groupby(samples, attrgetter("run")):
        of_run = list(group)
        for sample in of_run:
            if sample.policy_id not in in_force:
                every.append([])
                in_force[sample.policy_id] = (every[-1], set())
            spell, nodes = in_force[sample.policy_id]
            spell.append(sample)
            nodes.add(sample.node)
            missed[sample.policy_id] = 0
        for absent in in_force.keys() - {sample.policy_id for sample in of_run}:
            if any(sample.node in in_force[absent][1] for sample in of_run):
                missed[absent] += 1
                if missed[absent] > patience:
                    del in_force[absent]
    return every
