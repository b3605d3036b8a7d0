import unicodedata

import pytest

from studio.experiments.cases.case import Case
from studio.experiments.runs import patterns
from studio.experiments.runs.conduct import Conduct
from studio.experiments.runs.episodes import User
from studio.experiments.runs.scoring import score_repeat
from studio.experiments.runs.texts import contains, is_same_text
from studio.playground.protocol import Called, Calling, Ended, Failure, Question, Turned, Visited
from tests.experiments.datasets import document, episode, outcomes, says, step


def did(answer="", *calls, nodes=("work",), status="completed", **turned):
    """A call is a tool, its parameters, its output, and perhaps the batch that it is in."""
    conduct = Conduct()
    for time, node in enumerate(nodes):
        conduct.hear(Visited(node, 1, "running", time))
        is_raiser = status == "failed" and node == nodes[-1]
        output = {"text": answer} if node == "work" else {}
        conduct.hear(Visited(node, 1, "failed" if is_raiser else "completed", time, output=output))
    for number, (tool, parameters, output, *batch) in enumerate(calls):
        lanes = dict.fromkeys(batch, str(number))
        conduct.hear(Calling(number, tool, parameters, ("tools", 1), lanes, ()))
        conduct.hear(Called(number, output))
    failure = Failure("exception", "Oops") if status == "failed" else None
    conduct.hear(Turned(Ended(status, answer=answer, failure=failure), **turned))
    return conduct


def scored(conduct, expected=None, *alternatives, **fields):
    fields |= {"expected": expected, "alternatives": alternatives} if expected else {}
    searcher = patterns.Patterns()
    try:
        return score_repeat(Case("", document("a", **fields)), 1, conduct, searcher)
    finally:
        searcher.close()


@pytest.mark.parametrize(
    ("text", "found", "not_found"),
    [
        ("Within  30\nDAYS.", ["30 days", "30days", "within"], ["3", "0 days", "with", "day"]),
        ("300, 30.5, 1,030, A30 or -30", ["300", "30.5", "-30"], ["30", "5", "030"]),
        ("1, 2 and 5kg", ["1", "2", "5", "kg"], ["12"]),
        ("I can't. It is notable.", ["can’t"], ["can", "not able"]),
        ("서울에서는 30일이내 가능합니다", ["서울", "30 일", "30", "가능"], ["서", "3", "능"]),
        ("서울대학교는 환불 불가능, 3만 원", ["환불불가능", "3만원"], ["서울", "가능", "3"]),
        (unicodedata.normalize("NFD", "환불은 Café ３일"), ["환불", "CAFÉ", "3일"], ["cafe"]),
        ("東京都に行く", ["東京"], []),
    ],
)
def test_a_phrase_is_found_whole_whatever_its_case_spacing_or_form(text, found, not_found):
    assert [phrase for phrase in [*found, *not_found] if contains(text, phrase)] == found


def test_equal_texts_may_differ_in_spacing_and_case_alone():
    assert is_same_text(" 영업일 기준 3 Days .", "영업일기준 3days.")
    assert not is_same_text("1 5", "15")


@pytest.mark.parametrize(
    ("wanted", "answer", "data", "outcome"),
    [
        ({"equals": {"n": 1}}, "", ({"n": 1.0},), "passed"),
        ({"equals": {"n": 1}}, "", ({"n": True},), "failed"),
        ({"equals": [1]}, "", ({"value": [1]},), "passed"),
        ({"equals": 4}, "4", (), "passed"),
        ({"contains": ["friday"]}, "", ({"day": "Friday"},), "passed"),
        ({"contains": ["yes"], "excludes": ["no"]}, "Yes and no", (), "failed"),
        ({"matches": r"^A-\d+$"}, "A-17", (), "passed"),
        ({"matches": r"^A-\d+$"}, "a-17", (), "failed"),
    ],
)
def test_an_answer_is_checked_as_text_or_as_data(wanted, answer, data, outcome):
    assert outcomes(scored(did(answer, data=data), {"answer": wanted})) == {"answer": outcome}


def test_a_pattern_that_would_hang_is_an_error_and_the_next_is_searched(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.05)
    searcher = patterns.Patterns()
    assert [searcher.is_found(each, "a" * 60 + "!") for each in ("(a+)+$", "!")] == [None, True]
    searcher.close()
    (check,) = scored(did("a" * 60 + "!"), {"answer": {"matches": "(a+)+$"}}).checks
    assert (check.outcome, check.error_code) == ("errored", "pattern_timed_out")


def test_one_path_must_hold_whole_and_the_nearest_explains_a_failure():
    refund = {"tools": [step("find"), step("refund")], **says("refunded")}
    hand_off = {"tools": [step("escalate")], **says("team")}
    mixed = scored(did("It is refunded.", ("escalate", {}, None)), refund, hand_off)
    assert outcomes(mixed) == {"answer": "failed", "tools": "passed"}
    assert (mixed.checks[0].reason, mixed.first_failing_node) == (
        'The answer lacks "team".',
        "work",
    )
    assert outcomes(scored(did("Our team"), refund, says("team"))) == {
        "answer": "passed",
        "tools": "passed",
    }


def test_only_calls_made_in_parallel_may_come_in_another_order():
    path = {"tools": [step("get"), step("get", city="Seoul"), step("sum")]}
    seoul, busan, total = (
        ("get", {"city": "Seoul"}, 1),
        ("get", {"city": "Busan"}, 2),
        ("sum", {}, 3),
    )
    parallel = did("", (*seoul, "batch"), (*busan, "batch"), total)
    assert set(outcomes(scored(parallel, path)).values()) == {"passed"}
    assert outcomes(scored(did("", seoul, busan, total), path))["parameters"] == "failed"
    early = scored(did("", total, busan, seoul, nodes=("tools", "work")), path)
    assert (early.checks[0].reason, early.first_failing_node) == (
        "sum was called where get was expected.",
        "tools",
    )


def test_many_alike_parallel_calls_are_matched_in_bounded_time():
    steps = [*(step("get") for _ in range(24)), step("get", n=99)]
    calls = [("get", {"n": n}, None, "batch") for n in range(25)]
    found = outcomes(scored(did("", *calls), {"tools": steps}))
    assert found == {"tools": "passed", "parameters": "failed"}


def test_parameters_and_quotes_may_refer_to_what_a_step_returned():
    total = {"$step": "order", "pointer": "/total"}
    path = {
        "tools": [step("find", id="order"), step("pay", sum=total)],
        "answer": {"quotes": [total]},
    }
    found = ("find", {}, '{"total": 1200}')
    right = did("Paid $1,200.00.", found, ("pay", {"sum": 1200.0, "note": "x"}, None))
    assert set(outcomes(scored(right, path)).values()) == {"passed"}
    wrong = scored(did("Paid 12000.", found, ("pay", {"sum": "1200"}, None)), path)
    assert [each.reason for each in wrong.checks] == [
        "The answer lacks 1200, from the step order.",
        "",
        'pay was called with sum "1200", not 1200.',
    ]


def test_the_node_that_came_in_place_of_an_expected_one_failed_first():
    path = {"actions": ["route", "search", "work"], **says("days")}
    repeat = scored(did("Sorry.", nodes=("route", "refuse", "work")), path)
    assert (outcomes(repeat)["actions"], repeat.first_failing_node) == ("failed", "refuse")
    assert (
        scored(did("Days.", nodes=("route", "log", "search", "work")), path).first_failing_node
        is None
    )


def test_a_flow_that_raised_leaves_undecided_only_what_it_had_not_settled():
    path = {"actions": ["route"], "tools": [step("find", id="a", n=1), step("pay")], **says("paid")}
    raised = scored(did("", ("find", {"n": 2}, None), nodes=("route", "x"), status="failed"), path)
    assert outcomes(raised) == {
        "answer": "errored",
        "actions": "passed",
        "tools": "errored",
        "parameters": "failed",
    }
    assert raised.first_failing_node == "x"


@pytest.mark.parametrize(
    ("invariant", "holds"),
    [
        ({"pointer": "/stock", "is": "at_least", "value": 2}, True),
        ({"pointer": "/stock", "is": "at_most", "value": 1}, False),
        ({"pointer": "/stock", "is": "unchanged"}, False),
        ({"pointer": "/name", "is": "unchanged"}, True),
        ({"pointer": "/gone", "is": "not_equal", "value": 1}, False),
        ({"pointer": "/gone", "is": "absent"}, True),
        ({"pointer": "/log", "is": "containing", "value": {"did": "sell"}}, True),
        ({"is": "containing", "value": "stock"}, True),
        ({"on": "state", "pointer": "/done", "is": "equal", "value": 1}, False),
        ({"on": "answer", "is": "containing", "value": "sold"}, True),
        ({"on": "answer", "is": "equal", "value": "sold one."}, True),
    ],
)
def test_an_invariant_is_checked_on_the_world_the_state_or_the_answer(invariant, holds):
    world = {"stock": 2, "name": "Ink", "log": [{"did": "sell", "at": 9}]}
    conduct = did("Sold one.", world=world, state={"done": True})
    repeat = scored(conduct, episode=episode({"stock": 3, "name": "Ink"}, [invariant]))
    assert outcomes(repeat) == {"invariants": "passed" if holds else "failed"}


def test_the_user_sends_each_fitting_reply_once_and_within_the_turns():
    replies = [{"when": "sure", "say": False}, {"say": "Go on."}, {"say": "Never sent."}]
    user, asked = User({"replies": replies, "max_turns": 3}), Conduct()
    asked.hear(Turned(Ended("interrupted", questions=(Question("n", "1", {"q": "Sure?"}),))))
    assert [user.reply(each) for each in (did("Hi"), asked, asked)] == [["Go on."], [False], []]
