import json
import re
from html import unescape

from studio.playground.records.labels.stored import list_labels
from studio.playground.records.production.importing import import_scores
from studio.runtime.verification.judgements import CriterionScore
from tests.support.holds import held, hold
from tests.support.labels import answered, attempt_score, judgement
from tests.support.records import score
from tests.support.traces import evaluation, verified, write_trace
from tests.web.regions import MARKUP, region, words


def posts(reply, route):
    found = re.findall(rf'hx-post="(/_ui/labels/{route}[^"]*)"', reply.raise_for_status().text)
    return list(map(unescape, found))


def page(client, kind="labels", subject="", **options):
    return region(client, "page", page={"kind": kind, "subject": subject, "options": options})


def test_a_queue_is_worked_through_and_its_texts_stay_text(client, project):
    assert "Nothing to label yet" in page(client).text
    assert not project.has_records
    answered(project, MARKUP, MARKUP, score(0.9, MARKUP, reason=MARKUP))
    answered(project, "When?", "Friday.", score(1.0, MARKUP), score("errored", MARKUP))
    options = {"at": "9" * 30, "queue": "?", "source": "?", "page": "x"}
    for says in ("wrong", "right"):
        shown = page(client, **options)
        assert "<img" not in shown.text
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', shown.text))
        (address,) = posts(shown, "next")
        assert client.post(address, data=form).status_code == 422
        reply = client.post(address, data=form | {"says": says, "comment": MARKUP})
        options = json.loads(reply.headers["Studio-Then"])["go"]["page"]["options"]
    assert "<img" not in page(client).text
    done = words(client, kind="labels", options=options)
    assert "All passes are labelled" in done
    assert "2 2 50% 1 of 2 –" in done
    assert page(client, only="wrong").text.count('<li id="labelled-') == 1
    assert "No failures to label" in page(client, queue="failures").text
    assert "no scores or labels any more" in page(client, policy="gone").text


def test_every_view_of_a_verdict_shows_and_changes_the_same_label(client, project):
    missed = (CriterionScore(name="cites", passed=False, reason="No source."),)
    attempts = (judgement(1, "Soon.", criteria=missed), judgement(2, "Friday.", "passed"))
    scores = [attempt_score(each, "completion_gate") for each in attempts]
    run_id = answered(project, "When?", "Friday.", *scores, score("errored"))
    hold(project.root / ".studio/durable.db", "abc", held(attempts=attempts), run_id=run_id)

    def views():
        return [
            region(client, "visit", run=run_id, visit=["answer", 1]),
            page(client, "evaluator", "completion_gate"),
            client.get("/_ui/labels/control", params={"target": "abc:1"}),
        ]

    assert [len(posts(view, "set")) for view in views()] == [4, 4, 2]
    control = client.post(posts(views()[0], "set")[1])
    client.post(posts(control, "comment")[0], data={"comment": "It is fine"})
    assert all("It is fine" in view.text for view in views())
    client.post(posts(views()[2], "set")[0])
    assert [(e.label.is_right, e.judged.attempt) for e in list_labels(project)] == [(True, 1)]
    assert posts(client.post(posts(views()[1], "remove")[0]), "remove") == []
    assert list_labels(project) == []


def test_a_gates_verdicts_are_counted_and_listed_without_a_number(client, project):
    attempts = (judgement(1, "Soon."), judgement(2, "Friday.", "passed"))
    scores = [attempt_score(each, "completion_gate") for each in attempts]
    a, b = (answered(project, "When?", "Friday.", *scores[:n]) for n in (1, 2))
    shown = words(client, kind="evaluator", subject="completion_gate")
    assert "Pass rate 33% 1 of 3 Mean – 0 scores Failed 2" in shown
    assert re.findall(r"(pass|fail) When\?", shown) == ["fail", "fail", "pass"]
    assert "policy file" not in shown
    assert "completion_gate 3 – pass 1 / 2 / 0" in words(client, "scores")
    compared = words(client, kind="compare", options={"a": a, "b": b})
    assert (compared.count("completion_gate"), "now passes attempt 2" in compared) == (1, True)
    exported = client.get("/_ui/scores.jsonl").text.splitlines()
    assert [json.loads(line)["details"]["attempt"] for line in exported] == [1, 1, 2]


def test_imported_scores_and_verdicts_are_labelled_where_they_are_listed(client, project, tmp_path):
    lines = [evaluation(1, 0.9), verified(2, "error", "retry", policy_id="v1")]
    lines.append(verified(2, attempt=2, policy_id="v1"))
    import_scores(project, [write_trace(tmp_path / "t.jsonl", *lines)])
    for view in (
        {"kind": "evaluator", "subject": "short"},
        {"kind": "verification", "turn": "turn-2"},
    ):
        _, wrong = posts(page(client, source="production", **view), "set")
        client.post(wrong)
        assert len(posts(page(client, source="production", **view), "remove")) == 1
    assert "Labels 1" in words(client, kind="verification", options={"source": "production"})
    assert "TRACE_CAPTURE_CONTENT" in page(client, policy="v1").text
