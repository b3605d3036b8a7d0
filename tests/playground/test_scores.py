import secrets

from studio.playground import scores
from studio.playground.protocol import Ended, Score, Scored
from studio.playground.recording import Recording
from studio.playground.scores import edited_since, latest_scores, summarise
from studio.workspace.survey import survey_project
from tests.projects import POLICY, one_node


def record(project, outcome, score, policy="p1", node="answer", graph="graph"):
    recording = Recording(project, secrets.token_hex(), graph, "Hi")
    recording.add(
        [Scored(Score("short", policy, node, 1, 0, outcome, 0.1, score, threshold=0.5))], ""
    )
    recording.end(Ended("completed"))


def test_verdicts_are_counted_as_recorded_and_never_derived(project):
    for sample in [("passed", 1.0), ("failed", 0.1), ("unjudged", 0.7)]:
        record(project, *sample)
    record(project, "not_evaluated", None)
    record(project, "errored", None)
    (row,) = summarise(project)
    assert (row.samples, row.passed, row.failed, row.no_verdict, row.errors) == (5, 1, 1, 3, 1)
    assert (row.mean, row.latest.score) == (0.6, None)
    assert row.trend == (1.0, 0.1, 0.7, None, None)


def test_policies_are_never_averaged_together(project):
    record(project, "failed", 0.0, policy="old")
    record(project, "passed", 1.0, policy="new")
    assert [(row.latest.policy_id, row.mean) for row in summarise(project)] == [
        ("new", 1.0),
        ("old", 0.0),
    ]


def test_a_summary_covers_one_flows_recent_runs_and_a_nodes_latest_score_any(project, monkeypatch):
    monkeypatch.setattr(scores, "RECENT_RUNS", 2)
    record(project, "failed", 0.1, node="rare")
    for value in (0.6, 0.8):
        record(project, "passed", value)
    record(project, "passed", 1.0, graph="other")
    assert summarise(project, "graph")[0].trend == (0.6, 0.8)
    latest = latest_scores(project, "graph", [(node, "short") for node in ("rare", "answer", "no")])
    assert {node: score.score for (node, _), score in latest.items()} == {
        "rare": 0.1,
        "answer": 0.8,
    }


def test_a_score_is_earlier_once_its_own_evaluator_is_edited(make_project, run):
    project = make_project(one_node("def work(state): pass", "evaluators=[short, ready]"))
    recorded, catalog = run(project).scores, survey_project(project).catalog

    def earlier(text):
        return [score.name for score in filter(edited_since(catalog, text), recorded)]

    assert earlier(POLICY) == earlier(POLICY + "# a note\n") == []
    assert earlier(POLICY.replace("0.8", "0.7")) == ["short"]
    assert earlier(POLICY.replace("Evaluator()", "Evaluator(threshold=0.5)")) == ["output_ready"]
