import asyncio

import pytest

from studio.runtime.evaluation import AgentCallResult
from studio.runtime.models import RegistryError
from studio.runtime.orchestrator import Rule
from studio.runtime.orchestrator.steps import finishing
from studio.runtime.serving import (
    AgentFailedError,
    AgentRequest,
    AgentTimeoutError,
    AgentUnavailableError,
)
from tests.runtime.orchestrator.desk import LOOKUP, REFUND, CallTool, Death

TIMEOUT, UNAVAILABLE = "VERIFICATION_EVALUATOR_TIMEOUT", "VERIFICATION_EVALUATOR_UNAVAILABLE"
CLERK = CallTool("clerk", {"text": "Send it."})
THREAD = {"configurable": {"thread_id": "c"}}


async def tamper(desk, channel, **changes):
    values = (await desk.agent.graph.aget_state(THREAD)).values
    await desk.agent.graph.aupdate_state(THREAD, {channel: values[channel] | changes}, "rollback")


async def test_the_same_message_goes_on_after_an_outage_with_no_call_repeated(desk):
    outages = [AgentTimeoutError(), AgentUnavailableError(), "pass"]
    assert await desk.ask(says=[REFUND, "One."], verdicts=outages) == TIMEOUT
    assert desk.failure.retryable
    assert {status for status, *_ in await desk.memory()} == {"provisional"}
    desk.open()
    assert [await desk.ask(), await desk.ask()] == [UNAVAILABLE, "One."]
    checkpoint = (await desk.work()).verification
    assert (checkpoint.progress.judge_calls, checkpoint.progress.revisions) == (3, 0)
    assert (desk.effects, len(desk.states)) == (["refund"], 2)


async def test_another_message_gives_the_waiting_answer_up(desk):
    await desk.ask(says=["One."], verdicts=[AgentTimeoutError()])
    assert await desk.ask("Something else?", says=["Two."], verdicts=["pass"]) == "Two."
    assert await desk.memory() == [
        ("quarantined", "answer", "One."),
        ("committed", "answer", "Two."),
    ]


async def test_the_first_target_found_is_adopted_and_only_another_is_drift(desk):
    desk.judge.url = RegistryError("down")
    assert await desk.ask(says=["One."]) == UNAVAILABLE
    assert ((await desk.work()).verification.target, desk.judge.calls) == (None, [])
    desk.judge.url = "http://late"
    assert await desk.ask(verdicts=[AgentTimeoutError()]) == TIMEOUT
    desk.judge.url = RegistryError("down")
    assert await desk.ask() == UNAVAILABLE
    assert (await desk.work()).verification.target == "http://late"
    desk.judge.url = "http://other"
    assert await desk.ask() == "VERIFICATION_TARGET_DRIFT"
    assert await desk.memory() == [("quarantined", "answer", "One.")]


@pytest.mark.parametrize(
    "change", [{"mode": "observe"}, {"mode": None}, {"policy": {"policy_id": "p2"}}]
)
@pytest.mark.parametrize("verdicts", [[Death()], ["revise"]])
async def test_a_changed_policy_is_drift_and_not_a_new_judgement(desk, change, verdicts):
    assert await desk.ask(says=["One.", Death()], verdicts=verdicts) == "died"
    desk.open(**change)
    assert await desk.recover() == "VERIFICATION_POLICY_DRIFT"


@pytest.mark.parametrize("change", [{"candidate": {"text": "Other."}}, {"revisions": 1}])
async def test_a_candidate_that_nobody_asked_to_revise_is_drift(desk, change):
    await desk.ask(says=["One."], verdicts=[AgentTimeoutError()])
    await tamper(desk, "execution", **change)
    assert await desk.ask() == "VERIFICATION_CANDIDATE_DRIFT"


async def test_a_revision_that_was_cut_off_has_spent_nothing(desk):
    assert await desk.ask(says=["One.", Death(), "Two."], verdicts=["revise", "pass"]) == "died"
    execution = (await desk.work()).execution
    assert (execution.candidate.text, execution.revisions) == ("One.", 0)
    assert (await desk.recover(), len(desk.judge.calls)) == ("Two.", 2)


async def test_a_stored_revision_is_reconciled_by_one_step(desk, monkeypatch):
    def dying(source, request, content, original=finishing.WorkResult.of):
        if content.text == "Two.":
            raise Death
        return original(source, request, content)

    with monkeypatch.context() as patch:
        patch.setattr(finishing.WorkResult, "of", dying)
        assert await desk.ask(says=["One.", "Two."], verdicts=["revise", "revise"]) == "died"
    work = await desk.work()
    assert (work.execution.revisions, work.verification.progress.revisions) == (1, 0)
    assert (await desk.recover(), len(desk.states)) == ("VERIFICATION_EXHAUSTED", 2)


async def test_a_checkpoint_from_before_there_was_a_policy_goes_on_and_is_verified(desk):
    def dying(candidate):
        raise Death

    desk.open(None, result_gate=dying)
    assert await desk.ask(says=[REFUND, "One."], verdicts=["review"]) == "died"
    desk.open()
    assert (await desk.recover(), desk.effects) == ("VERIFICATION_REVIEW_REQUIRED", ["refund"])


async def test_a_newer_checkpoint_is_refused_and_kept(desk):
    await desk.ask(says=["One."], verdicts=[AgentTimeoutError()])
    await tamper(desk, "verification", version=2)
    before = await desk.saver.aget_tuple(THREAD)
    assert await desk.ask() == "WORKFLOW_STATE_UNREADABLE"
    assert await desk.saver.aget_tuple(THREAD) == before


async def test_a_finished_turn_gives_its_end_again(desk):
    await desk.ask(says=[LOOKUP, "One."], verdicts=["pass"])
    assert (await desk.recover(), desk.effects, len(desk.judge.calls)) == ("One.", ["lookup"], 1)


@pytest.mark.parametrize("cut", [Death(), AgentTimeoutError()])
async def test_a_cut_off_side_effect_is_reported_and_not_repeated(desk, cut):
    desk.clerk.script.append(cut)
    await desk.ask(says=[CLERK, CLERK])
    assert (await desk.recover(), len(desk.clerk.calls)) == ("SIDE_EFFECT_UNCONFIRMED", 1)


async def test_a_cut_off_read_only_call_is_made_again_with_its_message_id(desk):
    desk.open(None, program={"read_only": ["clerk"]})
    desk.clerk.script += [Death(), AgentCallResult("Found.")]
    assert [await desk.ask(says=[CLERK, "One."]), await desk.recover()] == ["died", "One."]
    assert desk.clerk.calls[0] == desk.clerk.calls[1]


@pytest.mark.parametrize("rule", [Rule(agent="clerk"), Rule(agentic="support")])
async def test_a_child_that_kept_its_work_is_retried_in_its_own_conversation(desk, rule):
    desk.open(None, rules=[rule])
    kept = AgentFailedError("", code=TIMEOUT, context_id="theirs", retryable=True)
    desk.clerk.script += [kept, AgentCallResult("Done.")]
    assert [await desk.ask(says=[CLERK, "Done."]), await desk.ask()] == [TIMEOUT, "Done."]
    first, second = desk.clerk.calls
    assert (second["text"], second["context_id"]) == (first["text"], "theirs")
    assert second["message_id"] != first["message_id"]


async def test_a_read_only_child_that_was_killed_gets_a_new_message(desk):
    desk.open(None, rules=[Rule(agent="clerk", read_only=True)])
    desk.clerk.script += [AgentFailedError("", code="TURN_INTERRUPTED"), AgentCallResult("Done.")]
    assert [await desk.ask(), await desk.ask()] == ["CHILD_UNAVAILABLE", "Done."]
    assert len({call["message_id"] for call in desk.clerk.calls}) == 2


@pytest.mark.parametrize(
    ("stuck", "end"), [("judge", "One."), ("clerk", "SIDE_EFFECT_UNCONFIRMED")]
)
async def test_a_cancelled_turn_that_is_sent_again_repeats_no_call(desk, monkeypatch, stuck, end):
    async def cancelled(*_, **__):
        turn.cancel()
        await asyncio.Event().wait()

    desk.clerk.script.append(AgentCallResult("Sent."))
    with monkeypatch.context() as patch:
        patch.setattr(getattr(desk, stuck), "call", cancelled)
        turn = asyncio.create_task(desk.ask(says=[REFUND, CLERK, "One."], verdicts=["pass"]))
        await asyncio.wait([turn])
    assert (await desk.ask(), desk.effects) == (end, ["refund"])
    assert len(desk.clerk.calls) == (stuck == "judge")


async def test_a_retry_still_has_the_files_of_the_failed_task(desk):
    desk.open(None)
    files = ({"base64": "AAAA"},)
    desk.clerk.script += [AgentCallResult("Sure?", (), (), True, "t", "x")]
    desk.clerk.script += [AgentCallResult("Sent.")] * 2
    await desk.ask("Read it.", says=[CLERK, TimeoutError(), CLERK, "One."], files=files)
    asked = (AgentRequest("Read it.", files=files),)
    assert await desk.ask("Yes.", resumed=True, earlier=asked) == "AGENTIC_CONTROLLER_UNAVAILABLE"
    assert (await desk.ask("Yes."), desk.clerk.calls[-1]["files"]) == ("One.", list(files))
