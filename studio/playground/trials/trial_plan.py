"""Which recorded visits a draft of the policy is tried on, and with which of its evaluators."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, func, select

from graph_ir import Catalog, Node
from studio.playground.claims import journal_path
from studio.playground.interpreter import Interpreter
from studio.playground.launch import Setup, prepare_setup
from studio.playground.protocol import Sample, Score, Trial, VisitKey
from studio.playground.records.runs import newest_runs, score_of
from studio.playground.starts import has_states
from studio.store.tables import WITHOUT_JUDGE_CALLS, RunRow, ScoreRow, VisitRow
from studio.workspace.errors import InvalidInput
from studio.workspace.files import SourceFile, require_size
from studio.workspace.flow import Flow, every_node, join_path
from studio.workspace.project import Project
from studio.workspace.reading import Reading
from studio.workspace.survey import Survey, survey_project
from studio.workspace.text import encode
from studio.workspace.writing.syntax import check_syntax

RUN_COUNTS = (20, 50, 200)
MAX_SAMPLES = 2_000
_INPUT_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Recorded:
    """A visit that may be scored again."""

    run_id: str
    graph: str
    input: str
    visit: VisitKey
    scores: dict[str, Score]

    @property
    def place(self) -> tuple[str, str]:
        return self.graph, self.visit[0]


@dataclass(frozen=True, slots=True)
class TrialPlan:
    setup: Setup
    order: Trial
    recorded: tuple[Recorded, ...]
    """One for each of the order's samples."""
    flows: tuple[str, ...]
    runs: int
    """How many of each flow's were asked for."""
    runs_without_states: int
    unread_nodes: tuple[str, ...]
    """Those that have scores on record, and whose settings can't be read from the source."""
    is_cut: bool
    undefined: tuple[str, ...]
    """Names that a node is wired to, and that the draft lacks."""
    unattached: tuple[str, ...]
    """The draft's evaluators that no node has or had. They are tried on `node`."""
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
    """It covers every flow whose policy this is. `node` is one of `flow_name`'s."""
    survey = _survey_with(project, path, draft)
    flows = sorted(
        (flow for flow in survey.flows if flow.catalog.file == path),
        key=lambda flow: flow.name != flow_name,
    )
    if not flows:
        raise InvalidInput(f"{path} is the policy of no flow.")
    first, nodes = flows[0], _nodes_of(flows)
    every_visit = [visit for flow in flows for visit in _recent_visits(project, flow, runs)]
    lacking = {id for id in {each.run_id for each in every_visit} if not has_states(project, id)}
    visits = [each for each in every_visit if each.place in nodes and each.run_id not in lacking]

    refs, unattached = _evaluators(first.catalog, nodes, every_visit)
    own = [each for each in visits if each.graph == first.name]
    offered = tuple(dict.fromkeys(each.visit[0] for each in own))
    if node not in offered:
        node = first.graph.kind if first.graph.is_server and own else _usual_last(own)
    refs[first.name, node or ""] += unattached
    wanted = [each for each in visits if refs[each.place]]
    recorded = tuple(wanted[:MAX_SAMPLES])
    samples = (_sample(project, each, refs[each.place], nodes[each.place]) for each in recorded)
    roots = tuple(dict.fromkeys(root for flow in flows for root in flow.roots))
    unread = {each.visit[0] for each in every_visit if each.scores and each.place not in nodes}
    return TrialPlan(
        prepare_setup(project, survey.settings, first, python),
        Trial(str(project.root), roots, path, draft, tuple(samples)),
        recorded,
        flows=tuple(flow.name for flow in flows),
        runs=runs,
        runs_without_states=len(lacking),
        unread_nodes=tuple(sorted(unread)),
        is_cut=len(wanted) > MAX_SAMPLES,
        undefined=tuple(sorted({ref for each in nodes.values() for ref in each.undefined})),
        unattached=tuple(unattached),
        node=node,
        nodes=offered,
    )


def _survey_with(project: Project, path: str, draft: str) -> Survey:
    content = encode(path, draft, project.files.read(path).content)
    require_size(path, len(content))
    check_syntax(path, draft)
    return survey_project(project, Reading(project.files, as_if=SourceFile(path, content)))


def _nodes_of(flows: Sequence[Flow]) -> dict[tuple[str, str], Node]:
    return {
        (flow.name, join_path(scope, node.id)): node
        for flow in flows
        for scope, node in every_node(flow.graph)
    }


def _evaluators(
    catalog: Catalog, nodes: dict[tuple[str, str], Node], visits: Sequence[Recorded]
) -> tuple[dict[tuple[str, str], list[str]], list[str]]:
    """Each node's, and the rest. One that was renamed or detached goes where it has scores."""
    refs = defaultdict(list, {at: [*node.wiring.evaluators] for at, node in nodes.items()})
    attached = {ref for each in refs.values() for ref in each}
    scored = {(name, visit.place) for visit in visits for name in visit.scores}
    unattached = []
    for entry in catalog.evaluators:
        if entry.ref in attached:
            continue
        places = [place for name, place in scored if name == entry.name]
        for place in places:
            taken = {other.name for other in map(catalog.get, refs[place]) if other}
            if entry.name not in taken:
                refs[place].append(entry.ref)
        if not places:
            unattached.append(entry.ref)
    return refs, unattached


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
    scores = select(ScoreRow).where(col(ScoreRow.run).in_(recent))
    with project.database.session() as session:
        rows = session.exec(query.order_by(col(RunRow.number).desc(), VisitRow.id))
        visits = {
            (run, node, visit): Recorded(id, flow.name, text, (node, visit), {})
            for run, id, text, node, visit in rows
        }
        for row in session.exec(scores.options(WITHOUT_JUDGE_CALLS)):
            if visit := visits.get((row.run, row.node, row.visit)):
                visit.scores[row.name] = score_of(row)
    return list(visits.values())


def _usual_last(visits: Sequence[Recorded]) -> str | None:
    """The node that most runs ended with, which is likeliest to give the answer."""
    lasts = list({each.run_id: each.visit[0] for each in visits}.values())
    return max(lasts, key=lasts.count, default=None)


def _sample(project: Project, recorded: Recorded, refs: Sequence[str], node: Node) -> Sample:
    wiring = node.wiring
    return Sample(
        str(journal_path(project, recorded.run_id)),
        recorded.visit,
        tuple(refs),
        wiring.timeout_seconds,
        wiring.when,
        wiring.input_key,
        wiring.output_key,
    )
