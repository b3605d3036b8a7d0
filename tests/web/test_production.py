from studio.playground.records.production.importing import import_scores
from studio.runtime.evaluation.policy import definition_digest
from studio.web.routes import evaluator
from tests.support.projects import POLICY
from tests.support.records import record, score
from tests.support.traces import evaluation, recorded, span, trace_id, write_trace
from tests.web.regions import MARKUP, region, words


def page(client, name="short", **options):
    return words(client, kind="evaluator", subject=name, options={"source": "production"} | options)


def test_production_has_its_own_panel_and_page(client, project, tmp_path, monkeypatch):
    def playground():
        regions = ("scores", "page", "canvas", "sidebar")
        return [words(client, name, kind="evaluator", subject="short") for name in regions]

    assert "studio scores import" in region(client, "scores", source="production").text
    assert "No production scores yet" in page(client)
    assert not (project.root / ".studio").exists()

    record(project, "Hi", score(1.0), started_at=0)
    before = playground()
    now = {"policy_id": "new", "definition_digest": definition_digest(POLICY, 4)}
    asked = {"n": "x", "messages": [{"role": "user", "content": each} for each in ("Hi", "환불?")]}
    lines = [
        *(evaluation(turn, value, **now) for turn, value in enumerate([0.9, 0.1, "errored"], 2)),
        evaluation(5, "not_evaluated", langgraph_checkpoint_ns="team:1|check:2", **now),
        evaluation(1, 0.0, policy_id="old", definition_digest="other"),
        span(3, asked, "No idea."),
        *(recorded(turn, 4, "short", "NUMERIC") for turn in range(11)),
    ]
    import_scores(project, [write_trace(tmp_path / "t.jsonl", *lines)])
    assert playground() == before

    panel = region(client, "scores", source="production").text
    assert panel.index(">current<") < panel.index(">earlier<") < panel.index("mean 4.0")
    assert panel.count("&#34;policy&#34;: &#34;old&#34;, &#34;runs&#34;: &#34;all&#34;") == 1
    shown = page(client)
    assert "50% 1 of 2 Mean 0.50 2 scores Failed 1 Errored 1 Not evaluated 1" in shown
    assert "policy change" in shown
    assert "0.10 환불? answer" in shown
    assert shown.index(trace_id(3)) < shown.index("Output No idea.") < shown.index(trace_id(2))
    assert "Mean – 0 scores" in page(client, node="team/check")
    assert trace_id(4) in page(client, samples="errored").partition("By node")[0]
    assert "from an earlier policy" in page(client, policy="old")
    assert "11–11 of 11" in page(client, recorded="2")
    assert "No imported score has this name" in page(client, "other")
    monkeypatch.setitem(evaluator.IMPORTED_WINDOWS, "", 2)
    assert "Covers the last 2 of 5 samples" in page(client)
    assert "Covers all 5 samples" in page(client, runs="all")
    download = client.get("/_ui/scores.jsonl", params={"graph": "graph", "source": "production"})
    assert download.text.count("\n") == 16


def test_imported_markup_stays_text(client, project, tmp_path):
    texts = dict.fromkeys(("reason", "version", "policy_id", "langgraph_checkpoint_ns"), MARKUP)
    odd = {"role": "assistant", "content": [MARKUP, 1], "tool_calls": [1, {"name": MARKUP}]}
    lines = [
        evaluation(1, 0.5, MARKUP, details={MARKUP: MARKUP}, **texts),
        recorded(1, MARKUP, MARKUP, "CATEGORICAL", comment=MARKUP),
        span(1, {MARKUP: [odd, {"role": 1}], "text": MARKUP}, [[], {}, None, odd]),
    ]
    import_scores(project, [write_trace(tmp_path / "t.jsonl", *lines)])
    shown = {"kind": "evaluator", "subject": MARKUP, "options": {"source": "production"}}
    for name in ("page", "scores"):
        html = region(client, name, page=shown, source="production").text
        assert ("&lt;img" in html, "<img" in html) == (True, False)
