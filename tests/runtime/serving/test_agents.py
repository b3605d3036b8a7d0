import asyncio
import datetime

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk

from studio.runtime import create_server
from studio.runtime.evaluation import AgentCallResult, ObservedAgentCallResult, RuntimeOutput
from studio.runtime.serving import AgentRequest, InputRequired, agent_card
from studio.runtime.serving.agents import as_agent
from studio.runtime.serving.answers import turn_end
from studio.runtime.serving.definition import Captured, capturing
from studio.runtime.serving.parts import Content
from tests.runtime.serving.calling import remark


class ThreeWays:
    def dispatch(self, request):
        return "dispatch"

    def invoke(self, request):
        return "invoke"

    async def stream(self, request):
        yield "str"
        yield AIMessageChunk("eam")


class Invokes:
    async def invoke(self, request):
        return "invoke"


class Streams:
    def stream(self, request):
        yield "draft"
        yield RuntimeOutput("final")


async def waits(request):
    return request.text


@pytest.mark.parametrize(
    ("agent", "whole", "streamed", "tokens"),
    [
        (lambda request: request.text, "hi", "hi", []),
        (waits, "hi", "hi", []),
        (ThreeWays(), "dispatch", "stream", ["str", "eam"]),
        (Invokes(), "invoke", "invoke", []),
        (Streams(), "final", "final", ["draft"]),
    ],
)
async def test_each_kind_of_agent_takes_a_turn_both_ways(agent, whole, streamed, tokens):
    agent, request, heard = as_agent(agent), AgentRequest("hi"), []
    assert (await agent.take_turn(request)).answer.text == whole
    end = await agent.take_turn(request, lambda draft, text: heard.append(text))
    assert (end.answer.text, heard) == (streamed, tokens)


@pytest.mark.parametrize(
    ("returned", "answer"),
    [
        (None, Content()),
        (RuntimeOutput(data={"id": [2**53 + 1]}), Content(data=({"id": ["9007199254740993"]},))),
        ({"output_text": ""}, Content()),
        (RuntimeOutput(data={"type": "tool_call"}), Content(data=({"type": "tool_call"},))),
        ({"output": {"output_text": "a"}, "secret": 1}, Content("a")),
        (AIMessage("a", tool_calls=[{"name": "t", "args": {}, "id": "1"}]), Content("a")),
        (ObservedAgentCallResult(AgentCallResult("a", [{"n": 1}])), Content("a", ({"n": 1},))),
        (
            RuntimeOutput("\ud800", {"on": datetime.date(2026, 1, 2), "x": float("nan")}),
            Content("?", ({"on": "2026-01-02", "x": None},)),
        ),
        (
            RuntimeOutput(files={"name": "a.txt", "bytes": b"a"}),
            Content(files=({"filename": "a.txt", "base64": "YQ=="},)),
        ),
    ],
)
def test_the_answer_is_what_evaluators_read(returned, answer):
    assert turn_end(returned).answer == answer


@pytest.mark.parametrize(
    "returned",
    [
        *({"total": 3}, 42, ["a"], RuntimeOutput(files={"name": "a"})),
        *({"output": {"total": 3}}, {"output_text": {"a": 1}}, {"messages": ["a"]}),
        {"messages": [AIMessage("a")], "__interrupt__": ["Sure?"]},
    ],
)
def test_a_value_that_holds_no_answer_is_an_error_and_not_an_empty_answer(returned):
    with pytest.raises((TypeError, ValueError), match=r"no answer in it|A file needs|has paused"):
        turn_end(returned)


def test_a_childs_question_is_the_turns_question():
    assert turn_end(AgentCallResult("Which?", input_required=True)) == InputRequired("Which?")


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        (InputRequired("Which?"), InputRequired("Which?")),
        ("Whole.", Content("Whole.")),
        ({"output_data": {"n": 1}}, Content("Checking.", ({"n": 1},))),
    ],
)
async def test_what_a_generator_returns_ends_its_turn(returned, said):
    def agent(request):
        yield "Checking."
        return returned

    end = await as_agent(agent).take_turn(AgentRequest("hi"))
    assert getattr(end, "answer", end) == said


async def test_an_agents_own_cancelled_task_is_its_failure(serve):
    async def agent(request):
        raise asyncio.CancelledError

    assert remark(await (await serve(agent)).send())[1] == "AGENT_FAILED"


async def test_an_agent_that_raises_stop_iteration_does_not_hang():
    with pytest.raises(RuntimeError):
        await as_agent(lambda request: next(iter(()))).take_turn(AgentRequest("hi"))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"agent": "text"}, "must be a function"),
        ({"agent": Invokes}, "Pass an instance"),
        ({"agent": lambda: 1}, "must take one argument"),
        ({"card": "name"}, "agent_card"),
        ({"card": agent_card(" ")}, "needs a name"),
        ({"output_key": "reply"}, "for a compiled flow"),
        ({"upstream_parts_policy": "merge"}, '"replace" or "append"'),
        ({"evaluator_timeout_seconds": 0}, "evaluator_timeout_seconds"),
        ({"token": ""}, "not empty"),
        ({"task_retention_days": 0}, "above 0"),
    ],
)
async def test_mistakes_are_refused_before_anything_is_served(arguments, complaint):
    with capturing(), pytest.raises((TypeError, ValueError), match=complaint):
        await create_server(**{"card": agent_card("a"), "agent": waits} | arguments)


async def test_a_capture_is_handed_the_agent_while_its_maker_waits(spy):
    async def hold(served):
        request = AgentRequest("hi", ({"documents": [1]},))
        await served.score(request, await served.agent.take_turn(request))

    with capturing(hold), pytest.raises(Captured):
        await create_server(card=agent_card("a"), agent=waits, evaluators=[spy])
    (context,) = spy.seen
    assert (context.input_text, context.input["documents"], context.output) == ("hi", [1], "hi")
