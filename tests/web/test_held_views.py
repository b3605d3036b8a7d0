"""What the pages say of attempts and holds."""

import re

import pytest

from studio.playground.records.harness_ends import harness_ends
from studio.runtime.flow.harness.record import HarnessRecord
from studio.runtime.serving.parts import Content
from studio.runtime.verification.judgements import Judgement
from tests.support.commands import run_studio
from tests.support.holds import held, hold
from tests.support.orchestrators import WITHOUT_POLICY, orchestrator
from tests.support.records import record, score, visit
from tests.web.regions import inbox_page, region


@pytest.fixture
def project(make_project):
    return make_project(orchestrator(f"{WITHOUT_POLICY}[agentic.support.completion_gate]\n"))


def attempt(number, text):
    found = {"verdict": "failed", "reason": f"Weak {number}.", "policy_id": "p1"}
    return Judgement(attempt=number, candidate_digest="d", candidate=Content(text), **found)


def its_score(judgement, **fields):
    details = {"attempt": judgement.attempt, "candidate_digest": judgement.candidate_digest}
    details["verdict"] = judgement.verdict
    return score(0.1, "harness", reason=judgement.reason, details=details, **fields)


def test_a_visit_shows_each_attempt_once_with_its_label(client, project):
    attempts = (attempt(1, "Soon"), attempt(2, "Soon"))
    ended = HarnessRecord(status="approved", attempts=attempts, was_edited=True, review_ids=("r",))
    scores = [*map(its_score, attempts), score(0.9, reason="Brief.")]
    run = record(project, "Hi", *scores, visits=[visit("answer", harness=ended.as_json())])
    page = region(client, "visit", run=run, visit=["answer", 1]).text
    assert re.findall(r"Weak \d|>Soon<|as in attempt 1|Brief|Judged correctly", page) == [
        *(">Soon<", "Weak 1", "Judged correctly"),
        *("as in attempt 1", "Weak 2", "Judged correctly"),
        *("Brief", "Judged correctly"),
    ]
    assert harness_ends(project, run) == {("answer", 1): "edited"}


def test_an_edited_harness_is_marked_earlier_on_the_command_line(project):
    for policy in ("old", "new"):
        record(project, "Hi", its_score(attempt(1, "Soon"), policy_id=policy))
    printed = run_studio("scores", "--project", project.root)
    assert re.findall(r"harness \(earlier\) +(\w+)", printed) == ["old"]


def test_the_inbox_says_what_an_approval_would_release(client, root):
    calls = Content(data=({"name": "<b>pay", "args": {"order": 7}}, {"name": "mail", "args": {}}))
    local = root / ".studio/durable.db"
    hold(local, "calls", held(kind="tool_call", pending=calls, is_editable=False))
    hold(local, "empty", held(""))
    hold(local, "plain", held("Later", attempts=(attempt(1, "Soon"), attempt(2, "Later"))))
    page = inbox_page(client, review="calls")
    assert re.search(r"(?s)&lt;b&gt;pay<.*order.*>mail<.*Approve the 2 calls", page)
    assert "nothing to release" in inbox_page(client, review="empty")
    shown = re.findall(r'class="text">(Soon|Later)<', inbox_page(client, review="plain"))
    assert shown == ["Later", "Soon"]


def test_a_gated_workflow_is_not_called_unverified(client):
    assert "<small>gated</small>" in client.get("/_ui/sidebar").text
    page = region(client, "page", page={"kind": "verification"}).text
    assert ("completion_gate" in page, "unverified" in page) == (True, False)
