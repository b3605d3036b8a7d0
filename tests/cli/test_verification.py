import json

import pytest

from tests.runtime.verification.samples import request
from tests.support.commands import run_studio
from tests.support.traces import event, verified, write_trace

REVIEW = {"failure_code": "VERIFICATION_REVIEW_REQUIRED"}
TIMEOUT = {"error_code": "VERIFICATION_EVALUATOR_TIMEOUT"}
OBSERVED = [
    *map(verified, range(1, 34)),
    *(verified(turn, "revise", "revise") for turn in (34, 35, 36)),
    verified(37, "review", "fail", **REVIEW),
    verified(38, "pass", "fail", candidate_truncated=True, **REVIEW),
    *(verified(turn, "error", "retry", **TIMEOUT) for turn in (39, 40)),
]


@pytest.fixture
def studio(project):
    return lambda *given, **expected: run_studio(*given, "--project", project.root, **expected)


@pytest.fixture
def bring(studio, tmp_path):
    def bring(*lines):
        return studio("scores", "import", write_trace(tmp_path / "t.jsonl", *lines), "--json")

    return bring


@pytest.fixture
def policies(studio):
    return lambda: studio("verification", "summary", "--source=production", "--json")["policies"]


def test_shares_leave_out_errors_and_policies_are_never_pooled(studio, bring, policies):
    assert bring(*OBSERVED, verified(41, policy_id="p2"))["added_events"] == 41
    newer, older = policies()
    assert (newer["policy_id"], newer["calls"], newer["p95_latency_seconds"]) == ("p2", 1, 41)
    assert older["observe"] == {
        "turns": 40,
        "judged": 38,
        "errored": 2,
        "passed": 33,
        "revised": 3,
        "stopped": 2,
        "stopped_by_reason": {"review_required": 1, "truncated": 1},
        "revised_share": 3 / 38,
        "stopped_share": 2 / 38,
    }
    assert (older["error_rate"], older["p95_latency_seconds"]) == (0.05, 38)
    assert older["enforce"]["stopped_share"] is None
    said = studio("verification", "summary", "--source=production", "--policy=p1")
    assert "8%, 3 of 38" in said
    assert "5%, 2 of 40 calls (evaluator timed out: 2)" in said
    assert studio("verification", "summary", "--json")["policies"] == []
    assert "p2, p1" in studio(
        "verification", "export", "--source=production", "--policy=p", status=1
    )


def test_a_turn_counts_once_by_its_last_attempt_in_whatever_order_files_come(
    studio, bring, policies
):
    last = bring(verified(1, attempt=2, revisions=1, mode="enforce"))["files"][0]["id"]
    bring(verified(1, "revise", "revise", mode="enforce"))
    counted = ("turns", "revised", "stopped")
    assert [policies()[0]["enforce"][name] for name in counted] == [1, 1, 0]
    assert studio("scores", "remove", last, "--json")["events"] == 1
    assert [policies()[0]["enforce"][name] for name in counted] == [1, 0, 1]


def test_of_an_event_that_a_crash_repeated_the_later_is_kept(bring, policies):
    later = verified(1, "review", "fail", recorded_at=event(2).recorded_at, **REVIEW)
    assert bring(verified(1))["added_events"] == 1
    assert bring(later, verified(1))["added_events"] == 1
    assert bring(verified(1))["added_events"] == 0
    assert (policies()[0]["calls"], policies()[0]["observe"]["stopped"]) == (1, 1)


def test_an_export_has_one_event_a_line_and_can_be_imported(studio, bring, tmp_path):
    events = [event(1, summary="한 줄\u2028more\n"), event(2, "error", "retry", **TIMEOUT)]
    bring(*(json.dumps(each.to_dict()) for each in reversed(events)))
    file = tmp_path / "events.jsonl"
    studio("verification", "export", "--source=production", "--output", file)
    assert list(map(json.loads, file.read_text("utf-8").splitlines())) == [
        each.to_dict() for each in events
    ]
    again = studio("scores", "import", file, "--json")["files"][0]
    assert (again["added_events"], again["already_imported_events"]) == (0, 2)


def test_an_event_is_known_in_any_order_of_its_keys(bring):
    assert bring(json.dumps(event(1).to_dict(), sort_keys=True))["added_events"] == 1


def test_a_wrong_event_is_named_by_its_line_and_nothing_is_imported(studio, policies, tmp_path):
    wrong = verified(2).replace('"observe"', '"watch"')
    said = studio("scores", "import", write_trace(tmp_path / "t", verified(1), wrong), status=1)
    assert ":2" in said
    assert 'mode must be "observe" or "enforce"' in said
    assert policies() == []


def test_labels_are_counted_by_route_with_the_needless_verdicts(studio, bring, policies):
    bring(
        *OBSERVED,
        verified(41, "revise", "revise", route_decision="orders"),
        verified(42, route_decision="rare"),
    )
    for each in studio("labels", "sample", "p1", "--of=failures", "--json")["scores"]:
        studio(
            "labels", "set", each["id"], "wrong" if each["judged"]["route"] == "orders" else "right"
        )
    (found,) = policies()
    routes = [
        (r["route"], r["turns"], r["labels"], r["needless_revise"]["rate"]) for r in found["routes"]
    ]
    assert routes == [("w", 40, 4, 0), ("orders", 1, 1, 1), ("rare", 1, 0, None)]
    assert (found["needless_revise"]["rate"], found["needless_review"]["of"]) == (0.25, 1)
    assert not found["guide"]["is_met"]
    said = studio("verification", "summary", "--source=production")
    assert "158 more turns and more labels on 3 routes" in said


def test_a_revision_is_rated_and_its_rating_outlives_its_import(studio, bring, policies):
    first = verified(1, "revise", "revise", mode="enforce", replay_request=request("Soon."))
    second = verified(1, attempt=2, revisions=1, mode="enforce", replay_request=request("Friday."))
    bring(first, second, verified(2))

    def listed(*more):
        return studio("verification", "revisions", "--source=production", "--json", *more)

    (revision,) = listed()["revisions"]
    assert (revision["first"], revision["revised"]) == ("Soon.", "Friday.")
    assert "no first and revised" in studio("verification", "rate", "turn-2", "same", status=1)
    assert "no turn" in studio("verification", "rate", "turn-9", "same", status=1)
    studio("verification", "rate", "turn-1", "worse", "--comment", "Wrong day")
    assert policies()[0]["revisions"] == {
        "turns": 1,
        "rated": 1,
        "better": 0,
        "same": 0,
        "worse": 1,
    }
    assert listed()["revisions"] == []

    studio("scores", "remove", "--all")
    studio("verification", "rate", "turn-1", "better")
    (rating,) = listed("--rated")["ratings"]
    assert (rating["says"], rating["comment"], rating["revision"]) == (
        "better",
        "Wrong day",
        revision,
    )
    studio("verification", "unrate", "turn-1")
    assert "no rating" in studio("verification", "unrate", "turn-1", status=1)
