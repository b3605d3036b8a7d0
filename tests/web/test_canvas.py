import html
import re
import secrets

import pytest

from studio.playground.records import scores
from studio.runtime.evaluation.policy import definition_digest
from studio.store.tables import RunRow, ScoreRow, VisitRow
from tests.support.browsing import view_header
from tests.support.large_flows import chain, large_flow
from tests.support.projects import POLICY, write_files

GRAPH = "app/graph.py"
NOW = definition_digest(POLICY, 5)


@pytest.fixture
def project(make_project):
    return make_project(large_flow(chain, 3, "short"))


def record(project, *outcomes, node="n0", policy=NOW, status="completed", graph="graph"):
    """A run that visits one node, once for each outcome."""
    digests = {GRAPH: project.files.read(GRAPH).checksum}
    run = RunRow(id=secrets.token_hex(), graph=graph, status=status, input="", started_at=0)
    run.routes, run.digests = [["__start__", node]], digests
    with project.database.session() as session:
        session.add(run)
        session.flush()
        for visit, outcome in enumerate(outcomes, 1):
            at = {"run": run.number, "node": node, "visit": visit}
            score = ScoreRow(**at, graph=graph, name="short", position=0, outcome=outcome)
            score.policy_id = score.definition_digest = policy
            score.score = {"passed": 0.9, "failed": 0.1}.get(outcome)
            score.duration_seconds = score.recorded_at = 0
            session.add_all([VisitRow(**at, status=status, started_at=0), score])
    return run.id


def canvas(client, shown="", **view):
    headers = view_header(view) | {"Studio-Drawing": shown}
    return client.get("/_ui/canvas", headers=headers).text


def names(text):
    """What a screen reader says of each node."""
    return [html.unescape(name) for name in re.findall(r'card-name".*?aria-label="(.*?)"', text)]


def test_a_rate_counts_verdicts_and_names_the_other_samples(client, project):
    record(project, "errored", "unjudged", "not_evaluated")
    assert "No verdicts: 0 passed, 0 failed, 1 error, 2 without a verdict" in canvas(client)
    record(project, "passed", "passed", "failed")
    record(project, "passed", graph="other")
    assert names(canvas(client))[0] == (
        "n0, completed, 3 visits. short: failed 0.10. "
        "Pass rate 67%: 2 passed, 1 failed, 1 error, 2 without a verdict"
    )
    assert (
        names(canvas(client, scores="latest"))[0] == "n0, completed, 3 visits. short: failed 0.10"
    )


def test_a_rate_is_of_the_evaluator_as_it_is_now_or_is_marked(client, project):
    record(project, "failed", policy="older")
    assert names(canvas(client))[0].endswith("1 failed, before the evaluator was edited")
    record(project, "passed")
    record(project, "failed", policy="tried and taken back")
    assert names(canvas(client))[0].endswith(
        "failed 0.10 before it was edited. Pass rate 100%: 1 passed, 0 failed"
    )


def test_rates_and_dimming_cover_recent_runs_and_the_latest_score_any(client, project, monkeypatch):
    monkeypatch.setattr(scores, "RECENT_RUNS", 2)
    record(project, "failed", node="n1")
    record(project, "passed")
    assert names(canvas(client))[1] == "n1. short: failed 0.10. Pass rate 0%: 0 passed, 1 failed"
    record(project, "passed")
    assert names(canvas(client))[1] == "n1, not reached. short: failed 0.10"


def test_nothing_is_dimmed_until_a_run_is_over_and_a_lost_run_is_not_running(client, project):
    record(project, "passed", status="running")
    assert "dimmed" not in canvas(client)
    assert names(canvas(client))[0].startswith("n0, stopped. short: passed")


@pytest.mark.parametrize(
    ("was_drawn", "name", "legend"),
    [(True, "n3, added since", "last run\n"), (False, "n3, not reached", "run, or added since")],
)
def test_a_node_added_since_is_not_taken_for_a_dead_branch(
    client, project, root, was_drawn, name, legend
):
    record(project, "passed")
    if was_drawn:
        canvas(client)
    write_files(root, large_flow(chain, 4, "short"))
    client.post("/_ui/reload")
    text = canvas(client)
    assert [name.partition(".")[0] for name in names(text)[2:]] == ["n2, not reached", name]
    assert legend in text


def test_a_chosen_run_and_visit_show_their_own_scores(client, project):
    run = record(project, "failed", "passed")
    record(project, "passed", node="n1")
    first, second, _ = names(canvas(client, run=run))
    assert first.endswith("passed 0.90. Pass rate 50%: 1 passed, 1 failed")
    assert second == "n1, not reached. short: not scored in this run"
    assert names(canvas(client, run=run, visit=["n0", 1]))[0].endswith("short: failed 0.10")
    assert names(canvas(client, run="deleted")) == names(canvas(client))


def test_a_page_is_sent_only_the_cards_that_changed(client, project):
    def drawing(text):
        return re.search(r'data-drawing="(\w+)"', text)[1]

    record(project, "passed")
    unchanged = canvas(client, drawing(canvas(client)))
    record(project, "failed")
    changed = canvas(client, drawing(unchanged))
    assert [len(names(text)) for text in (unchanged, changed, canvas(client, "lost"))] == [0, 1, 3]
