import getpass
from collections import Counter
from dataclasses import asdict, replace

import pytest
from sqlalchemy import event as sql_event

from studio.playground.records.deleting import delete_runs
from studio.playground.records.labels import texts
from studio.playground.records.labels.by_event import labels_by_event
from studio.playground.records.labels.labelling import remove_label, set_comment, set_label
from studio.playground.records.labels.policies import count_labels, list_policies
from studio.playground.records.labels.queues import Population, items_of_run, position, sample
from studio.playground.records.labels.stored import list_labels
from studio.playground.records.labels.targets import HeldAttempt, Target, read_target
from studio.playground.records.production.importing import import_scores
from studio.playground.records.production.imports import remove_imports
from studio.playground.records.run_list import list_runs
from studio.playground.records.runs import read_run
from studio.playground.records.verification.rows import columns_of
from studio.runtime.evaluation.policy import definition_digest
from studio.runtime.serving.parts import Content
from studio.runtime.verification.review.records import HeldEvidence
from studio.store.tables import VerificationRow
from studio.workspace.errors import InvalidInput, NotFound
from studio.workspace.live import LiveSurvey
from tests.runtime.verification.samples import request
from tests.support.holds import held, hold
from tests.support.labels import answered, attempt_score, judgement
from tests.support.projects import POLICY
from tests.support.records import record, score, visit
from tests.support.traces import evaluation, event, recorded, span, verified, write_trace

PASSES = Population("p1", "playground", "passes")


def durable(project):
    return project.root / ".studio" / "durable.db"


def test_a_label_is_set_changed_and_removed_and_the_score_stays(project):
    run_id = answered(project, "환불은?", "Five days.", score(0.9, reason="short enough"))
    before = read_run(project, run_id).scores
    (item,) = items_of_run(project, run_id)
    first = set_label(project, item.target, False, " too vague\r\n")
    assert (first.label.comment, first.label.chosen) == ("too vague", "hand")
    assert (first.label.labelled_by, first.should_pass) == (getpass.getuser(), False)
    judged = first.judged
    assert (judged.request, judged.answer, judged.reason) == (
        "환불은?",
        "Five days.",
        "short enough",
    )
    assert (judged.policy_id, judged.score, judged.threshold) == ("p1", 0.9, 0.8)

    changed = set_label(project, replace(item.target, chosen="passes"), True)
    assert (changed.label.comment, changed.label.chosen) == ("too vague", "hand")
    assert changed.should_pass
    with pytest.raises(InvalidInput, match="4,000"):
        set_comment(project, item.target.label_id, "x" * 4_001)
    assert list_labels(project) == [changed]
    assert read_run(project, run_id).scores == before

    assert remove_label(project, item.target) == changed
    assert list_labels(project) == []
    with pytest.raises(NotFound, match="no label"):
        remove_label(project, item.target)


def test_only_a_score_or_a_verdict_can_be_labelled(project, tmp_path):
    outcomes = [score("errored"), score("not_evaluated"), score(0.5, threshold=None)]
    (item,) = items_of_run(project, record(project, "Hi", *outcomes))
    assert set_label(project, item.target, True).should_pass is None
    lines = [recorded(1, 1, "helpful", "BOOLEAN"), evaluation(1, "errored"), verified(1, "error")]
    import_scores(project, [write_trace(tmp_path / "t.jsonl", *lines)])
    assert sample(project, Population("p1", "production", "all"), 9) == []
    hold(durable(project), "abc", held(attempts=(judgement(1, "No.", "bypassed"),)))
    with pytest.raises(InvalidInput, match="can't be right or wrong"):
        set_label(project, HeldAttempt("abc", 1), True)
    with pytest.raises(NotFound, match="no attempt 2"):
        set_label(project, HeldAttempt("abc", 2), True)


def test_a_label_outlives_its_run_and_never_passes_to_the_next_score_with_its_row(project):
    run_id = answered(project, "When?", "Friday.", score(0.9))
    (item,) = items_of_run(project, run_id)
    labelled = set_label(project, item.target, True)
    delete_runs(project, [run_id])
    assert list_labels(project) == [labelled]
    (policy,) = list_policies(project, LiveSurvey(project))
    assert (policy.name, policy.sources, policy.labels.of()) == ("short", (), 1)

    (other,) = items_of_run(project, answered(project, "Where?", "Here.", score(0.9)))
    assert other.target.row == item.target.row
    assert [each.judged.answer for each in sample(project, PASSES, 9)] == ["Here."]
    assert set_label(project, item.target, False).judged == labelled.judged
    remove_label(project, item.target)
    with pytest.raises(NotFound, match="may have been deleted"):
        set_label(project, item.target, True)


def test_imported_scores_and_verdicts_keep_their_labels_through_another_import(project, tmp_path):
    asked = {"messages": [{"role": "user", "content": "When?"}]}
    sent = request("On Monday.")
    lines = [
        evaluation(1, 0.1),
        span(1, asked, {"reply": "Soon."}),
        verified(2, "review", "fail", policy_id="v1", route_decision="orders", replay_request=sent),
    ]
    import_scores(project, [write_trace(tmp_path / "t.jsonl", *lines)])
    failures = [Population(policy, "production", "failures") for policy in ("p1", "v1")]
    for each in failures:
        set_label(project, sample(project, each, 1)[0].target, False)
    (by_event,) = labels_by_event(project).items()
    assert (by_event[0], by_event[1].should_pass) == (event(2).event_id, True)
    assert labels_by_event(project, "playground") == labels_by_event(project, policy_id="p1") == {}
    remove_imports(project, None)
    verdict, scored = (each.judged for each in list_labels(project))
    assert (scored.request, scored.answer, scored.input) == ("When?", "Soon.", asked)
    assert (verdict.route, verdict.verdict, verdict.outcome) == ("orders", "review", "failed")
    assert (verdict.answer, verdict.input) == ("On Monday.", sent)

    import_scores(project, [write_trace(tmp_path / "t.jsonl", evaluation(9, 0.2), *lines)])
    left = [item.judged for each in failures for item in sample(project, each, 9)]
    assert [(each.score, each.request, each.answer) for each in left] == [(0.2, None, None)]


def test_labels_of_an_earlier_policy_count_only_for_that_one(project):
    old = record(project, "Hi", score(0.9, definition_digest="other"), started_at=2)
    now = score(0.9, policy_id="p2", definition_digest=definition_digest(POLICY, 4))
    record(project, "Hi", now, started_at=1)
    set_label(project, items_of_run(project, old)[0].target, False)
    found = list_policies(project, LiveSurvey(project))
    counted = [(each.id, each.is_earlier, each.labels.of("passed", False)) for each in found]
    assert counted == [("p2", False, 0), ("p1", True, 1)]
    assert count_labels(project, "p2").of() == 0
    assert len(sample(project, replace(PASSES, policy_id="p2"), 9)) == 1


def test_a_harness_is_replaced_only_on_its_own_node_and_a_gate_never(project):
    def ran(at, policy_id, name="harness", graph="graph"):
        verdict = attempt_score(judgement(1, "Soon.", policy_id=policy_id), name)
        record(project, "Hi", verdict, started_at=at, graph=graph)

    ran(1, "other flow", graph="other")
    ran(2, "old")
    ran(3, "new")
    ran(4, "refunds", "completion_gate")
    ran(5, "orders", "completion_gate")
    found = list_policies(project, LiveSurvey(project))
    assert [each.id for each in found if each.is_earlier] == ["old"]


def test_a_run_is_listed_by_the_last_attempt_of_each_answer(project):
    failed, passed = map(attempt_score, (judgement(1, "Soon."), judgement(2, "Friday.", "passed")))
    gate = {"name": "completion_gate"}
    record(project, "Revised", failed, passed)
    record(project, "At a gate", failed | gate, passed | gate | {"visit": 2})
    record(project, "Two answers", failed, failed | {"visit": 2}, passed | {"visit": 2})
    assert [run.verdict for run in list_runs(project, None, 9)] == ["failed", "passed", "passed"]


def test_an_attempt_has_one_label_in_its_run_and_in_the_inbox(project):
    attempts = (judgement(1, "Soon.", score=0.2), judgement(2, "Some day.", score=0))
    run_id = answered(project, "When?", "Edited by a person.", *map(attempt_score, attempts))
    first, second = items_of_run(project, run_id)
    # The node's output is not what was judged.
    assert set_label(project, first.target, True).judged.answer is None

    answer = held(attempts=attempts, evidence=(HeldEvidence("order", "Friday"),))
    hold(durable(project), "abc123", answer, run_id=run_id)
    assert set_label(project, HeldAttempt("abc123", 1), False).judged.answer == "Soon."
    from_inbox = set_label(project, read_target("abc:2"), False, "It is fine")
    assert from_inbox.judged.evidence == answer.evidence
    assert (from_inbox.judged.review_id, from_inbox.label.draw) == ("abc123", second.draw)
    labels = read_run(project, run_id).labels
    assert {id: each.is_right for id, each in labels.items()} == {
        first.target.label_id: False,
        second.target.label_id: False,
    }
    remove_label(project, HeldAttempt("abc123", 2))
    failures = Population("h1", "playground", "failures")
    assert [item.judged.answer for item in sample(project, failures, 9)] == ["Some day."]


def test_a_workflows_verdict_has_one_label_though_its_evaluator_was_called_twice(project):
    run_id, verdict = record(project), judgement(1, "Soon.", "review", policy_id="p1")
    about = {"candidate_digest": verdict.candidate_digest, "route_decision": "orders"}
    with project.database.session() as session:
        for each in (event(1, "error", "retry", **about), event(1, "review", "fail", 2, **about)):
            columns = columns_of(each, asdict(verdict.candidate))
            session.add(VerificationRow(run=1, source="playground", **columns))
    hold(durable(project), "abc", held(source="verification", attempts=(verdict,)), run_id=run_id)
    labelled = set_label(project, HeldAttempt("abc", 1), True)
    assert [item.target.label_id for item in items_of_run(project, run_id)] == [labelled.label.id]
    assert (labelled.judged.route, labelled.judged.answer) == ("orders", "Soon.")
    assert labels_by_event(project) == {event(1, "review", "fail", 2).event_id: labelled}


def test_a_served_apps_attempt_is_read_from_its_database(project, database, monkeypatch):
    answer = held(source="completion_gate", attempts=(judgement(1, "Soon."),))
    hold(database, "abc", answer, agent="support")
    monkeypatch.setenv("STUDIO_DATABASE_URL", str(database))
    judged = set_label(project, HeldAttempt("abc", 1), False).judged
    assert (judged.source, judged.request, judged.answer) == (
        "production",
        "When does it come?",
        "Soon.",
    )
    monkeypatch.delenv("STUDIO_DATABASE_URL")
    assert count_labels(project, "h1").of("failed", False) == 1


def test_a_copy_that_is_too_large_says_so(project, monkeypatch):
    monkeypatch.setattr(texts, "MAX_TEXT_CHARACTERS", 10)
    monkeypatch.setattr(texts, "MAX_VALUE_CHARACTERS", 100)
    (item,) = items_of_run(project, answered(project, "When?", "x" * 99, score(0.9)))
    judged = set_label(project, item.target, True).judged
    assert (judged.answer, judged.output, judged.is_cut) == ("x" * 9 + "…", None, True)
    assert judged.input is not None
    assert "base64" not in texts.in_words(Content("", files=({"base64": "AA", "filename": "a"},)))


def test_a_sample_is_even_and_stays_as_scores_and_labels_come(project):
    scores = [score(0.9 if n % 3 else 0.1, visit=n) for n in range(600)]
    record(project, "Hi", *scores, visits=[visit("answer")])
    drawn = sample(project, PASSES, 60)
    numbers = [item.judged.visit for item in drawn]
    assert {(item.judged.outcome, item.target.chosen) for item in drawn} == {("passed", "passes")}
    # Chi-squared with 3 degrees of freedom, at 1%: over time, and over a short period.
    for bins in (Counter(n // 150 for n in numbers), Counter(n % 4 for n in numbers)):
        assert sum((bins[each] - 15) ** 2 / 15 for each in range(4)) < 11.34

    assert set_label(project, drawn[0].target, True).label.chosen == "passes"
    record(project, "Hi", score(0.1), score(0.9, policy_id="p2"))
    assert sample(project, PASSES, 5) == drawn[1:6]


def test_a_queue_goes_back_to_a_label_and_round_to_what_was_skipped(project):
    record(project, "Hi", *(score(0.9, visit=n) for n in range(3)))
    first, second, third = sample(project, PASSES, 9)
    set_label(project, second.target, True)

    def at(draw):
        found = position(project, PASSES, draw)
        return found.before, found.item, found.after

    assert at(None) == at(12345) == (None, first, third.draw)
    assert at(third.draw) == (second.draw, third, first.draw)
    assert at(second.draw) == (first.draw, second, third.draw)
    set_label(project, third.target, True)
    assert at(None) == (None, first, None)
    set_label(project, first.target, True)
    assert at(None) == (None, None, None)


@pytest.mark.parametrize("source", ["playground", "production"])
def test_a_queue_is_read_off_its_indexes(project, source):
    plans = []

    def explain(connection, cursor, statement, parameters, context, many):
        if "2147483647" in statement:
            plan = cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall()
            plans.append(str(plan))

    with project.database.session() as session:
        sql_event.listen(session.get_bind(), "before_cursor_execute", explain)
    sample(project, Population("p1", source, "all"), 1)
    assert len(plans) == 6
    assert all("_draw (" in plan and "<expr>>?" in plan and "B-TREE" not in plan for plan in plans)


def test_the_ids_of_stored_labels_never_change(project):
    record(project, "Hi", score(0.9), attempt_score(judgement(1, "Soon.")), id="r1")
    targets = [item.target for item in items_of_run(project, "r1")]
    assert list(map(str, targets)) == ["s1.5bff37a2bbf2ab88", "s2.6f5510bc220ce88a"]
    assert [read_target(str(each)) for each in targets] == targets
    assert read_target(targets[0].label_id) == Target(targets[0].label_id)
