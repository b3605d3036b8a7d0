import json
import re

import pytest

from studio.playground.claims import Claim
from studio.runtime.evaluation.policy import definition_digest
from tests.support.projects import POLICY, one_node
from tests.support.records import record, score
from tests.web.regions import MARKUP, change, region, words

PAGES = [
    {"kind": "runs"},
    {"kind": "runs", "options": {"only": "?", "page": "9" * 30, "search": "\x00%", "node": "?"}},
    {"kind": "runs", "options": {"prune": "count", "keep": "0", "flows": "all"}},
    {"kind": "runs", "options": {"prune": "age", "days": "-1"}},
    {"kind": "compare"},
    {"kind": "compare", "options": {"a": "first", "b": "second"}},
    {"kind": "evaluator", "subject": MARKUP},
    {"kind": "evaluator", "subject": MARKUP, "options": {"samples": "errored", "runs": "all"}},
    {"kind": "evaluator", "subject": "short", "options": {"policy": "?", "node": "?", "page": "x"}},
]


def test_pages_take_any_options_create_nothing_and_keep_markup_as_text(client, project):
    assert {region(client, "page", page=page).status_code for page in PAGES} == {200}
    assert client.get("/_ui/scores.csv").text.count("\n") == 1
    assert not (project.root / ".studio").exists()
    texts = dict.fromkeys(("name", "node", "reason", "version"), MARKUP)
    for run_id, text in (("first", MARKUP), ("second", f"{MARKUP} more")):
        scores = [score(value, policy_id=text, **texts) for value in (0.5, "errored")]
        fields = {"answer": text, "output": {text: text}, "digests": {MARKUP: text}}
        record(project, text, *scores, id=run_id, **fields)
    for page in PAGES:
        reply = region(client, "page", page=page)
        assert (reply.status_code, "<img" in reply.text) == (200, False)
    download = client.get("/_ui/scores.jsonl", params={"name": '../"한\r\n'})
    assert download.headers["Content-Disposition"].endswith("''%ED%95%9C-scores.jsonl")


def test_an_evaluator_without_scores_or_a_threshold_has_a_page(client, project):
    assert "attach this evaluator" in words(client, kind="evaluator", subject="short")
    record(project, "Hi", score(0.3, threshold=None), score("errored", "broken"))
    shown = words(client, kind="evaluator", subject="short")
    assert "Pass rate – no threshold Mean 0.30 1 score Failed –" in shown
    assert "No sample has a score" in words(client, kind="evaluator", subject="broken")


def test_a_long_trend_is_grouped_within_policies(client, project):
    for policy, value in (("old", 0.0), ("new", 1.0)):
        record(project, "Hi", *(score(value, policy_id=policy, visit=n) for n in range(121)))
    html = region(client, "page", page={"kind": "evaluator", "subject": "short"}).text
    assert "mean and range of up to 7 samples" in html
    assert "with 1 policy change" in html
    assert set(re.findall(r'cy="([\d.]+)%"', html)) == {"0.0", "100.0"}


@pytest.mark.parametrize(
    ("files", "is_earlier"),
    [
        ({}, True),
        ({"app/evaluation.py": POLICY.replace('"short"', "input()")}, False),
        ({"app/evaluation.py": "def ("}, False),
        (one_node("def work(state): pass", "evaluators=[work.made_elsewhere]"), False),
    ],
)
def test_a_name_is_earlier_only_when_it_is_known_to_be_gone(client, project, files, is_earlier):
    record(project, "Hi", score(1.0, "renamed"))
    change(client, project.root, files)
    assert ("earlier" in words(client, "scores")) == is_earlier
    assert ("no longer has" in words(client, kind="evaluator", subject="renamed")) == is_earlier


def test_deleting_says_what_went_and_what_is_running(client, project):
    done, running = record(project), record(project, status="running")
    claim = Claim(project, running)
    assert "still running" in client.post("/_ui/runs/delete", data={"run": running}).text
    reply = client.post("/_ui/runs/delete", data={"run": [done, running]})
    claim.release()
    said = json.loads(reply.headers["Studio-Then"])["toast"]
    assert said == "Deleted 1 run. Kept 1 that is still running."
    shown = words(client, kind="compare", options={"a": done, "b": running})
    assert f"One of these runs was deleted There is no record of run {done}." in shown
    for rule in ({}, {"prune": "count", "keep": ""}, {"prune": "age", "keep": "0"}):
        assert client.post("/_ui/runs/prune", data=rule | {"newest": "9"}).status_code == 422
    assert " 1 run " in words(client, kind="runs")


def test_policies_are_told_apart_by_their_judges_model(client, project):
    same = {"definition_digest": definition_digest(POLICY, 5)}
    for model in ("small", "large"):
        call = {"model": model, "endpoint": "http://127.0.0.1/v1", "messages": []}
        record(project, "Hi", score(0.5, policy_id=model[0], judge_calls=[call], **same))
        record(project, "Hi", score("not_evaluated", policy_id=model[0], **same))
    shown = words(client, kind="evaluator", subject="short")
    assert re.findall(r"judged by (\w+ \w+)", shown) == ["large current", "small earlier"]
    assert words(client, "scores").count("earlier") == 1
