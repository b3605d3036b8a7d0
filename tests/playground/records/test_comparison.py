import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.playground.records import comparison
from studio.playground.records.comparison import compare
from studio.playground.records.differences import SHOWN_CHARACTERS, Differ
from studio.playground.records.runs import read_run
from tests.support.records import record, score, visit


def marked(pieces):
    return "".join(f"<{piece.text}>" if piece.changed else piece.text for piece in pieces)


def values(difference):
    return {each.path: (marked(each.text.a), marked(each.text.b)) for each in difference.values}


def compared(project, a, b):
    return compare(project, read_run(project, a), read_run(project, b))


def test_only_the_words_that_differ_are_marked():
    found = Differ().texts("환불은 5일 걸립니다. Sorry", "환불은 3일 걸립니다. Sorry about it")
    assert marked(found.a) == "환불은 <5일 >걸립니다. Sorry"
    assert marked(found.b) == "환불은 <3일 >걸립니다. Sorry <about it>"
    assert Differ().texts("a b", "a\nb").only_spacing


@given(st.text("ab .\n한"), st.text("ab .\n한"))
def test_each_side_is_its_own_text_and_what_is_unmarked_is_in_both(a, b):
    found = Differ().texts(a, b)
    assert ["".join(piece.text for piece in side) for side in (found.a, found.b)] == [a, b]
    old, new = ("".join(p.text for p in side if not p.changed) for side in (found.a, found.b))
    assert "".join(old.split()) == "".join(new.split())


def test_a_huge_text_shows_its_one_change_and_a_repetitive_one_runs_out_of_budget():
    filler = "word " * 40_000
    found = Differ().texts(f"{filler}old {filler}", f"{filler}new {filler}")
    assert "<new >" in marked(found.b)
    assert (found.shortened, len(marked(found.b)) < 1_000) == (True, True)
    for times in (600, 6_000):
        differ = Differ()
        differ.texts("a b " * times, "b b a " * times)
        assert differ.coarse
    found = differ.texts("x" * 9_000_000, "y" * 9_000_000)
    assert len(marked(found.a)) < SHOWN_CHARACTERS + 10


def test_states_differ_by_path_and_not_by_message_ids():
    def message(text, id):
        return {"type": "ai", "content": text, "id": id}

    a = {"id": 1, "ok": 1, "n": "1", "docs": ["x", "y"], "messages": [message("Hi you", "a")]}
    b = {"id": 2, "ok": True, "n": 1, "docs": ["w", "x", "y"], "messages": [message("Hi me", "b")]}
    assert values(Differ().states(a | {"gone": None}, b, 10)) == {
        "id": ("<1>", "<2>"),
        "ok": ("<1>", "<true>"),
        "n": ('<">1<">', "1"),
        "docs[0]": ("", "<w>"),
        "messages[0].content": ("Hi <you>", "Hi <me>"),
        "gone": ("<null>", ""),
    }
    assert Differ().states(a, b, 2).more


def test_visits_align_and_only_one_policys_scores_have_a_delta(project, monkeypatch):
    def wrote(value):
        return [{"field": "plan", "how": "added", "before": None, "after": value}]

    a = record(
        project,
        "Hi",
        *(score(0.5), score(0.5, "edited"), score("errored", "flaky")),
        visits=[visit("plan", changes=wrote("go left")), visit("left"), visit("answer")],
        digests={"same.py": "1", "nodes.py": "1", "lazy.py": "1"},
    )
    b = record(
        project,
        "Hi",
        *(score(1.0), score(0.5, "edited", threshold=0.4, policy_id="p2"), score(1.0, "flaky")),
        visits=[visit("plan", changes=wrote("go on")), visit("plan", 2), visit("answer")],
        digests={"same.py": "1", "nodes.py": "2"},
    )
    found = compared(project, a, b)
    assert [(pair.node, pair.visit, bool(pair.a), bool(pair.b)) for pair in found.visits] == [
        ("plan", 1, True, True),
        ("left", 1, True, False),
        ("plan", 2, False, True),
        ("answer", 1, True, True),
    ]
    assert [(s.delta, s.flipped_to, s.policy_change) for s in found.visits[-1].scores] == [
        (0.5, "passed", None),
        (None, None, "its threshold is 0.8 in A and 0.4 in B"),
        (None, None, None),
    ]
    assert values(found.changes["plan", 1].difference) == {"plan": ("go <left>", "go <on>")}
    assert (found.changed_files, found.only_in_a, found.state) == (["nodes.py"], ["lazy.py"], None)

    monkeypatch.setattr(comparison, "SHOWN_VISITS", 3)
    swapped = compared(project, b, a)
    assert [pair.visit for pair in swapped.visits if pair.node == "plan"] == [2]
    assert (swapped.unshown_visits, swapped.flips["failed"]) == (1, 1)


def test_a_rerun_did_not_skip_what_came_before_it(project):
    steps = [("plan", 1), ("left", 2), ("right", 2), ("answer", 3)]
    visits = [visit(node, step=step, started_at=step) for node, step in steps]
    origin = record(project, visits=visits)
    rerun = record(project, visits=visits[1:2], rerun_of=origin, rerun_from=["left", 1])
    assert compared(project, rerun, origin).not_repeated == {("plan", 1), ("right", 1)}


@pytest.mark.parametrize("name", ["harness", "completion_gate"])
def test_an_answer_that_passed_once_revised_is_compared_by_its_last_attempt(project, name):
    def run(*values):
        scores = []
        for number, value in enumerate(values, 1):
            details = {"attempt": number, "candidate_digest": "d", "verdict": "failed"}
            at = 1 if name == "harness" else number
            scores.append(score(value, name, visit=at, position=number, details=details))
        return record(project, "Hi", *scores)

    at_once, revised, never = run(0.9), run(0.1, 1.0), run(0.1, 0.2, 0.3)
    found = compared(project, at_once, revised)
    (pair,) = (each for visit in found.visits for each in visit.scores)
    assert (pair.a.score, pair.b.score, found.flips["failed"]) == (0.9, 1.0, 0)
    assert compared(project, never, revised).flips == {"passed": 1}
