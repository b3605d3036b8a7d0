"""What runs left on a flow's nodes: where they went, and how often each evaluator passed there.

The canvas asks again at every record of a run, so these queries read no inputs, states or logs.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func

from studio.playground.claims import is_claimed
from studio.playground.protocol import Score
from studio.playground.records import scores
from studio.playground.records.runs import newest_runs
from studio.store.tables import IN_PLAYGROUND, RunRow, ScoreRow, VisitRow
from studio.workspace.project import Project

Spot = tuple[str, str]
"""A node's path and a score's name."""
Route = tuple[str, str]

_SCORES = TypeAdapter(list[Score])
_SCORE_FIELDS = (
    *("name", "policy_id", "definition_digest", "node", "visit", "position", "outcome"),
    *("duration_seconds", "score", "threshold", "reason", "error_code", "failure"),
)


@dataclass(frozen=True, slots=True)
class Rate:
    """One policy's verdicts on one node."""

    outcomes: Counter[str]
    earlier: bool = False
    """Whether the evaluator has been edited since."""

    @property
    def passed(self) -> int:
        return self.outcomes["passed"]

    @property
    def failed(self) -> int:
        return self.outcomes["failed"]

    @property
    def errors(self) -> int:
        return self.outcomes["errored"]

    @property
    def samples(self) -> int:
        return self.outcomes.total()

    @property
    def unscored(self) -> int:
        return self.samples - self.passed - self.failed - self.errors

    @property
    def verdicts(self) -> int:
        return self.passed + self.failed


@dataclass(frozen=True, slots=True)
class _Tally:
    """How many samples of one policy on one node had the outcome of `last`, the newest of them."""

    last: Score
    last_id: int
    samples: int


@dataclass(frozen=True, slots=True)
class Reach:
    """Where some runs went."""

    nodes: frozenset[str] = frozenset()
    routes: frozenset[Route] = frozenset()
    digests: Mapping[str, str] = field(default_factory=dict)
    """The modules as the last of them compiled them."""


@dataclass(frozen=True, slots=True)
class Trail:
    """One run, as far as the canvas shows it."""

    id: str
    started_at: float
    reach: Reach
    visits: Mapping[str, Mapping[int, str]]
    """The status of each visit of each node, in order."""


@dataclass(frozen=True, slots=True)
class Recent:
    """A flow's recent runs: the same ones that the summaries of scores cover."""

    finished: int = 0
    """How many of them got as far as a node, and are over."""
    reach: Reach = field(default_factory=Reach)
    tallies: Mapping[Spot, Sequence[_Tally]] = field(default_factory=dict)

    def latest(self) -> dict[Spot, Score]:
        return {
            spot: max(tallies, key=lambda tally: tally.last_id).last
            for spot, tallies in self.tallies.items()
        }

    def rate(self, spot: Spot, is_earlier: Callable[[Score], bool]) -> Rate | None:
        """Of the evaluator as it is now or, if that has scored nothing here, of its last policy."""
        tallies = self.tallies.get(spot)
        if not tallies:
            return None
        chosen = max(tallies, key=lambda tally: (not is_earlier(tally.last), tally.last_id)).last
        outcomes: Counter[str] = Counter()
        for tally in tallies:
            if tally.last.policy_id == chosen.policy_id:
                outcomes[tally.last.outcome] += tally.samples
        return Rate(outcomes, is_earlier(chosen))


class RecentRuns:
    """Counts the runs that are over once, and only those under way each time."""

    def __init__(self) -> None:
        self._over: tuple[Sequence[object], Recent] = ((), Recent())

    def read(self, project: Project, graph: str) -> Recent:
        if not project.has_records:
            return Recent()
        query = _columns(RunRow, "number", "id", "status", "ended_at")
        with project.database.session() as session:
            runs = _rows(session, newest_runs(query, graph, scores.RECENT_RUNS))
            over = [run for run in runs if run.status != "running"]
            counted, past = self._over
            if counted != over:
                past = _count(session, [run.number for run in over])
                self._over = (over, past)
            live = _count(session, [run.number for run in runs if run.status == "running"])
        spots = past.tallies.keys() | live.tallies.keys()
        return Recent(
            past.finished,
            Reach(
                past.reach.nodes | live.reach.nodes,
                past.reach.routes | live.reach.routes,
                past.reach.digests,
            ),
            {spot: [*past.tallies.get(spot, ()), *live.tallies.get(spot, ())] for spot in spots},
        )


def read_trail(project: Project, graph: str, run_id: str | None) -> Trail | None:
    """The flow's run of this id, else its latest."""
    if not project.has_records:
        return None
    query = _columns(RunRow, "number", "id", "status", "started_at", "routes", "digests")
    with project.database.session() as session:
        chosen = _rows(session, query.where(col(RunRow.id) == run_id, col(RunRow.graph) == graph))
        run = next(iter(chosen or _rows(session, newest_runs(query, graph, 1))), None)
        if run is None:
            return None
        query = _columns(VisitRow, "node", "visit", "status").order_by(col(VisitRow.visit))
        rows = _rows(session, query.where(col(VisitRow.run) == run.number))
    abandoned = run.status == "running" and not is_claimed(project, run.id)
    visits: dict[str, dict[int, str]] = defaultdict(dict)
    for node, number, status in rows:
        visits[node][number] = "stopped" if abandoned and status == "running" else status
    reach = Reach(frozenset(visits), frozenset(map(tuple, run.routes)), run.digests)
    return Trail(run.id, run.started_at, reach, dict(visits))


def run_scores(project: Project, run_id: str) -> dict[Spot, list[Score]]:
    """In the order of their visits."""
    number = _columns(RunRow, "number").where(col(RunRow.id) == run_id).scalar_subquery()
    with project.database.session() as session:
        found = _scores(session, col(ScoreRow.run) == number)
    by_spot = defaultdict(list)
    for score in sorted(found, key=lambda score: score.visit):
        by_spot[score.node, score.name].append(score)
    return dict(by_spot)


def latest_scores(project: Project, graph: str, spots: Iterable[Spot]) -> dict[Spot, Score]:
    """The last score that the Playground recorded at each spot, however long ago."""
    if not project.has_records:
        return {}
    spot, row = func.json_each(json.dumps(list(spots))).table_valued("value"), aliased(ScoreRow)
    last = _columns(row, "id").where(
        _columns(RunRow, "number").where(col(RunRow.number) == row.run, IN_PLAYGROUND).exists(),
        col(row.graph) == graph,
        col(row.node) == func.json_extract(spot.c.value, "$[0]"),
        col(row.name) == func.json_extract(spot.c.value, "$[1]"),
    )
    last = last.order_by(col(row.id).desc()).limit(1)
    ids = select(last.scalar_subquery()).select_from(spot)
    with project.database.session() as session:
        found = _scores(session, col(ScoreRow.id).in_(ids))
    return {(score.node, score.name): score for score in found}


def recent_at(project: Project, graph: str, node: str) -> Recent:
    """The recent scores of one node."""
    if not project.has_records:
        return Recent()
    runs = newest_runs(_columns(RunRow, "number"), graph, scores.RECENT_RUNS)
    here = (col(ScoreRow.graph) == graph) & (col(ScoreRow.node) == node)
    with project.database.session() as session:
        return Recent(tallies=_tallies(session, here & col(ScoreRow.run).in_(runs)))


def _count(session: Session, numbers: Sequence[int]) -> Recent:
    if not numbers:
        return Recent()
    visits = _columns(VisitRow, "node").where(col(VisitRow.run).in_(numbers)).distinct()
    query = _columns(RunRow, "number", "routes").where(col(RunRow.number).in_(numbers))
    started = {number: routes for number, routes in _rows(session, query) if routes}
    last = _columns(RunRow, "digests").where(col(RunRow.number) == max(started, default=None))
    reach = Reach(
        frozenset(session.scalars(visits)),
        frozenset((source, target) for routes in started.values() for source, target in routes),
        session.scalar(last) or {},
    )
    return Recent(len(started), reach, _tallies(session, col(ScoreRow.run).in_(numbers)))


def _tallies(session: Session, among: ColumnElement[bool]) -> dict[Spot, list[_Tally]]:
    # Beside a lone max(), SQLite takes the other columns from the row that holds the maximum.
    query = _columns(ScoreRow, *_SCORE_FIELDS).add_columns(func.max(ScoreRow.id), func.count())
    rows = _rows(session, query.where(among).group_by("node", "name", "policy_id", "outcome"))
    tallies = defaultdict(list)
    for score, row in zip(_as_scores(rows), rows, strict=True):
        tallies[score.node, score.name].append(_Tally(score, *row[-2:]))
    return dict(tallies)


def _scores(session: Session, among: ColumnElement[bool]) -> list[Score]:
    return _as_scores(_rows(session, _columns(ScoreRow, *_SCORE_FIELDS).where(among)))


def _as_scores(rows: Sequence[Any]) -> list[Score]:
    return _SCORES.validate_python([dict(zip(_SCORE_FIELDS, row, strict=False)) for row in rows])


def _columns(table: type, *names: str) -> Select[Any]:
    return select(*(getattr(table, name) for name in names))


def _rows(session: Session, query: Select[Any]) -> Sequence[Any]:
    return session.connection().execute(query).all()
