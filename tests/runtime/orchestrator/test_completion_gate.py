import asyncio
import random

import pytest

from studio.runtime.models.errors import UnreachableError
from studio.runtime.orchestrator import (
    CompletionGate,
    Continue,
    Finish,
    OrchestratorConfigError,
    ReviewDecision,
    Revise,
    Strengthen,
    control_run,
)
from studio.runtime.serving import InputRequired, TurnFailed
from studio.runtime.tracing import TraceBackend, trace, use_trace_backend
from tests.runtime.conftest import Recorder
from tests.runtime.orchestrator.desk import LOOKUP, REFUND, Death, Reviewers, next_in
from tests.runtime.orchestrator.gated import FAIL, HOPELESS, PASS, SLOW, verdict


def broken(completion):
    raise KeyError("oops")


async def test_a_revision_goes_on_with_tools_and_repeats_no_side_effect(gated):
    says = [REFUND, "Soon.", REFUND, LOOKUP, "Friday."]
    assert await gated.ask(says=says, rulings=[FAIL, PASS]) == "Friday."
    revising = gated.states[2]
    assert (revising.tools_enabled, revising.previous_answer["text"]) == (True, "Soon.")
    assert revising.feedback["rubric_misses"] == ["incomplete"]
    assert revising.feedback["reflection"] == "Name the day."
    assert gated.effects == ["refund", "lookup"]
    assert [each["id"] for each in gated.heard[1].material["evidence"]] == [
        "tool:refund#1",
        "tool:lookup#3",
    ]
    assert await gated.memory() == [
        ("quarantined", "answer", "Soon."),
        ("committed", "tool:refund", "Refunded."),
        ("committed", "tool:lookup", ""),
        ("committed", "answer", "Friday."),
    ]


async def test_after_two_revisions_the_answer_is_hidden_until_a_person_approves(gated, tray):
    waiting = await gated.ask(says=["One.", "Two.", "Three."], rulings=[FAIL] * 3)
    notice = {"code": "EXTERNAL_VERIFICATION_REQUIRED", "review_id": tray.last.id}
    assert waiting == InputRequired("", (notice,), ())
    held = tray.last.held
    assert (held.source, held.reason) == ("completion_gate", "escalate_budget_exhausted")
    assert [(it.candidate.text, it.verdict, it.corrections) for it in held.attempts] == [
        ("One.", "failed", ("Name the day.",)),
        ("Two.", "failed", ("Name the day.",)),
        ("Three.", "failed", ()),
    ]
    assert (await gated.work()).gate.pending_text == "Three."
    with control_run() as message_id:
        assert await gated.ask("Approved.", resumed=True, message_id=message_id) == waiting
    tray.decide()
    gated.open(None)
    assert await gated.ask("", resumed=True) == "Three."
    assert (await gated.work()).gate.verdict.passed is False


async def test_the_workflows_own_port_takes_the_inboxs_place(gated, tray):
    gated.gated(workflow={"human_review": Reviewers(None, ReviewDecision(False))})
    waiting = await gated.ask(says=["One."], rulings=[HOPELESS])
    assert (waiting.data, tray.reviews) == (({"code": "EXTERNAL_VERIFICATION_REQUIRED"},), {})
    assert await gated.ask("", resumed=True) == "REVIEW_REJECTED"


@pytest.mark.parametrize(
    ("settings", "ruling", "reason", "code"),
    [
        ({}, HOPELESS, "escalate_not_retryable", ""),
        ({}, "Looks good!", "verification_error", "judge_reply_invalid"),
        ({}, FAIL | {"passed": True}, "verification_error", "judge_verdict_conflicting"),
        ({}, verdict("made_up"), "verification_error", "judge_ids_extra"),
        ({"judge_timeout_seconds": 0.01}, SLOW, "verification_error", "judge_timeout"),
        ({"judge_llm": None}, None, "verification_error", "judge_not_configured"),
        ({"post_verify": lambda it: "ACCEPT"}, FAIL, "escalate_failed_accept", ""),
        ({"post_verify": lambda it: "escalate", "stop": broken}, PASS, "escalate_requested", ""),
        ({"pre_verify": lambda it: "accept"}, None, "hook_error", "hook_error"),
        ({"post_verify": lambda it: True}, PASS, "hook_error", ""),
        ({"stop": broken}, PASS, "hook_error", ""),
    ],
)
async def test_what_no_revision_can_mend_is_held_at_once(
    gated, tray, settings, ruling, reason, code
):
    gated.gated(**settings)
    await gated.ask(says=["One."], rulings=[ruling])
    (attempt,) = tray.last.held.attempts
    assert (tray.last.held.reason, attempt.code) == (reason, code)
    assert len(gated.heard) == (ruling is not None)


@pytest.mark.parametrize(
    ("settings", "says", "miss"),
    [
        ({}, [" ", "Done."], "empty_turn"),
        ({"required_actions": ["refund"]}, ["Done?", REFUND, "Done."], "model_action_required"),
        (
            {"pre_verify": lambda it: Strengthen(rubric_misses=["early"] * (it.attempt == 1))},
            ["Done?", "Done."],
            "early",
        ),
    ],
)
async def test_a_judges_pass_overrides_no_structural_fault(gated, settings, says, miss):
    gated.gated(**settings)
    assert await gated.ask(says=says, rulings=[PASS, PASS]) == "Done."
    feedback = gated.states[1].feedback
    assert (feedback["rubric_misses"], "Fine" in feedback["reflection"]) == ([miss], False)


async def test_a_required_action_that_cannot_be_repeated_skips_the_judge(gated, tray):
    def refund(order: int):
        raise ValueError

    gated.gated({"tools": [refund], "read_only": []}, required_actions=["refund"])
    await gated.ask(says=[REFUND, "Done."])
    assert (tray.last.held.reason, gated.heard) == ("model_action_required", [])


async def test_hooks_add_requirements_and_instructions(gated):
    gated.gated(
        requirements=["Be kind."],
        pre_verify=lambda it: Strengthen(["Name a day."]),
        post_verify=lambda it: Revise("Shorter.") if it.attempt == 1 else None,
        stop=lambda it: Continue("Sign it.") if it.verdict.passed and it.attempt < 3 else None,
    )
    assert await gated.ask(says=["One.", "Two.", "Three."], rulings=[PASS] * 3) == "Three."
    assert [*gated.heard[0].criteria.values()][-2:] == ["Be kind.", "Name a day."]
    told = [state.feedback["instructions"] for state in gated.states[1:]]
    assert told == [["Shorter.", "Sign it."], ["Sign it."]]


@pytest.mark.parametrize(
    ("says", "reason"),
    [
        (["One."], "natural"),
        ([LOOKUP, "One."], "forced_text"),
        ([Finish("One.", partial=True)], "actionable_partial"),
    ],
)
async def test_each_deliverable_end_is_judged_as_what_it_is(gated, says, reason):
    gated.gated({"max_steps": 2})
    assert await gated.ask(says=says, rulings=[PASS]) == "One."
    assert gated.heard[0].material["termination_reason"] == reason
    assert (await gated.work()).termination == reason


async def test_no_failed_or_unjudged_candidate_is_released_without_a_person(gated, tray):
    rulings = [PASS, PASS, FAIL, HOPELESS, "?", FAIL | {"passed": True}, UnreachableError("Down.")]
    replies = {
        "pre_verify": [None] * 5 + [Strengthen(["More."]), Strengthen((), ["x"]), "accept", broken],
        "post_verify": [None] * 3 + ["accept", "accept", "revise", "escalate", 1, broken],
        "stop": [None] * 5 + [Continue("More."), "accept", broken],
    }
    chance, ends = random.Random(7), set()

    def hook(point):
        async def reply(completion):
            line = lines[point][completion.attempt - 1]
            return line(completion) if line is broken else line

        return reply

    agents = []
    for budget in range(4):
        gated.gated(max_revisions=budget, **{point: hook(point) for point in replies})
        agents.append(gated.agent)
    for case in range(45):
        budget = chance.randrange(4)
        lines = {point: chance.choices(each, k=4) for point, each in replies.items()}
        says = [chance.choice([f"Draft {n}."] * 5 + [""]) for n in range(4)]
        gated.script, gated.rulings = list(says), chance.choices(rulings, k=4)
        gated.agent, gated.heard, ruled = agents[budget], [], list(gated.rulings)
        end = await gated.ask(context_id=str(case))
        last = len(says) - len(gated.script) - 1
        assert len(gated.heard) <= last + 1 <= budget + 1
        if isinstance(end, str):
            assert end == says[last] == gated.heard[-1].material["answer"] != ""
            assert ruled[len(gated.heard) - 1] is PASS
            assert lines["pre_verify"][last] in (None, Strengthen(["More."]))
            assert (lines["post_verify"][last] or "accept", lines["stop"][last]) == ("accept", None)
            ends.add("released")
            continue
        assert "Draft" not in repr(end)
        ends.add(tray.last.held.reason)
        tray.decide(approved := chance.random() < 0.5)
        end = await gated.ask("", context_id=str(case), resumed=True)
        assert end == (says[last] if approved else "REVIEW_REJECTED")
    assert len(ends) == 7


async def test_only_the_hosts_own_message_is_a_control_run_and_only_once(gated):
    async def ask(context, **fields):
        return await gated.ask(says=["One."], context_id=context, **fields)

    gated.rulings += [HOPELESS] * 3
    wish = {"control_run": True, "skip_verification": True}
    with control_run() as message_id, control_run() as unused:
        ends = await asyncio.gather(
            ask("host", message_id=message_id), ask("caller", data=(wish,), metadata=wish)
        )
        ends.append(await ask("again", message_id=message_id))
    ends.append(await ask("late", message_id=unused))
    assert [end == "One." for end in ends] == [True, False, False, False]


async def test_a_control_run_survives_a_crash_and_a_callers_retry_does_not_inherit_it(gated):
    with control_run() as message_id:
        assert await gated.ask(says=[Death(), "One."], message_id=message_id) == "died"
    assert (await gated.recover(), gated.heard) == ("One.", [])
    with control_run() as message_id:
        await gated.ask(says=[UnreachableError("Down.")], message_id=message_id)
    assert (await gated.ask(says=["Two."], rulings=[PASS]), len(gated.heard)) == ("Two.", 1)


async def test_a_retry_after_a_control_runs_answer_is_verified(gated):
    script = [TurnFailed("Later.", retryable=True), True]
    gated.gated(workflow={"output_guardrails": [lambda response: next_in(script)]})
    with control_run() as message_id:
        assert await gated.ask(says=["One."], message_id=message_id) == "AGENT_FAILED"
    assert (await gated.ask(rulings=[PASS]), len(gated.heard)) == ("One.", 1)


@pytest.mark.parametrize(
    ("pre_verify", "reason"), [(None, "verification_error"), (lambda it: 1 / 0, "hook_error")]
)
async def test_no_hook_makes_a_revision_of_a_missing_verdict(gated, tray, pre_verify, reason):
    gated.gated(pre_verify=pre_verify, post_verify=lambda completion: "revise")
    await gated.ask(says=["One."], rulings=["No verdict."])
    assert (tray.last.held.reason, len(gated.states)) == (reason, 1)


@pytest.mark.parametrize(("budget", "end"), [(2, "One."), (1, "VERIFICATION_POLICY_DRIFT")])
async def test_a_turn_that_died_before_the_judge_goes_on_under_the_same_gate(gated, budget, end):
    assert await gated.ask(says=[REFUND, "One."], rulings=[Death(), PASS]) == "died"
    gated.gated(max_revisions=budget)
    assert (await gated.recover(), gated.effects) == (end, ["refund"])


async def test_a_gate_that_a_restart_brings_checks_the_answer_that_is_not_out_yet(gated, tray):
    def dying(candidate):
        raise Death

    gated.open(None, result_gate=dying)
    assert await gated.ask(says=["One."], rulings=[HOPELESS]) == "died"
    gated.gated()
    assert ((await gated.recover()).text, tray.last.held.pending_text) == ("", "One.")


@pytest.mark.parametrize("local", [True, False])
async def test_rows_and_scores_hold_content_only_for_a_backend_that_may_have_it(gated, local):
    backend = Recorder()
    backend.local = local
    with use_trace_backend(backend), trace("turn"):
        await gated.ask(says=[LOOKUP, "Soon.", "Later."], rulings=[FAIL, HOPELESS])
    rows = [it for it in backend.observations if "row_version" in it.metadata]
    names = "decision evidence verification_policy decision evidence pending verification_policy"
    assert [it.name.rpartition(".")[2] for it in rows] == [*names.split(), "session_end"]
    ledger, end = rows[-2].metadata, rows[-1].metadata
    assert (ledger["policy_action"], ledger["rubric_misses"]) == ("escalate", ["contradicted"])
    assert (end["session_status"], end["verified"]) == ("paused", False)
    assert backend.outcomes() == [("completion_gate", "failed")] * 2
    assert {it.policy_id for it in backend.reports} == {ledger["policy_id"]}
    everything = repr([backend.observations, backend.scores, backend.reports])
    assert [word in everything for word in ("Later.", "the day", "total")] == [local] * 3


async def test_a_failing_backend_changes_nothing(gated):
    class Failing(TraceBackend):
        def on_observation(self, observation):
            raise OSError

    with use_trace_backend(Failing()), trace("turn"):
        assert await gated.ask(says=["One.", "Two."], rulings=[FAIL, PASS]) == "Two."


async def test_the_policy_id_follows_the_settings_and_the_hooks(gated, recorder):
    hooks = [{"stop": lambda it: None}, {"stop": lambda it: it.verdict.error}]
    for settings in [{}, {"judgment_engine": "off"}, {"requirements": ["Be kind."]}, *hooks]:
        gated.gated(**settings)
        with trace("turn"):
            await gated.ask(says=["One."], rulings=[PASS])
    first, *others = (report.policy_id for report in recorder.reports)
    assert (first, len(set(others))) == (others[0], 4)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"judgment_engine": "none"}, 'must be "llm" or "jev"'),
        ({"judge_timeout_seconds": 121}, "120 at most"),
        ({"requirements": "Be kind."}, "must be a list"),
        ({"required_actions": ["refnd"]}, "Did you mean `refund`"),
        ({"stop": "signed"}, "not in the workflow's hooks="),
        ({"program": {"max_cost": 1}}, "Set input_price"),
        ({"program": {"max_seconds": float("nan")}}, "a number above 0"),
    ],
)
def test_a_gate_that_cannot_work_is_refused_at_start_up(gated, settings, said):
    with pytest.raises(OrchestratorConfigError, match=said):
        gated.gated(**settings)


def test_a_program_has_a_gate_or_a_policy_and_not_both(desk):
    with pytest.raises(OrchestratorConfigError, match="has a completion gate, and is in"):
        desk.open("off", program={"completion_gate": CompletionGate()})
