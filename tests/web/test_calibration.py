import pytest

from studio.playground.records.labels.labelling import set_label
from studio.playground.records.labels.queues import items_of_run
from studio.web.app import create_app
from studio.web.workbench import Workbench
from tests.cli.test_calibration import FLOW
from tests.experiments.runs import run_of
from tests.experiments.stored import store
from tests.support.browsing import view_header
from tests.support.labels import answered
from tests.support.records import score
from tests.web.regions import words

POLICY = """\
from pathlib import Path

from studio.runtime.evaluation import evaluator

Path("ran").touch()

@evaluator("short", threshold=0.8)
def short(context):
    return float(len(context.output_text) < 6)
"""


@pytest.fixture
def project(make_project):
    return make_project({"app/graph.py": FLOW, "app/evaluation.py": POLICY})


@pytest.fixture
def bench(project):
    return Workbench(project)


@pytest.fixture
def app(bench):
    return create_app(bench, "the-token")


def test_labels_on_a_dataset_runs_scores_calibrate_on_the_evaluators_page(client, project):
    def page(**options):
        return words(client, kind="evaluator", subject="short", options=options)

    owner = store(project, run_of(short="p"))
    run_id = answered(project, "When?", "Soon", score(0.9), dataset_run=owner)
    assert "Label a sample" in page()
    set_label(project, items_of_run(project, run_id)[0].target, False)
    assert "policy p1 against 1 label" in page()
    assert "Passed 0 agreed 1 false passes" in page()

    answered(project, "When?", "Later", score(0.9, policy_id="p0", definition_digest="old"))
    assert "policy p1 against 1 label" in page()
    assert "policy p0 against people’s labels" in page(policy="p0")


def test_the_page_runs_nothing_until_it_is_asked_to_score_again(bench, client, project):
    def page(kind="evaluator"):
        view = {"page": {"kind": kind, "subject": "short"}}
        reply = client.get("/_ui/page", headers=view_header(view))
        return " ".join(reply.raise_for_status().text.split())

    for answer, value in (("<b>Friday</b>", 0.9), ("Soon", 0.1)):
        run_id = answered(project, "When?", answer, score(value, definition_digest="old"))
        set_label(project, items_of_run(project, run_id)[0].target, True)
    assert "The evaluator has been edited." in page()
    assert "False-pass rate" in page("labels")
    assert not (project.root / "ran").exists()

    client.post("/_ui/calibration/rescore?policy=p1").raise_for_status()
    bench.runner.rescoring.wait()
    shown = page()
    assert "2 verdicts flipped: 2 away from the label" in shown
    assert "1 lost that order" in shown
    assert "<b>" not in shown
    assert client.post("/_ui/calibration/rescore?policy=nope").status_code == 404
