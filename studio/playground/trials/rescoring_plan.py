"""Which of a policy's labelled answers can be scored again, and with what of today's code."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import JsonValue

from graph_ir import Node
from studio.playground.interpreter import Interpreter
from studio.playground.launch import Setup, prepare_setup
from studio.playground.protocol import Copy, Rescore
from studio.playground.records.attempts import GATE, HARNESS
from studio.playground.records.labels.label import Judged
from studio.playground.records.labels.policies import Policy
from studio.playground.records.labels.stored import list_labels
from studio.runtime.bounded_json import TRUNCATED
from studio.runtime.tracing.content import MAX_TEXT_CHARS
from studio.workspace.errors import Refused
from studio.workspace.flow import Flow, every_node, join_path
from studio.workspace.project import Project
from studio.workspace.survey import Survey

_CUT = "…"
_ANSWERS_IN_A_RUNS_TIME = 4


class NotRescorable(Refused):
    code = "not_rescorable"


@dataclass(frozen=True, slots=True)
class Home:
    """Where today's code has a policy's evaluator or harness."""

    flow: Flow
    nodes: Mapping[str, Node]
    """Those that have it, or may, by path."""
    others: frozenset[str] = frozenset()
    refs: tuple[str, ...] = ()
    """The policy file's names for it. A harness has none."""

    @property
    def is_harness(self) -> bool:
        return not self.refs


@dataclass(frozen=True, slots=True)
class RescoringPlan:
    policy_id: str
    setup: Setup
    order: Rescore
    label_ids: tuple[str, ...]
    """One for each of the order's copies."""
    unscorable: Mapping[str, str]
    """Why, by the label's id."""


def plan_rescoring(
    project: Project, survey: Survey, policy: Policy, python: Interpreter | None = None
) -> RescoringPlan:
    home = home_of(survey, policy)
    copies, unscorable = {}, {}
    for each in list_labels(project, policy.id):
        try:
            copies[each.label.id] = _copy(home, each.judged)
        except NotRescorable as refusal:
            unscorable[each.label.id] = refusal.message
    flow, entry = home.flow, home.flow.graph.entry
    file, variable = (entry.file, entry.name) if home.is_harness and entry else (None, None)
    named = (file or flow.catalog.file, policy.name, home.refs, variable)
    order = Rescore(str(project.root), flow.roots, *named, tuple(copies.values()))
    setup = prepare_setup(project, survey.settings, flow, python)
    seconds = setup.timeout_seconds * max(math.ceil(len(copies) / _ANSWERS_IN_A_RUNS_TIME), 1)
    setup = replace(setup, timeout_seconds=seconds)
    return RescoringPlan(policy.id, setup, order, tuple(copies), unscorable)


def home_of(survey: Survey, policy: Policy) -> Home:
    """In the flow that last used it, if that still has it."""
    if policy.is_verification:
        raise NotRescorable(
            "A workflow's evaluator is a service of its own, and no code of this project. Run the "
            "requests again under the new policy id, and label those verdicts."
        )
    if policy.name == GATE:
        raise NotRescorable(
            "A completion gate's verdict rests on its hooks, its tools' calls and which of them "
            "were personal, and a label keeps none of that. Run the requests again instead."
        )
    flows = sorted(survey.flows, key=lambda flow: flow.name != policy.graph)
    if policy.name == HARNESS:
        graphs = (flow for flow in flows if flow.graph.entry and not flow.graph.is_server)
        for flow in graphs:
            home = Home(flow, {path: n for path, n in _nodes(flow).items() if n.harness})
            if place_of(home, policy.node):
                return home
        raise NotRescorable(f"No flow that Studio can run has a harness node {policy.node!r} now.")
    homes = [home for flow in flows if (home := _of_evaluator(flow, policy.name)).refs]
    if not homes:
        raise NotRescorable(f"No policy file has an evaluator named {policy.name!r} now.")
    home = next((each for each in homes if each.nodes), homes[0])
    for other in homes:
        if other.flow.catalog.file == home.flow.catalog.file:
            home = replace(home, nodes={**other.nodes, **home.nodes})
    return home


def place_of(home: Home, recorded: str) -> str | None:
    """A served flow's nodes are recorded under its agent, and a trace may name only the last."""
    if recorded in home.nodes:
        return recorded
    if recorded in home.others:
        return None
    alike = [p for p in home.nodes if p.endswith(f"/{recorded}") or recorded.endswith(f"/{p}")]
    return alike[0] if len(alike) == 1 else None


def _nodes(flow: Flow) -> dict[str, Node]:
    return {join_path(scope, node.id): node for scope, node in every_node(flow.graph)}


def _of_evaluator(flow: Flow, name: str) -> Home:
    """One whose name the source doesn't state may be it, which the worker will see."""
    entries, nodes = flow.catalog.evaluators, _nodes(flow)
    refs = [e.ref for e in entries if e.name == name] or [e.ref for e in entries if not e.name]
    own = {
        path: node
        for path, node in nodes.items()
        if "evaluators" in node.unknown or set(node.wiring.evaluators) & set(refs)
    }
    return Home(flow, own, frozenset(nodes.keys() - own.keys()), tuple(refs))


def _copy(home: Home, judged: Judged) -> Copy:
    if judged.input is None or judged.output is None:
        raise NotRescorable(_why_missing(judged))
    if _was_cut(judged.input, judged) or _was_cut(judged.output, judged):
        raise NotRescorable("Its record holds only part of the node's input or output.")
    if judged.is_cut and judged.evidence and home.is_harness:
        raise NotRescorable("Its copy holds only part of the evidence.")
    path = place_of(home, judged.node) or _stand_in(home, judged.node)
    node = home.nodes[path]
    if not home.is_harness and {"input_key", "output_key"} & set(node.unknown):
        raise NotRescorable(
            f"The input_key or output_key of {path!r} can't be read from its source."
        )
    wiring, is_known = node.wiring, judged.has_all_evidence or bool(judged.evidence)
    return Copy(
        path,
        judged.input,
        judged.output,
        tuple(ref for ref in wiring.evaluators if ref in home.refs),
        wiring.timeout_seconds,
        wiring.input_key,
        wiring.output_key,
        {each.id: each.text for each in judged.evidence} if is_known else None,
    )


def _stand_in(home: Home, recorded: str) -> str:
    """For a node that was renamed, if it makes no difference which has the evaluator now."""
    keys = {(node.wiring.input_key, node.wiring.output_key) for node in home.nodes.values()}
    if home.is_harness:
        raise NotRescorable(f"The flow has no harness node {recorded!r} now.")
    if recorded in home.others or not recorded or len(keys) != 1:
        where = f"the node {recorded!r}" if recorded else "a node"
        raise NotRescorable(
            f"The evaluator isn't attached to {where}. A label doesn't keep what code passes to "
            "evaluate() itself."
        )
    return next(iter(home.nodes))


def _why_missing(judged: Judged) -> str:
    if judged.is_cut:
        return "Its input or output was too large for a label to keep."
    if judged.kind == "attempt" and judged.input is not None:
        return "Its record doesn't have the candidate that was judged."
    if judged.source == "production":
        return "Its trace has no content. That takes TRACE_CAPTURE_CONTENT=true."
    return "Its run recorded no input or no output."


def _was_cut(value: JsonValue, judged: Judged) -> bool:
    """By the marks that the limits of a run's record, or of a trace, leave."""
    mark = TRUNCATED if judged.source == "production" else _CUT
    match value:
        case dict():
            return mark in value or any(_was_cut(each, judged) for each in value.values())
        case list():
            return mark in value or any(_was_cut(each, judged) for each in value)
        case str():
            return value == TRUNCATED or (len(value) >= MAX_TEXT_CHARS and value.endswith(_CUT))
    return False
