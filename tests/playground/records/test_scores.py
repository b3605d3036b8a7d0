from studio.playground.records import scores
from studio.playground.records.footprints import latest_scores
from studio.playground.records.scores import edited_since, summarise
from studio.workspace.survey import survey_project
from tests.support.projects import POLICY, one_node
from tests.support.records import record, score


def test_verdicts_are_counted_as_recorded_and_never_derived(project):
    unjudged = score(0.7, threshold=0.5, outcome="unjudged")
    for sample in [score(1.0), score(0.1), unjudged, score("not_evaluated"), score("errored")]:
        record(project, "Hi", sample)
    (row,) = summarise(project)
    assert (row.samples, row.passed, row.failed, row.no_verdict, row.errors) == (5, 1, 1, 3, 1)
    assert (row.mean, row.latest.score) == (0.6, None)
    assert row.trend == (1.0, 0.1, 0.7, None, None)


def test_policies_are_never_averaged_together(project):
    record(project, "Hi", score(0.0, policy_id="old"))
    record(project, "Hi", score(1.0, policy_id="new"))
    assert [(row.latest.policy_id, row.mean) for row in summarise(project)] == [
        ("new", 1.0),
        ("old", 0.0),
    ]


def test_a_summary_covers_one_flows_recent_runs_and_a_nodes_latest_score_any(project, monkeypatch):
    monkeypatch.setattr(scores, "RECENT_RUNS", 2)
    record(project, "Hi", score(0.1, node="rare"))
    for value in (0.6, 0.8):
        record(project, "Hi", score(value))
    record(project, "Hi", score(1.0), graph="other")
    assert summarise(project, "graph")[0].trend == (0.6, 0.8)
    latest = latest_scores(project, "graph", [(node, "short") for node in ("rare", "answer", "no")])
    assert {node: each.score for (node, _), each in latest.items()} == {
        "rare": 0.1,
        "answer": 0.8,
    }


def test_a_score_is_earlier_once_its_own_evaluator_is_edited(make_project, run):
    project = make_project(one_node("def work(state): pass", "evaluators=[short, ready]"))
    recorded, catalog = run(project).scores, survey_project(project).catalog

    def earlier(text):
        return [each.name for each in filter(edited_since(catalog, text), recorded)]

    assert earlier(POLICY) == earlier(POLICY + "# a note\n") == []
    assert earlier(POLICY.replace("0.8", "0.7")) == ["short"]
    assert earlier(POLICY.replace("Evaluator()", "Evaluator(threshold=0.5)")) == ["output_ready"]
