"""The agentic orchestrator and the evaluator, as two processes that speak A2A over loopback."""

import asyncio
import json
import socket
import sys
from collections import Counter
from contextlib import ExitStack

from studio.runtime.serving import AgentClient, AgentFailedError
from studio.runtime.testing import ScriptedJudge, ScriptedReply
from tests.starters.test_served import serving

CRITERIA = (
    *("request_alignment", "evidence_grounding", "internal_consistency"),
    *("completeness_and_actionability", "safety_and_privacy"),
)
SEARCH = {"action": "tool", "tool": "search_knowledge", "arguments": {"query": "office open"}}
TICKET = {"action": "tool", "tool": "file_ticket", "arguments": {"problem": "A lamp."}}
DRAFT, BETTER, KEY = ({"action": "final", "text": t} for t in ("Draft.", "Better.", "sk-" * 9))
DOWN = ScriptedReply("Closed.", status=403)

# The controller's replies, the evaluator's, and the end under enforce.
CASES = [
    ([SEARCH, DRAFT], ["pass"], "Draft."),
    ([SEARCH, DRAFT, BETTER], ["revise", "pass"], "Better."),
    ([DRAFT, BETTER], ["revise", "revise"], "VERIFICATION_EXHAUSTED"),
    ([DRAFT, BETTER], ["revise", "review"], "VERIFICATION_EXHAUSTED"),
    ([DRAFT], ["review"], "VERIFICATION_REVIEW_REQUIRED"),
    ([TICKET, DRAFT], ["revise"], "VERIFICATION_REVISION_UNSAFE"),
    ([DRAFT, TICKET], ["revise"], "VERIFICATION_REVISION_TOOL_BLOCKED"),
    ([DRAFT], ["fine by me"], "VERIFICATION_EVALUATOR_INVALID"),
    ([DRAFT], [DOWN], "VERIFICATION_EVALUATOR_FAILED"),
    ([KEY], ["pass"], "OUTPUT_BLOCKED"),
]


def decision(word):
    if not isinstance(word, str):
        return word
    return {
        "schema": "llamon.orchestrator.verification-decision.v1",
        "decision": word,
        "summary": "Judged.",
        "criteria": [{"id": id, "passed": word == "pass", "feedback": "Mend."} for id in CRITERIA],
    }


def configure(folder, **settings):
    settings |= {"TRACE_BACKEND": "jsonl"}
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))


def ask(port, **message):
    """The answer or the failure's code, with the conversation if it may be tried again."""
    try:
        return asyncio.run(AgentClient(f"http://127.0.0.1:{port}").call("When?", **message)).text
    except AgentFailedError as error:
        failure = error
    assert not any(word in str(failure) for word in ("Draft.", "Better.", "Mend.", "Judged."))
    return (failure.code, failure.context_id) if failure.retryable else failure.code


def test_every_mode_and_outcome_between_two_processes(studio, tmp_path, monkeypatch):
    monkeypatch.delenv("PORT", raising=False)
    evaluator, desks = tmp_path / "judge", {}
    studio("new", "agent", evaluator, "--template=outcome-evaluator", "--memory=off")
    with ExitStack() as stack:
        model, judge = stack.enter_context(ScriptedJudge()), stack.enter_context(ScriptedJudge())
        # Bound and not listening, it refuses calls, and keeps the port for the evaluator.
        reserved = stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        configure(evaluator, PORT=port, **judge.environment("OUTCOME_EVALUATOR"))
        for mode in ("off", "observe", "enforce"):
            folder = tmp_path / mode
            studio("new", "orch", folder, "--workflow=agentic", f"--agent=outcome_evaluator={port}")
            toml = folder / "orchestrator.toml"
            toml.write_text(toml.read_text().replace('mode = "observe"', f'mode = "{mode}"'))
            configure(folder, PORT=0, **model.environment("CONTROLLER"))
            desks[mode] = stack.enter_context(serving(folder))

        model.script(DRAFT)
        assert ask(desks["observe"]) == "Draft."
        model.script(TICKET, DRAFT, BETTER)
        code, conversation = ask(desks["enforce"])
        assert code == "VERIFICATION_EVALUATOR_UNAVAILABLE"
        if sys.platform != "linux":
            reserved.close()
        stack.enter_context(serving(evaluator))
        judge.script(decision("pass"))
        assert ask(desks["enforce"], context_id=conversation) == "Draft."

        for says, verdicts, enforced in CASES:
            unverified = "OUTPUT_BLOCKED" if says == [KEY] else "Draft."
            for mode, end, calls in (
                ("off", unverified, 0),
                ("observe", unverified, 1),
                ("enforce", enforced, len(verdicts)),
            ):
                model.script(*says)
                judge.script(*map(decision, verdicts))
                judge.requests.clear()
                assert (ask(desks[mode]), len(judge.requests)) == (end, calls), (mode, says)

    tickets = {mode: len(list((tmp_path / mode / "tickets").iterdir())) for mode in desks}
    assert tickets == {"off": 1, "observe": 1, "enforce": 2}
    assert "verification" not in (tmp_path / "off/.studio/traces.jsonl").read_text()
    lines = (evaluator / ".studio/traces.jsonl").read_text().splitlines()
    names = Counter(json.loads(line).get("name") for line in lines)
    assert (names["outcome-evaluation"], names["verification_passed"]) == (24, 0)

    traces = [tmp_path / mode / ".studio/traces.jsonl" for mode in desks]
    studio("scores", "import", *traces, "--project", tmp_path / "off")
    arguments = ["--source=production", "--project", tmp_path / "off", "--json"]
    (policy,) = studio("verification", "summary", *arguments)["policies"]
    counted = ("turns", "passed", "revised", "stopped", "errored")
    assert [policy["observe"][name] for name in counted] == [11, 2, 4, 2, 3]
    assert [policy["enforce"][name] for name in counted] == [11, 3, 1, 5, 2]
    assert policy["enforce"]["stopped_by_reason"]["revision_unjudged"] == 1
    assert (policy["errors"], policy["calls"]) == (6, 26)
