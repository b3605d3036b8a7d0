import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from studio.runtime.durable.inbox import Inbox
from studio.runtime.durable.location import store_at
from studio.runtime.verification.review.errors import AlreadyDecided, InvalidDecision, UnknownReview
from studio.runtime.verification.review.records import Decision
from tests.support.holds import held, hold


def inbox_of(database):
    return Inbox(store_at(str(database), "database"))


def test_of_racing_reviewers_one_decides_and_the_others_are_told_who(database):
    desk = hold(database, "r1")

    def decide(number):
        try:
            decision = Decision(approved=number % 2 == 0, reviewer=f"reviewer {number}")
            return inbox_of(database).decide("r1", decision)
        except AlreadyDecided as refusal:
            return str(refusal)

    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(decide, range(6)))
    (won,) = [each for each in outcomes if not isinstance(each, str)]
    told = f"This review was already {won.status} by {won.decision.reviewer}. Nothing was changed."
    assert outcomes.count(told) == 5
    assert won.held == held()
    assert [asyncio.run(desk.take("r1")) for _ in range(2)] == [True, False]


def test_holding_again_changes_nothing_and_any_text_is_kept(database):
    answer = held("환불은 \0 3일 걸립니다.")
    hold(database, "r1", answer)
    desk = hold(database, "r1", held("Another"))
    assert [each.held for each in inbox_of(database).page(["pending"], 10)] == [answer]
    assert not asyncio.run(desk.take("r1"))


@pytest.mark.parametrize(
    ("decision", "complaint"),
    [
        (Decision(approved=True, text=" \n"), "empty"),
        (Decision(approved=False, text="Other"), "rejection"),
        (Decision(approved=True, text="x" * 1_000_001), "1,000,000"),
        (Decision(approved=True, comment="x" * 4_001), "4,000"),
    ],
)
def test_a_faulty_decision_leaves_the_review_open(tmp_path, decision, complaint):
    hold(tmp_path / "a.db", "r1")
    with pytest.raises(InvalidDecision, match=complaint):
        inbox_of(tmp_path / "a.db").decide("r1", decision)
    assert inbox_of(tmp_path / "a.db").count(["pending"]) == 1


def test_the_same_text_with_a_browsers_line_ends_is_no_edit(tmp_path):
    hold(tmp_path / "a.db", "r1", held("One\nTwo"))
    review = inbox_of(tmp_path / "a.db").decide(
        "r1", Decision(approved=True, text="One\r\nTwo\r\n")
    )
    assert review.decision.text is None


def test_a_review_that_cannot_be_read_hides_no_other_and_cannot_be_approved(tmp_path):
    for review_id in ("r1", "r2"):
        hold(tmp_path / "a.db", review_id)
    inbox = inbox_of(tmp_path / "a.db")
    with inbox.store.visiting(writing=True) as connection:
        connection.exec_driver_sql("UPDATE reviews SET document = '{}' WHERE id = 'r1'")
    assert [it.held.reason for it in inbox.page(["pending"], 9)] == ["unreadable", "judge_bypassed"]
    with pytest.raises(InvalidDecision, match="can't be read"):
        inbox.decide("r1", Decision(approved=True))


def test_a_withdrawn_review_takes_no_decision(tmp_path):
    hold(tmp_path / "a.db", "r1", run_id="run")
    inbox_of(tmp_path / "a.db").withdraw_run("run")
    with pytest.raises(AlreadyDecided, match="withdrawn"):
        inbox_of(tmp_path / "a.db").decide("r1", Decision(approved=True))


def test_looking_makes_no_file_and_loads_no_langgraph(tmp_path, python):
    with pytest.raises(UnknownReview):
        inbox_of(tmp_path / "new/a.db").decide("r1", Decision(approved=True))
    assert not (tmp_path / "new").exists()
    hold(tmp_path / "a.db", "r1")
    program = f"""
        import sys
        from studio.runtime.durable.inbox import Inbox
        from studio.runtime.durable.location import store_at
        print(Inbox(store_at({str(tmp_path / "a.db")!r}, "")).count(["pending"]))
        print("langgraph" in sys.modules)
    """
    assert python(program).split() == ["1", "False"]
