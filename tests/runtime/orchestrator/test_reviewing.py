from dataclasses import replace

import pytest

from studio.runtime.durable.inbox import Inbox
from studio.runtime.durable.location import configured_store
from studio.runtime.orchestrator import OrchestratorConfigError, ReviewDecision, ReviewInbox
from studio.runtime.verification.review.records import Decision
from tests.runtime.orchestrator.desk import LOOKUP, Death, Reviewers


async def test_an_evaluators_review_waits_in_the_inbox_with_all_that_led_to_it(desk):
    desk.open(human_review=ReviewInbox())
    waiting = await desk.ask(says=[LOOKUP, "Friday."], verdicts=["review"])
    inbox = Inbox(configured_store(None))
    (review,) = inbox.page(["pending"], 5)
    assert waiting.data == ({"code": "REVIEW_PENDING", "review_id": review.id},)
    held, (attempt,) = review.held, review.held.attempts
    assert (held.source, held.place, held.policy_id) == ("verification", "support", "p1")
    assert (held.request.text, held.pending_text) == ("Where is order 7?", "Friday.")
    assert (attempt.verdict, attempt.candidate.text) == ("review", "Friday.")
    assert attempt.criteria[0].reason == "Cite the order."
    assert held.evidence[0].text == 'Called with {"order": 7}\n{"order": 7, "total": 9000}'
    assert await desk.ask("Approved.", resumed=True) == waiting
    assert {status for status, _, _ in await desk.memory()} == {"provisional"}

    inbox.decide(review.id, Decision(approved=True, text="On Friday."))
    desk.open(human_review=ReviewInbox())
    assert await desk.ask("", resumed=True) == "On Friday."
    assert (len(desk.states), len(desk.judge.calls)) == (2, 1)
    assert (await desk.memory())[-1] == ("committed", "answer", "On Friday.")
    progress = (await desk.work()).verification.progress
    assert (progress.objection, progress.is_decided) == ("review", True)
    assert inbox.page(["approved"], 5)[0].taken_at


@pytest.mark.parametrize(
    ("approved", "text", "end"),
    [
        (False, None, "REVIEW_REJECTED"),
        (True, "Rude.", "RESULT_REJECTED"),
        (True, "Secret.", "OUTPUT_BLOCKED"),
    ],
)
async def test_an_approval_still_meets_the_gate_and_the_guardrails(desk, tray, approved, text, end):
    desk.open(
        human_review=ReviewInbox(),
        result_gate=lambda it: it.text != "Rude.",
        output_guardrails=[lambda it: it.text != "Secret."],
    )
    await desk.ask(says=["One."], verdicts=["review"])
    tray.decide(approved, text)
    assert await desk.ask("", resumed=True) == end
    assert await desk.memory() == [("quarantined", "answer", "One.")]


@pytest.mark.parametrize(("text", "end"), [(None, "Two."), ("Rude.", "RESULT_REJECTED")])
async def test_the_gates_review_is_one_of_its_own(desk, tray, text, end):
    desk.open(human_review=ReviewInbox(), result_gate=lambda it: it.text != "Rude." and "review")
    first = await desk.ask(says=["One."], verdicts=["review"])
    tray.decide(text="Two.")
    assert (await desk.ask("", resumed=True)).data != first.data
    assert (tray.last.held.source, tray.last.held.pending_text) == ("result_gate", "Two.")
    tray.decide(text=text)
    assert await desk.ask("", resumed=True) == end


async def test_a_crash_after_the_decision_was_taken_still_releases_it(desk, tray):
    class Dying(ReviewInbox):
        async def review(self, candidate):
            if await super().review(candidate):
                raise Death

    desk.open(human_review=Dying())
    await desk.ask(says=["One."], verdicts=["review"])
    tray.decide()
    assert await desk.ask("", resumed=True) == "died"
    desk.open(human_review=ReviewInbox())
    assert (await desk.recover(), len(tray.taken)) == ("One.", 2)


async def test_a_withdrawn_review_releases_nothing(desk, tray):
    desk.open(human_review=ReviewInbox())
    await desk.ask(says=["One."], verdicts=["review"])
    tray.reviews[tray.last.id] = replace(tray.last, status="withdrawn")
    assert await desk.ask("", resumed=True) == "REVIEW_WITHDRAWN"


async def test_any_port_gets_a_pass_on_a_cut_answer_and_none_gets_an_observed_review(desk):
    port = Reviewers(ReviewDecision(True, "Short."))
    desk.open("observe", human_review=port)
    assert (await desk.ask(says=["One."], verdicts=["review"]), port.asked) == ("One.", [])
    desk.open(policy={"on_truncated": "review"}, human_review=port)
    assert await desk.ask(says=["word " * 900], verdicts=["pass"]) == "Short."


def test_a_port_that_nothing_could_ask_is_refused(desk):
    desk.open("off", human_review=ReviewInbox())
    with pytest.raises(OrchestratorConfigError, match="would never be asked"):
        desk.open(None, human_review=ReviewInbox())


@pytest.mark.parametrize(
    ("sources", "end"), [(None, "VERIFICATION_REVIEW_REQUIRED"), (["verification"], "Friday.")]
)
async def test_a_port_for_result_gate_overrules_no_evaluator_unasked(desk, sources, end):
    port = Reviewers(ReviewDecision(True))
    port.sources = sources
    desk.open(human_review=port, result_gate=lambda candidate: True)
    assert await desk.ask(says=["Friday."], verdicts=["review"]) == end
