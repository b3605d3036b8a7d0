import operator
from typing import Annotated, Any, TypedDict

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, ValidationError

from studio.runtime.evaluation.projection import project
from studio.runtime.serving import AgentRequest, TurnFailed
from studio.runtime.serving.agents import as_agent
from studio.runtime.serving.flows.inputs import request_input
from studio.runtime.serving.parts import Content
from tests.runtime.serving import calling

PICTURE = {"media_type": "image/png", "base64": "YQ=="}


def state(**fields):
    return TypedDict("State", fields, total=False)


def chain(schema, *nodes, pause_before=None, **schemas):
    builder = StateGraph(schema, **schemas)
    builder.add_sequence([(f"n{index}", node) for index, node in enumerate(nodes)])
    return builder.add_edge(START, "n0").compile(interrupt_before=pause_before)


def served(graph, **options):
    return as_agent(graph, **options).kept_in(InMemorySaver(), "")


def speaker(text):
    return lambda s: {"messages": [GenericFakeChatModel(messages=iter([text])).invoke("x")]}


def reply_to(question, text="", data=()):
    return AgentRequest(text, data, resumed=True, state=question.state)


@pytest.mark.parametrize(
    ("fields", "request_", "given"),
    [
        ({"n": int, "q": str}, AgentRequest("hi"), {"q": "hi"}),
        ({"n": int, "q": str}, AgentRequest("hi", ({"n": 2},)), {"q": "hi", "n": 2}),
        ({"q": str}, AgentRequest("see the data", ({"q": "hi"},)), {"q": "hi"}),
        ({"n": int}, AgentRequest("see the data", ({"n": 2},)), {"n": 2}),
        ({"q": str, "input_data": list}, AgentRequest("hi"), {"q": "hi", "input_data": []}),
        ({"input_files": list}, AgentRequest(files=(PICTURE,)), {"input_files": [PICTURE]}),
    ],
)
def test_a_message_fills_the_flows_input(fields, request_, given):
    assert request_input(chain(state(**fields), lambda s: {}), request_) == given


def test_a_value_that_a_models_field_refuses_is_the_callers_mistake():
    class Order(BaseModel):
        q: str
        n: int

    graph = chain(Order, lambda s: {})
    assert request_input(graph, AgentRequest("hi", ({"n": "2"},))) == {"q": "hi", "n": "2"}
    with pytest.raises(TurnFailed, match="this value of n"):
        request_input(graph, AgentRequest("hi", ({"n": "two"},)))


def test_files_join_the_human_message():
    graph = chain(MessagesState, lambda s: {})
    (message,) = request_input(graph, AgentRequest("hi", files=(PICTURE,)))["messages"]
    assert [block["type"] for block in message.content] == ["text", "image"]


@pytest.mark.parametrize(
    "request_", [AgentRequest("hi"), AgentRequest(data=({"m": 1},)), AgentRequest(files=(PICTURE,))]
)
def test_a_message_that_fills_nothing_is_refused_with_the_fields(request_):
    with pytest.raises(TurnFailed, match="fields: n") as refusal:
        request_input(chain(state(n=int), lambda s: {}), request_)
    assert refusal.value.code == "INVALID_INPUT"


@pytest.mark.parametrize(
    ("update", "options", "answer"),
    [
        ({"messages": [("ai", "a")]}, {}, Content("a")),
        ({"messages": [("ai", "notes")], "answer": "a"}, {}, Content("a")),
        ({"output_text": "a", "output_data": [{"n": 1}]}, {}, Content("a", ({"n": 1},))),
        ({"reply": "a", "output_data": [{"n": 1}]}, {}, Content("a", ({"n": 1},))),
        ({"result": {"n": 1}}, {}, Content(data=({"n": 1},))),
        (
            {"messages": [("ai", "{}")], "structured_response": {"n": 1}},
            {},
            Content("", ({"n": 1},)),
        ),
        ({"output": 3}, {}, Content(data=({"value": 3},))),
        ({"poem": "a", "output_text": "notes"}, {"output_key": "poem"}, Content("a")),
        ({"poem": "", "messages": [("ai", "notes")]}, {"output_key": "poem"}, Content()),
    ],
)
async def test_only_the_answer_leaves_and_evaluators_read_the_same(update, options, answer):
    schema = state(q=str, secret=str, **dict.fromkeys(update, Any))
    agent = served(chain(schema, lambda s: update | {"secret": "key"}), **options)
    end = await agent.take_turn(AgentRequest("hi"))
    seen = project(end.output, None).context
    assert end.answer == answer == Content(seen.output_text, seen.output_data)
    assert seen.output["secret"] == "key"


async def test_an_output_schema_states_the_answer_and_without_any_the_flow_is_refused():
    class Order(BaseModel):
        q: str = ""
        total: int = 0
        unit: str = ""

    def price(order):
        return {"total": 3, "unit": "won"}

    with pytest.raises(ValueError, match=r"q, total, unit\? Name it with output_key"):
        as_agent(chain(Order, price))
    graph = chain(Order, price, output_schema=state(total=int, unit=str))
    end = await served(graph).take_turn(AgentRequest("hi"))
    assert end.answer == Content(data=({"total": 3, "unit": "won"},))


@pytest.mark.parametrize("field", ["messages", "answer"])
async def test_an_earlier_tasks_answer_is_not_given_again(field):
    class Chat(MessagesState):
        answer: str

    def answer_once(chat):
        first = {"messages": [("ai", "a")]} if field == "messages" else {"answer": "a"}
        return first if len(chat["messages"]) == 1 else {"messages": []}

    agent = served(chain(Chat, answer_once))
    answers = [(await agent.take_turn(AgentRequest("hi"))).answer.text for _ in range(2)]
    assert answers == ["a", ""]


async def test_a_draft_written_before_a_pause_is_the_answer_after_it():
    def approve(chat):
        return {"messages": [("user", str(interrupt({"question": "Send?", "to": "x"})))]}

    agent = served(chain(MessagesState, lambda s: {"messages": [("ai", "draft")]}, approve))
    question = await agent.take_turn(AgentRequest("hi"))
    assert question.question == Content("Send?", ({"question": "Send?", "to": "x"},))
    end = await agent.take_turn(reply_to(question, data=({"value": False},)))
    assert (end.answer.text, end.output["messages"][-1].content) == ("draft", "False")


async def test_parallel_interrupts_are_asked_one_by_one():
    builder = StateGraph(state(q=str, result=Annotated[list, operator.add]))
    for name in "ab":
        builder.add_node(name, lambda s, name=name: {"result": [name + interrupt(name)]})
        builder.add_edge(START, name)
    agent = served(builder.compile())
    first = await agent.take_turn(AgentRequest("hi"))
    second = await agent.take_turn(reply_to(first, first.text.upper()))
    end = await agent.take_turn(reply_to(second, second.text.upper()))
    assert sorted(end.answer.data[0]["value"]) == ["aA", "bB"]


async def test_a_node_may_ask_twice_and_a_breakpoint_takes_any_message():
    def ask(s):
        return {"answer": interrupt("one") + interrupt("two")}

    agent = served(chain(state(q=str, answer=str), ask, pause_before=["n0"]))
    end, asked = await agent.take_turn(AgentRequest("hi")), []
    for text in ("go", "1", "2"):
        asked.append(end.text[:8])
        end = await agent.take_turn(reply_to(end, text))
    assert (asked, end.answer.text) == (["The flow", "one", "two"], "12")


async def test_a_functional_flow_is_served_too():
    @entrypoint()
    def flow(text):
        return text + interrupt("And?")

    agent = served(flow)
    question = await agent.take_turn(AgentRequest("a"))
    assert (await agent.take_turn(reply_to(question, "b"))).answer.text == "ab"


@pytest.mark.parametrize(
    ("options", "streamed"), [({}, "the answer"), ({"stream_from": ["n0"]}, "a plan")]
)
async def test_tokens_stream_only_from_nodes_that_can_end_the_flow(options, streamed):
    agent, tokens = (
        served(chain(MessagesState, speaker("a plan"), speaker("the answer")), **options),
        [],
    )
    await agent.take_turn(AgentRequest("hi"), lambda draft, text: tokens.append(text))
    assert len(tokens) > 1
    assert "".join(tokens) == streamed


@pytest.mark.parametrize("echo", ["subgraph", "whole state"])
async def test_an_earlier_answer_that_is_only_passed_on_is_not_this_tasks(serve, echo):
    class Chat(MessagesState):
        answer: str

    def node(s):
        own = (
            {"answer": "Paid."} if s["messages"][-1].text == "pay" else {"messages": [("ai", "9")]}
        )
        return own if echo == "subgraph" else {**s, **own}

    caller = await serve(chain(Chat, chain(Chat, node) if echo == "subgraph" else node))
    tasks = [await caller.send(said, contextId="c") for said in ("pay", "hours", "pay", "pay")]
    assert list(map(calling.text, tasks)) == ["Paid.", "9", "Paid.", "Paid."]


async def test_a_state_that_its_model_refuses_does_not_end_the_conversation():
    class Order(BaseModel):
        question: str
        amount: int
        answer: str = ""

    agent = served(
        chain(
            Order,
            lambda s: {"amount": "lots" if s.question == "spoil" else s.amount + 1},
            lambda s: {"answer": f"{s.amount} in all"},
        )
    )
    with pytest.raises(TurnFailed, match="needs a valid amount"):
        await agent.take_turn(AgentRequest("add"))
    assert (await agent.take_turn(AgentRequest("add", ({"amount": 1},)))).answer.text == "2 in all"
    with pytest.raises(ValidationError):
        await agent.take_turn(AgentRequest("spoil"))
    assert (await agent.take_turn(AgentRequest("add"))).answer.text == "3 in all"


async def test_a_planner_inside_the_last_subgraph_does_not_stream():
    tokens, inner = [], chain(MessagesState, speaker("a plan"), speaker("the answer"))
    agent = served(chain(MessagesState, inner))
    await agent.take_turn(AgentRequest("hi"), lambda _, text: tokens.append(text))
    assert "".join(tokens) == "the answer"


@pytest.mark.parametrize("data", [{"total": 3}, {"output": 5, "unit": "kg"}, {"messages": 3}])
async def test_evaluators_read_the_data_that_an_entrypoint_sent(data):
    end = await served(entrypoint()(lambda asked: data)).take_turn(AgentRequest("hi"))
    assert end.answer.data == project(end.output, None).context.output_data == (data,)
