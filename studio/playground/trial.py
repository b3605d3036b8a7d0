"""Trying a draft of the policy on what recent runs recorded. Nothing of it is stored."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlmodel import col, func, select

from graph_ir import Wiring
from studio.playground.claims import journal_path
from studio.playground.interpreter import Interpreter
from studio.playground.launch import Setup, prepare_setup
from studio.playground.protocol import Ended, Event, Sample, Score, Trial, Tried, VisitKey
from studio.playground.records.runs import newest_runs, score_of
from studio.playground.spare import Spare
from studio.playground.starts import has_states
from studio.playground.supervision import Supervision
from studio.store.tables import RunRow, ScoreRow, VisitRow
from studio.workspace.errors import InvalidInput
from studio.workspace.files import SourceFile, require_size
from studio.workspace.flow import Flow, every_node, join_path
from studio.workspace.project import Project
from studio.workspace.reading import Reading
from studio.workspace.survey import survey_project
from studio.workspace.syntax import check_syntax
from studio.workspace.text import encode

RUN_COUNTS = (20, 50, 200)
MAX_SAMPLES = 2_000
_INPUT_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Recorded:
    """A visit that is to be scored again."""

    run_id: str
    input: str
    visit: VisitKey
    scores: dict[str, Score]


@dataclass(frozen=True, slots=True)
class TrialPlan:
    setup: Setup
    order: Trial
    recorded: tuple[Recorded, ...]
    """One for each of the order's samples."""
    runs: int
    """How many were asked for."""
    runs_without_states: int
    is_cut: bool
    unattached: tuple[str, ...]
    """The draft's evaluators that no node has. They are tried on `node`."""
    node: str | None
    nodes: tuple[str, ...]


def plan_trial(
    project: Project,
    flow_name: str | None,
    path: str,
    draft: str,
    *,
    runs: int,
    node: str | None = None,
    python: Interpreter | None = None,
) -> TrialPlan:
    content = encode(path, draft, project.files.read(path).content)
    require_size(path, len(content))
    check_syntax(path, draft)
    survey = survey_project(project, Reading(project.files, as_if=SourceFile(path, content)))
    flows = [flow for flow in survey.flows if flow.catalog.file == path]
    if not flows:
        raise InvalidInput(f"{path} is the policy of no flow.")
    flow = next((each for each in flows if each.name == flow_name), flows[0])
    wirings = {join_path(scope, each.id): each.wiring for scope, each in every_node(flow.graph)}
    attached = {ref for wiring in wirings.values() for ref in wiring.evaluators}
    unattached = tuple(entry.ref for entry in flow.catalog.evaluators if entry.ref not in attached)

    visits = [each for each in _recent_visits(project, flow, runs) if each.visit[0] in wirings]
    lacking = {id for id in {each.run_id for each in visits} if not has_states(project, id)}
    visits = [each for each in visits if each.run_id not in lacking]
    nodes = tuple(name for name in wirings if any(each.visit[0] == name for each in visits))
    node = node if node in nodes else _usual_last(visits)
    refs = {
        name: (*wiring.evaluators, *(unattached if name == node else ()))
        for name, wiring in wirings.items()
    }
    wanted = [each for each in visits if refs[each.visit[0]]]
    recorded = tuple(wanted[:MAX_SAMPLES])
    samples = tuple(_sample(project, each, refs, wirings[each.visit[0]]) for each in recorded)
    return TrialPlan(
        prepare_setup(project, survey.settings, flow, python),
        Trial(str(project.root), flow.roots, path, draft, samples),
        recorded,
        runs,
        len(lacking),
        len(wanted) > MAX_SAMPLES,
        unattached,
        node,
        nodes,
    )


class ActiveTrial:
    """Starts at once. `on_change` is called, from another thread, as results come."""

    def __init__(
        self, plan: TrialPlan, on_change: Callable[[], None], spare: Spare | None = None
    ) -> None:
        self.plan = plan
        self.started_at = time.time()
        self.tried: list[Tried] = []
        self.log = ""
        self.ended: Ended | None = None
        self._on_change = on_change
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(spare,), name="trial")
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, spare: Spare | None) -> None:
        setup, order = self.plan.setup, self.plan.order
        supervision = Supervision(setup, order, self._hear, self._cancelled.is_set, spare)
        self.ended = supervision.see_through() if order.samples else Ended("completed")
        self._on_change()

    def _hear(self, events: Sequence[Event], log: str) -> None:
        self.log = log
        if tried := [event for event in events if isinstance(event, Tried)]:
            self.tried = [*self.tried, *tried]
            self._on_change()


def _recent_visits(project: Project, flow: Flow, runs: int) -> list[Recorded]:
    """The newest run's first, and each run's in their order."""
    if not project.has_records:
        return []
    recent = newest_runs(select(RunRow.number), flow.name, runs)
    typed = func.substr(RunRow.input, 1, _INPUT_CHARACTERS)
    query = select(RunRow.number, RunRow.id, typed, VisitRow.node, VisitRow.visit)  # type: ignore[call-overload]
    query = query.join(VisitRow).where(
        col(RunRow.number).in_(recent), VisitRow.status == "completed"
    )
    with project.database.session() as session:
        rows = session.exec(query.order_by(col(RunRow.number).desc(), VisitRow.id))
        visits = {(run, *key): Recorded(id, text, tuple(key), {}) for run, id, text, *key in rows}
        for row in session.exec(select(ScoreRow).where(col(ScoreRow.run).in_(recent))):
            if visit := visits.get((row.run, row.node, row.visit)):
                visit.scores[row.name] = score_of(row)
    return list(visits.values())


def _usual_last(visits: Sequence[Recorded]) -> str | None:
    """The node that most runs ended with, which is likeliest to give the answer."""
    lasts = list({each.run_id: each.visit[0] for each in visits}.values())
    return max(lasts, key=lasts.count, default=None)


def _sample(
    project: Project, recorded: Recorded, refs: dict[str, tuple[str, ...]], wiring: Wiring
) -> Sample:
    return Sample(
        str(journal_path(project, recorded.run_id)),
        recorded.visit,
        refs[recorded.visit[0]],
        wiring.timeout_seconds,
        wiring.when,
        wiring.input_key,
        wiring.output_key,
    )
