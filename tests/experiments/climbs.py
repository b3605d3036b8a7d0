"""Verification events to climb from, and the command run on them."""

import json
from pathlib import Path

import pytest
from typer import Typer
from typer.testing import CliRunner

from studio.cli.experiments.hillclimb import hillclimb
from studio.runtime.verification import VerificationCriterion, verification_request
from tests.support.traces import event

OUT = Path("verification-proposal")
_DOES = {"pass": "accept", "revise": "revise", "review": "fail", "error": "retry"}
# Building every command of `studio` for each call would take longer than the call.
_ALONE = Typer(add_completion=False)
_ALONE.command()(hillclimb)


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


def full(turn, decision="revise", failed="grounded", asked=None, answer="Soon.", **fields):
    """With its content. Keywords that start with `human_` are put beside the event's own."""
    labels = {name: fields.pop(name) for name in list(fields) if name.startswith("human_")}
    request = verification_request(
        policy_id="p1", agentic_program="w", request=asked or f"Order {turn}?", candidate=answer
    )
    criteria = (VerificationCriterion(failed, decision == "pass", "Cite it."),)
    usual = {"replay_request": request, "candidate_digest": f"d{turn}", "does": _DOES[decision]}
    usual |= {"criteria": () if decision == "error" else criteria}
    return event(turn, decision, **usual | fields).to_dict() | labels


def flat(turn, decision="revise", **fields):
    return {
        "verification_policy": "p1",
        "verification_mode": "observe",
        "verification_decision": decision,
        "verification_attempts": 1,
        "verification_criteria": {"grounded": decision == "pass"},
        "verification_revised": False,
        "verification_evaluator": "http://judge",
        "agentic_program": "w",
        "route_decision": "w",
        "candidate_digest": f"d{turn}",
    } | fields


def lines(*records):
    return "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in records)


def climb(content, *flags, status=0):
    """`content` is records, or the file's text or bytes."""
    text = lines(*content) if isinstance(content, list) else content
    Path("events.jsonl").write_bytes(text if isinstance(text, bytes) else text.encode())
    arguments = ["--input", "events.jsonl", "--json", *map(str, flags)]
    result = CliRunner().invoke(_ALONE, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def clusters(metrics, policy=0):
    return [
        (each["kind"], each["count"], *each["failed_criteria"], *filter(None, [each["error_code"]]))
        for each in metrics["policies"][policy]["clusters"]
    ]


def written(name):
    return (OUT / name).read_text("utf-8")
