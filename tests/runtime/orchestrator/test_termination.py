import asyncio
import itertools

import pytest

from studio.runtime.orchestrator import CallTool
from studio.runtime.orchestrator.steps import limits
from studio.runtime.testing import ScriptedJudge, ScriptedReply
from studio.runtime.tracing import trace
from tests.runtime.orchestrator.desk import LOOKUP, REFUND
from tests.runtime.orchestrator.gated import PASS, SLOW

NONSENSE = CallTool("nothing")
REFUNDING = {"action": "tool", "tool": "refund", "arguments": {"order": 7}}


async def require_unverified_end(gated, recorder, code, reason, **asked):
    with trace("turn"):
        assert await gated.ask(**asked) == code
    end = recorder.observation("completion_gate.session_end").metadata
    assert gated.failure.message.startswith(f"{reason}: ")
    assert (await gated.work()).gate.termination == end["termination_reason"] == reason
    assert (end["verified"], gated.heard) == (False, [])


@pytest.mark.parametrize(
    ("program", "says", "code", "reason"),
    [
        ({"max_steps": 1}, [LOOKUP], "AGENTIC_STEP_LIMIT", "round_limit"),
        ({"max_tool_calls": 0}, [LOOKUP], "AGENTIC_TOOL_LIMIT", "round_limit"),
        (
            {"max_repeated_failures": 2},
            [NONSENSE, LOOKUP, NONSENSE, NONSENSE],
            "AGENTIC_REPEATED_FAILURE",
            "repeated_failure",
        ),
        ({}, [KeyError()], "AGENT_FAILED", "infrastructure_error"),
    ],
)
async def test_an_end_with_no_candidate_is_saved_and_not_verified(
    gated, recorder, program, says, code, reason
):
    gated.gated(program)
    await require_unverified_end(gated, recorder, code, reason, says=says)
    assert gated.script == []


async def test_the_time_limit_cuts_a_slow_controller_off(gated, recorder):
    gated.gated({"max_seconds": 0.01, "controller": lambda state: asyncio.Event().wait()})
    await require_unverified_end(gated, recorder, "AGENTIC_TIME_LIMIT", "time_limit")


@pytest.mark.parametrize(
    ("reply", "code", "reason"),
    [
        (ScriptedReply(REFUNDING, input_tokens=2_000_000), "AGENTIC_COST_LIMIT", "cost_limit"),
        (ScriptedReply("Over the context length.", 400), "AGENTIC_CONTEXT_LIMIT", "context_limit"),
    ],
)
async def test_a_models_cost_and_context_end_the_loop_before_another_call(
    gated, recorder, reply, code, reason
):
    with ScriptedJudge(reply) as model:
        gated.gated({"controller": None, "llm": model.config(), "max_cost": 1, "input_price": 0.5})
        await require_unverified_end(gated, recorder, code, reason)
    assert (len(model.requests), gated.effects) == (1, [])


@pytest.fixture
def ten_seconds_a_step(monkeypatch):
    class Clock:
        perf_counter = itertools.count(step=10).__next__

    monkeypatch.setattr(limits, "time", Clock)


async def test_a_limit_needs_no_gate_and_comes_before_the_tool(desk, ten_seconds_a_step):
    desk.open(None, program={"max_seconds": 5})
    assert (await desk.ask(says=[REFUND]), desk.effects) == ("AGENTIC_TIME_LIMIT", [])


@pytest.mark.parametrize(("seconds", "code"), [(20, "time_limit"), (20.01, "judge_timeout")])
async def test_the_judge_has_only_the_time_that_is_left_and_a_person_has_any(
    gated, tray, ten_seconds_a_step, seconds, code
):
    gated.gated({"max_seconds": seconds})
    await gated.ask(says=["One."], rulings=[SLOW])
    assert (tray.last.held.reason, tray.last.held.attempts[0].code) == ("verification_error", code)
    spent = (await gated.work()).execution.seconds
    tray.decide()
    assert await gated.ask("", resumed=True) == "One."
    assert (await gated.work()).execution.seconds == spent


async def test_a_cancelled_turn_has_its_reason_and_may_go_on(gated, recorder):
    async def cancelling(state):
        turn.cancel()
        await asyncio.Event().wait()

    gated.gated({"controller": cancelling})
    turn = asyncio.create_task(gated.ask())
    await asyncio.wait([turn])
    end = recorder.observation("completion_gate.session_end").metadata
    assert (await gated.work()).termination == end["termination_reason"] == "cancelled"
    gated.gated()
    assert await gated.ask(says=["One."], rulings=[PASS]) == "One."
