import pytest

from studio.playground.claims import journal_path
from studio.playground.records.runs import read_run
from studio.playground.trials.flips import findings
from studio.playground.trials.trial import ActiveTrial
from studio.playground.trials.trial_plan import plan_trial
from studio.workspace.errors import BadSyntax, InvalidInput
from tests.support.projects import one_node

PATH = "app/evaluation.py"
NODES = """\
import pathlib, threading

def work(state):
    pathlib.Path("ran").write_text(text := state["messages"][-1].text)
    return {"messages": [("ai", text)], "raw": threading.Lock() if text == "lock" else (text,)}
"""
POLICY = """\
from studio.runtime.evaluation import evaluator

@evaluator("long", threshold=0.5)
def long(context):
    return len(context.output_text) / 10

@evaluator("same")
def same(context):
    return context.output["raw"] == (context.input["messages"][-1].text,)
"""


def tried(project, draft):
    trial = ActiveTrial(plan_trial(project, None, PATH, draft, runs=20), lambda: None)
    trial.wait()
    return trial, {each.name: each for each in findings(trial.plan.recorded, trial.tried)}


def test_a_draft_scores_the_recorded_objects_and_changes_nothing(make_project, run, root):
    project = make_project(one_node(NODES, "evaluators=[long, same]") | {PATH: POLICY})
    records = [run(project, text) for text in ("gone", "lock", "abc", "abcdefgh")]
    journal_path(project, records[0].id).unlink()
    (root / "ran").unlink()

    draft = POLICY.replace("0.5", "0.3") + '\n@evaluator("new")\ndef new(context): 1 / 0\n'
    trial, found = tried(project, draft)
    assert [(name, each.flips, each.is_same_policy) for name, each in found.items()] == [
        ("long", 1, False),
        ("new", 0, False),
        ("same", 0, True),
    ]
    (flip,) = found["long"].differences
    assert (flip.recorded.input, flip.before.outcome, flip.after.outcome) == (
        "abc",
        "failed",
        "passed",
    )
    assert found["same"].after == {"passed": 2}
    assert {pair.after.failure.place.line for pair in found["new"].pairs} == {12}
    assert (trial.plan.unattached, trial.plan.node) == (("new",), "work")
    assert trial.plan.runs_without_states == 1
    assert ["cannot pickle" in each.problem for each in trial.tried if each.problem] == [True]

    assert not (root / "ran").exists()
    assert (root / PATH).read_text() == POLICY
    assert [read_run(project, record.id) for record in records] == records


def test_with_nothing_recorded_no_worker_starts_and_a_bad_draft_is_refused(make_project, root):
    project = make_project(one_node(NODES, "evaluators=[long]") | {PATH: POLICY})
    assert tried(project, "open('ran', 'w')\n" + POLICY)[1] == {}
    assert [entry.name for entry in root.iterdir()] == ["app"]
    with pytest.raises(BadSyntax):
        tried(project, "def")
    with pytest.raises(InvalidInput, match="policy of no flow"):
        plan_trial(project, None, "app/nodes.py", NODES, runs=20)


def test_every_flow_of_the_policy_is_covered_and_what_is_not_is_named(make_project, run):
    other = """\
        from langgraph.graph import MessagesState
        from app.evaluation import same
        from app.nodes import work
        from studio.runtime.flow import START, GraphBuilder

        def inner():
            builder = GraphBuilder(MessagesState).node("hidden", work, evaluators=[same])
            return builder.edge(START, "hidden").compile()

        builder = GraphBuilder(MessagesState).node("calls", lambda state: inner().invoke(state))
        graph = builder.edge(START, "calls").compile()
        """
    flows = '{"graphs": {"other": "./app/other.py:graph", "graph": "./app/graph.py:graph"}}'
    files = {PATH: POLICY, "app/other.py": other, "langgraph.json": flows}
    project = make_project(one_node(NODES, "evaluators=[long]") | files)
    run(project, "abc")
    run(project, "abc", flow="other")

    trial, found = tried(project, POLICY.replace("0.5", "0.3").replace("def long", "def lengthy"))
    assert {name: each.flips for name, each in found.items()} == {"long": 1}
    plan = trial.plan
    assert (plan.flows, plan.unread_nodes, plan.unattached) == (
        ("other", "graph"),
        ("calls/hidden",),
        (),
    )
