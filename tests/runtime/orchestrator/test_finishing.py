import pytest

from studio.runtime.evaluation import AgentCallResult
from studio.runtime.orchestrator import FinalResponse, ReviewDecision
from studio.runtime.serving import TurnFailed
from tests.runtime.orchestrator.desk import LOOKUP, CallTool, Reviewers


async def test_hooks_run_in_order_after_the_verdict_and_before_memory_is_accepted(desk):
    seen = []

    def gate(candidate):
        seen.append((len(desk.judge.calls), candidate.memory.committed, candidate.text))
        return "accept"

    def sign(candidate):
        return f"{candidate.text} Yours, {candidate.route}"

    async def redact(response):
        return FinalResponse(response.text.replace("4111", "****"))

    desk.open(result_gate=gate, final_response=sign, output_guardrails=[redact, lambda it: True])
    answer = await desk.ask(says=["Card 4111."], verdicts=["pass"])
    assert (answer, seen) == ("Card ****. Yours, agentic:support", [(1, (), "Card 4111.")])
    assert await desk.memory() == [("committed", "answer", answer)]


@pytest.mark.parametrize("mode", [None, "observe", "enforce"])
@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"output_guardrails": [lambda it: False]}, "OUTPUT_BLOCKED"),
        ({"output_guardrails": [lambda it: None]}, "AGENT_FAILED"),
        ({"output_guardrails": [lambda it: {}[it.text]]}, "AGENT_FAILED"),
        ({"result_gate": lambda it: False}, "RESULT_REJECTED"),
        ({"result_gate": lambda it: "no"}, "AGENT_FAILED"),
        ({"result_gate": lambda it: "review"}, "RESULT_REVIEW_REQUIRED"),
    ],
)
async def test_a_hook_that_blocks_or_breaks_releases_nothing(desk, mode, options, code):
    desk.open(mode, **options)
    assert await desk.ask(says=["Secret."], verdicts=["pass"]) == code
    assert "Secret" not in desk.failure.message
    assert await desk.memory() == [("quarantined", "answer", "Secret.")]
    assert (await desk.work()).execution.status == "rolled_back"


@pytest.mark.parametrize(
    ("decision", "end"),
    [
        (ReviewDecision(True), "One."),
        (ReviewDecision(True, "Edited."), "Edited."),
        (ReviewDecision(True, "Blocked."), "OUTPUT_BLOCKED"),
        (ReviewDecision(False), "REVIEW_REJECTED"),
    ],
)
async def test_only_the_port_releases_an_answer_in_review(desk, decision, end):
    port, guardrails = Reviewers(None, None, decision), [lambda it: it.text != "Blocked."]
    desk.open(result_gate=lambda it: "review", human_review=port, output_guardrails=guardrails)
    waiting = await desk.ask(says=["One."], verdicts=["pass"])
    assert (waiting.data, "One." in waiting.text) == (({"code": "REVIEW_PENDING"},), False)
    assert await desk.ask("approve", resumed=True) == waiting
    assert await desk.ask("well?", resumed=True) == end
    assert (len(set(port.asked)), len(desk.judge.calls), len(desk.states)) == (1, 1, 1)


async def test_a_childs_question_passes_the_guardrails_and_its_reply_goes_back_to_it(desk):
    desk.open(output_guardrails=[lambda it: FinalResponse(it.text.upper())])
    desk.clerk.script += [
        AgentCallResult("Where to?", (), (), True, "t", "x"),
        AgentCallResult("Sent."),
    ]
    question = await desk.ask("Send it.", says=[CallTool("clerk", {"text": "Send."}), "Done."])
    assert (question.text, desk.judge.calls) == ("WHERE TO?", [])
    assert await desk.ask("Busan", verdicts=["pass"], resumed=True) == "DONE."
    reply = desk.clerk.calls[1]
    assert (reply["text"], reply["task_id"], reply["context_id"]) == ("Busan", "t", "x")
    assert desk.judge.calls[0]["data"]["request"]["text"] == "Send it.\nBusan"


async def test_memory_keeps_the_latest_results_at_a_bounded_size(desk):
    desk.open(None)
    for number in range(22):
        await desk.ask(says=[f"{number} " + "x" * 5000])
    kept = (await desk.work()).memory.committed
    assert (len(kept), kept[0].text[:2], len(kept[0].text)) == (20, "2 ", 4000)


async def test_a_later_turn_and_its_evaluator_get_the_data_that_a_tool_returned(desk):
    await desk.ask(says=[LOOKUP, "One."], verdicts=["pass"])
    await desk.ask("And the total?", says=["9000."], verdicts=["pass"])
    assert desk.states[-1].memory[0]["data"] == [{"order": 7, "total": 9000}]
    assert desk.judge.calls[1]["data"]["evidence"][1]["summary"] == '{"order":7,"total":9000}'


@pytest.mark.parametrize(
    ("verdict", "mode", "end"),
    [
        ("pass", "enforce", "One."),
        ("revise", "off", "One."),
        ("revise", "enforce", "VERIFICATION_POLICY_DRIFT"),
    ],
)
async def test_a_new_mode_stops_an_answer_in_review_only_if_it_must(desk, verdict, mode, end):
    port = Reviewers(None, TurnFailed("", code="DOWN", retryable=True), ReviewDecision(True))
    hooks = {"result_gate": lambda it: "review", "human_review": port}
    desk.open("observe", **hooks)
    await desk.ask(says=["One."], verdicts=[verdict])
    desk.open(mode, **hooks)
    assert [await desk.ask("News?", resumed=True), await desk.ask("News?")] == ["DOWN", end]
