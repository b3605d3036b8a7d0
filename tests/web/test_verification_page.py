import re

from studio.playground.records.production.importing import import_scores
from tests.runtime.verification.samples import request
from tests.support.browsing import view_header
from tests.support.traces import verified, write_trace


def test_imported_turns_are_paged_filtered_opened_and_downloaded(client, project, tmp_path):
    def page(**options):
        view = {"page": {"kind": "verification", "options": {"source": "production"} | options}}
        reply = client.get("/_ui/page", headers=view_header(view))
        return " ".join(reply.raise_for_status().text.split())

    assert "No verification events from production yet" in page()
    assert "This turn is gone" in page(turn="turn-1")
    asked = {"mode": "enforce", "replay_request": request("On <b>Monday</b> it comes.")}
    revised = {"mode": "enforce", "replay_request": request("On Friday it comes."), "revisions": 1}
    lines = [
        *(verified(turn, policy_id="p1") for turn in range(2, 32)),
        verified(1, "revise", "revise", **asked),
        verified(1, attempt=2, candidate_digest="e", **revised),
        verified(0, "revise", "revise", mode="enforce", policy_id='<i>"old'),
    ]
    import_scores(project, [write_trace(tmp_path / "t.jsonl", *lines)], skip_torn=False)

    def listed(**options):
        return len(re.findall(r'<li id="verified-', page(**options)))

    assert [listed(), listed(page="2"), listed(only="revised"), listed(only="?")] == [25, 6, 1, 25]
    assert [listed(policy='<i>"old', only=only) for only in ("stopped", "revised")] == [1, 0]
    assert "no answer left" in page(turn="turn-0")
    assert "<i>" not in page(policy='<i>"old')
    assert "Nothing to verify here" in page(source="")
    assert "On <del>&lt;b&gt;Monday&lt;/b&gt; </del>it comes." in page(turn="turn-1")
    assert "On <ins>Friday </ins>it comes." in page(turn="turn-1")
    assert "TRACE_CAPTURE_CONTENT" in page(turn="turn-2")
    assert "Rate the next" in page()
    assert "the revised answer is" not in page(turn="turn-2")
    rated = "/_ui/ratings/{}?source=production&turn=turn-1"
    client.post(rated.format("set") + "&says=worse").raise_for_status()
    client.post(rated.format("comment"), data={"comment": "<b>No"}).raise_for_status()
    assert 'value="&lt;b&gt;No"' in page(turn="turn-1")
    assert "Rate the next" not in page()
    assert [client.post(rated.format("remove")).status_code for _ in range(2)] == [200, 404]
    saved = client.get("/_ui/verification.jsonl?source=production&policy=p1")
    assert len(saved.text.splitlines()) == 32
    assert saved.headers["Content-Disposition"].endswith("p1-production-events.jsonl")
