from tests.support.commands import run_studio
from tests.support.holds import held, hold
from tests.support.labels import answered, judgement
from tests.support.records import score


def test_scores_are_drawn_labelled_counted_and_unlabelled(project, tmp_path):
    def labels(*arguments, status=0):
        return run_studio("labels", *arguments, "--project", project.root, status=status)

    assert "Nothing to label" in labels("policies")
    assert labels("list", "--json") == {"labels": []}
    assert "no such score" in labels("set", "0" * 16, "right", status=1)
    assert not project.has_records

    answered(project, "When?", "Friday.\x1b[2J", score(0.9))
    failed = answered(project, "Why?", "No.", score(0.1, reason="Too short"))
    assert "Answer   Friday.�[2J" in labels("sample", "short")
    drawn = labels("sample", "p", "--json")
    assert (drawn["population"], drawn["source"]) == (1, "playground")
    label = labels("set", drawn["scores"][0]["id"], "wrong", "--comment", "Monday", "--json")[
        "label"
    ]
    assert (label["chosen"], label["should_pass"], label["policy_id"]) == ("passes", False, "p1")
    assert "no playground passes left" in labels("sample", "short")

    (picked,) = labels("run", failed, "--json")["scores"]
    assert labels("set", picked["id"], "right") == "Labelled right: short failed 0.10.\n"
    (policy,) = labels("policies", "--json")["policies"]
    assert (policy["labels"], policy["sampled"]) == (2, 1)
    assert (policy["passed"], policy["failed"]["right"]) == ({"right": 0, "wrong": 1}, 1)
    assert "1 of 1" in labels("policies")
    assert "Monday" in labels("list", "p1")
    assert labels("remove", label["id"], "--json") == {"removed": label}

    hold(tmp_path / "served.db", "abc123", held(attempts=(judgement(1, "Soon."),)))
    labels("set", "abc:1", "right", "--database", tmp_path / "served.db")
    listed = labels("list", "--json")["labels"]
    assert [each["judged"]["answer"] for each in listed] == ["Soon.", "No."]

    answered(project, "When?", "Friday.", score(0.9, policy_id="p2"))
    assert "fits several policies" in labels("sample", "p", status=1)
    assert "No policy has" in labels("list", "other", status=1)
    assert "names no score" in labels("set", "12", "right", status=1)
    assert "There is no run" in labels("run", "other", status=1)
