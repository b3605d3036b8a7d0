import json

from tests.experiments.cases.samples import SHOP
from tests.support.commands import run_studio
from tests.support.records import record, visit


def test_a_reviewed_run_becomes_a_replay_that_passes(make_project, root):
    make_project(SHOP)
    here = ("--project", root, "--json")
    run_id = run_studio("run", "--input", "7번 주문은요?", *here)["run_id"]
    draft = run_studio("cases", "save", run_id, *here, status=3)
    assert not (root / "cases").exists()
    assert draft["warnings"] == ["It may hold personal data: an email address."]
    seen = {"status": "shipped", "contact": "mina@example.com"}
    output = {"value": seen, "verified_by": "trace", "reference": run_id}
    assert draft["case"]["expected"] == {
        "answer": {"contains": ["It has shipped.", "Thank you."]},
        "actions": ["agent", "tools", "agent"],
        "tools": [{"tool": "find_order", "parameters": {"number": 7}, "output": output}],
    }
    edits = ("--id", "order", "--expect", "shipped", "--reviewed-by", "Mina")
    assert run_studio("cases", "save", run_id, *edits, *here)["file"] == "cases/ko/order.json"
    saved = json.loads((root / "cases/ko/order.json").read_text())
    assert (saved["mode"], saved["expected"]["answer"]) == ("replay", {"contains": ["shipped"]})
    assert (saved["provenance"]["source"], saved["provenance"]["reviewed_by"]) == ("run", "Mina")
    assert run_studio("eval", "run", "--min-pass-rate", "1", *here)["gate"]["passed"]


def test_an_output_that_was_cut_is_never_replayed(make_project, root):
    asked = {"type": "ai", "tool_calls": [{"name": "find_order", "args": {}, "id": "1"}]}
    reply = {"type": "tool", "tool_call_id": "1", "content": "x" * 200 + "…"}
    visits = [visit("agent", output=[asked]), visit("tools", output=[reply])]
    command = ("cases", "save", record(make_project(SHOP), visits=visits), "--project", root)
    draft = run_studio(*command, "--json", status=3)["case"]
    assert (draft["mode"], draft["expected"]["tools"]) == ("live", [{"tool": "find_order"}])
    assert "A replay needs" in run_studio(*command, "--mode", "replay", status=1)
