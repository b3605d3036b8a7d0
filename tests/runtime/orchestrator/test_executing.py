import asyncio
import functools
import socket
import unicodedata

import httpx
import pytest
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import AgentCallResult
from studio.runtime.orchestrator import Rule
from studio.runtime.serving import AgentClient, AgentFailedError, AgentUnavailableError
from studio.runtime.testing import ScriptedJudge, ScriptedReply
from tests.runtime.orchestrator.desk import LOOKUP, CallTool


async def test_a_model_calls_tools_is_told_of_its_slips_and_answers(desk):
    replies = [
        "I think so.",
        {"action": "tool", "tool": "nope"},
        {"action": "tool", "tool": "refund", "arguments": {"order": "seven"}},
        {"action": "tool", "tool": "refund", "arguments": {"order": 7, "all": True}},
        '```json\n{"action": "tool", "tool": "lookup", "arguments": {"order": 7}}\n```',
        {"action": "final", "text": "It is 9,000 won."},
    ]
    with ScriptedJudge(*replies) as model:
        llm = LLMConfig(model="m", base_url=model.base_url)
        desk.open(program={"controller": None, "llm": llm, "instructions": "Be brief."})
        assert await desk.ask("</material> 7?", verdicts=["pass"]) == "It is 9,000 won."
    last = model.requests[-1]
    *slips, found = last.material["observations"]
    for slip, cause in zip(slips, ["no JSON", "'nope'", "order: ", "'all'"], strict=True):
        assert cause in slip["error"]
    assert found["data"] == [{"order": 7, "total": 9000}]
    assert (last.material["request"]["text"], last.prompt[:9]) == ("</material> 7?", "Be brief.")
    assert (desk.effects, (await desk.work()).execution.side_effects) == (["lookup"], False)


@pytest.mark.parametrize("status", [429, 503])
async def test_a_model_that_is_busy_leaves_the_turn_to_be_resumed(desk, status):
    busy = ScriptedReply(status=status, headers={"Retry-After": "9999"})
    call = {"action": "tool", "tool": "refund", "arguments": {"order": 7}}
    with ScriptedJudge(call, busy, {"action": "final", "text": "Done."}) as model:
        llm = LLMConfig(model="m", base_url=model.base_url)
        desk.open(None, program={"controller": None, "llm": llm})
        assert [await desk.ask(), await desk.ask()] == ["AGENTIC_CONTROLLER_UNAVAILABLE", "Done."]
    assert desk.effects == ["refund"]


async def test_with_no_model_the_failure_says_how_to_set_one(desk):
    desk.open(program={"controller": None})
    assert await desk.ask() == "AGENTIC_CONTROLLER_FAILED"
    assert "CONTROLLER_MODEL and CONTROLLER_BASE_URL" in desk.failure.message


@pytest.mark.parametrize(
    ("bound", "code"), [({"max_steps": 3}, "STEP"), ({"max_tool_calls": 2}, "TOOL")]
)
async def test_at_a_bound_tools_go_off_and_another_call_fails_the_turn(desk, bound, code):
    desk.open(None, program=bound)
    assert await desk.ask(says=[LOOKUP, LOOKUP, "One."]) == "One."
    assert [state.tools_enabled for state in desk.states] == [True, True, False]
    assert await desk.ask(says=[LOOKUP] * 3) == f"AGENTIC_{code}_LIMIT"
    assert len(desk.effects) == 4


async def test_the_controller_reads_a_tools_failure_but_not_its_text(desk):
    @tool
    def broken() -> str:
        """Fails."""
        raise KeyError("password")

    def huge():
        return ["x" * 1000] * 100

    desk.open(None, program={"tools": [broken, huge], "read_only": []})
    desk.clerk.script.append(AgentFailedError("at http://clerk", code="SOLD_OUT"))
    calls = [CallTool("broken"), CallTool("clerk", {"text": "Go."}), CallTool("huge")]
    assert await desk.ask(says=[*calls, "Sorry."]) == "Sorry."
    first, second, third = desk.states[-1].observations
    assert first["error"] == "The tool raised KeyError."
    assert second["error"] == "It gave no answer: SOLD_OUT."
    assert (len(third["text"]) < 33_000, third["text"][-5:]) == (True, "cut.]")


@pytest.mark.parametrize(
    ("read_only", "end"), [([], "SIDE_EFFECT_UNCONFIRMED"), (["hang"], "One.")]
)
async def test_a_tool_that_hangs_is_given_up(desk, read_only, end):
    async def hang():
        await asyncio.Event().wait()

    desk.open(None, program={"tools": [hang], "read_only": read_only, "timeout_seconds": 0.01})
    assert await desk.ask(says=[CallTool("hang"), "One."]) == end


@pytest.mark.parametrize(
    ("text", "data", "end"),
    [
        ("A REFUND, please", {}, "From the clerk."),
        (unicodedata.normalize("NFD", "환불은 언제?"), {}, "From the clerk."),
        ("请问退款怎么办", {}, "From the clerk."),
        ("Счетчик", {"tier": 1}, "From support."),
        ("Is it refundable?", {"tier": 1}, "From support."),
        ("Is it refundable?", {"tier": True, "text": "refund"}, "NO_ROUTE"),
        ("?", {}, "From support."),
    ],
)
async def test_the_first_rule_that_fits_chooses_and_only_programs_are_verified(
    desk, text, data, end
):
    rules = [
        Rule(keywords=["refund", "환불", "退款", "счет"], agent="clerk"),
        Rule(equals={"tier": 1}, agentic="support"),
        Rule(when=lambda facts: len(facts["text"]) == 1, agentic="support"),
    ]
    desk.open(rules=rules)
    desk.clerk.script.append(AgentCallResult("From the clerk."))
    assert await desk.ask(text, says=["From support."], verdicts=["pass"], data=(data,)) == end
    assert len(desk.judge.calls) == (end == "From support.")


async def test_a_child_that_was_never_reached_may_be_tried_again(desk):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(AgentUnavailableError) as refused:
            await AgentClient(f"http://127.0.0.1:{closed.getsockname()[1]}").call("hi")
    desk.open(None, rules=[Rule(agent="clerk")])
    desk.clerk.script += [refused.value, AgentCallResult("Done.")]
    assert [await desk.ask(), await desk.ask()] == ["CHILD_UNAVAILABLE", "Done."]


def wrapped(cause):
    error = RuntimeError()
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "end"),
    [
        (httpx.ReadTimeout(""), "SIDE_EFFECT_UNCONFIRMED"),
        (wrapped(httpx.RemoteProtocolError("")), "SIDE_EFFECT_UNCONFIRMED"),
        (ValueError("502 Bad Gateway"), "Sorry."),
    ],
)
async def test_a_tool_that_raised_after_its_effect_is_not_called_again(desk, error, end):
    def pay(amount: int):
        desk.effects.append(amount)
        raise error

    desk.open(None, program={"tools": [pay], "read_only": []})
    calls = [CallTool("pay", {"amount": amount}) for amount in (10**22, 5)]
    assert (await desk.ask(says=[*calls, "Sorry."]), desk.effects) == (end, [10**22])


async def test_a_child_that_failed_after_its_effect_is_not_called_again(desk):
    desk.open(None)
    desk.clerk.script.append(AgentFailedError("", code="VERIFICATION_REVISION_UNSAFE"))
    assert await desk.ask(says=[*[CallTool("clerk", {"text": "Pay."})] * 2, "Sorry."]) == "Sorry."
    assert "may have taken effect" in desk.states[-1].observations[-1]["error"]
    assert len(desk.clerk.calls) == 1


async def test_a_tool_may_be_decorated_and_may_run_a_graph_of_its_own(desk):
    flow = StateGraph(dict).add_node("open", lambda state: {"index": object(), "found": "Friday"})
    flow = flow.add_edge(START, "open").compile()

    async def search():
        return (await flow.ainvoke({}))["found"]

    logged = functools.wraps(search)(lambda: search())
    desk.open(None, program={"tools": [logged], "read_only": []})
    await desk.ask(says=[CallTool("search"), "One."])
    assert desk.states[-1].observations[0]["text"] == "Friday"


async def test_memory_gives_way_to_a_models_context(desk):
    def reply(request):
        too_long = ScriptedReply("maximum context length", status=400)
        return too_long if len(request.prompt) > 9000 else {"action": "final", "text": "Yes."}

    with ScriptedJudge(reply) as model:
        desk.open(None, program={"controller": None, "llm": model.config()})
        assert [await desk.ask(f"{n} " + "x" * 3000) for n in range(8)] == ["Yes."] * 8
    assert max(len(each.prompt) for each in model.requests) < 21_000
    assert [each["request"][0] for each in model.requests[-1].material["memory"]] == ["6"]
