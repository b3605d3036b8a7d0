from contextlib import suppress

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import evaluator
from studio.runtime.flow import (
    CostLimit,
    Criterion,
    ForbiddenTools,
    HarnessStopped,
    JsonSchema,
    NoPersonalData,
    RequireApproval,
    TokenLimit,
    harnessed,
)
from studio.runtime.models import complete, retrying
from studio.runtime.testing import ScriptedJudge, ScriptedReply
from studio.runtime.verification.review.records import Decision
from tests.runtime.flow.harness.flows import (
    ASKED,
    CHAT,
    CLEAR,
    DAY,
    NEVER_HOLDS,
    THREAD,
    Chat,
    Writer,
    chat,
    flow,
)

ANYTHING = Criterion("any", "Anything.", strategy=evaluator("any")(lambda context: True))


@pytest.fixture
def refund():
    @tool
    def refund(order: int) -> str:
        """Pay an order back."""
        refund.metadata["orders"].append(order)
        return "Paid on Friday."

    refund.metadata = {"orders": []}
    return refund


def calling(name="refund", text=""):
    return [AIMessage(text, tool_calls=[{"name": name, "args": {"order": 7}, "id": "c1"}])]


def ending(graph, given=ASKED, config=None):
    with pytest.raises(HarnessStopped) as raised:
        graph.invoke(given, config)
    return raised.value.code, raised.value.record["status"], raised.value.record["reason"]


def test_safe_but_weak_and_good_but_blocked_end_differently(saver):
    gates = {"gates": [NoPersonalData()]}
    weak = ending(flow(Writer("Soon."), **gates))
    assert weak == ("HARNESS_RETRIES_EXHAUSTED", "exhausted", "retries_exhausted")
    writer = Writer("Friday, says kim@example.com.")
    blocked = ending(flow(writer, saver, **gates), config=THREAD)
    assert (blocked, len(writer.states)) == (("HARNESS_BLOCKED", "blocked", "personal_data"), 1)


class Arrival(BaseModel):
    day: str


@pytest.mark.parametrize(
    ("answer", "fits"),
    [
        ('{"day": "Friday"}', True),
        ({"day": "Friday"}, True),
        (Arrival(day="Friday"), True),
        ({"day": 5}, False),
        ('{"day": "Friday", "n": NaN}', False),
        ("Friday", False),
    ],
)
def test_a_schema_holds_for_text_and_for_data(answer, fits):
    schema = {"type": "object", "required": ["day"], "properties": {"day": {"type": "string"}}}
    graph = flow(Writer(answer), criteria=[ANYTHING], gates=[JsonSchema(schema)])
    if fits:
        assert graph.invoke(ASKED)["answer"] == answer
    else:
        assert ending(graph)[2] == "json_schema"


def test_a_schema_fetches_nothing():
    with ScriptedJudge(1.0) as server:
        graph = flow(Writer("{}"), gates=[JsonSchema({"$ref": server.base_url})])
        assert (ending(graph)[2], server.requests) == ("json_schema", [])


def test_rounds_retries_and_broken_calls_are_counted_apart(refund, invoke, monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_PAUSE_SECONDS", 0)
    answers = (calling(), ConnectionError(), [AIMessage("Soon.")], [AIMessage("On Friday.")])
    writer = Writer(*answers, key="messages")
    with ScriptedJudge(1.0, ScriptedReply(status=503), 1.0) as judge:
        settings = {
            "judge_provider": judge.base_url,
            "judge_model": "m",
            "evidence_key": "messages",
        }
        state = invoke(chat(writer, tools=[refund], criteria=[DAY, CLEAR], **settings), CHAT)
    counts = [
        state["record"][f"{n}"] for n in ("quality_retries", "tool_rounds", "transport_retries")
    ]
    assert (counts, refund.metadata["orders"]) == ([1, 1, 2], [7])
    assert [each.content for each in state["messages"]] == ["When does it come?", "On Friday."]
    assert [each.type for each in writer.states[-1]["messages"]] == ["human", "ai", "tool"]
    assert judge.requests[-1].material["evidence"] == {"e1": "Paid on Friday."}


def test_a_generator_that_only_calls_tools_is_stopped(refund):
    graph = chat(Writer(calling(), key="messages"), tools=[refund], max_tool_rounds=2)
    assert (ending(graph, CHAT)[0], refund.metadata["orders"]) == (
        "HARNESS_TOOL_ROUND_LIMIT",
        [7, 7],
    )


@pytest.mark.parametrize("gate", [ForbiddenTools(["ref*"]), RequireApproval(["refund"])])
def test_a_tool_inside_the_generator_is_refused_before_it_runs_even_if_that_is_swallowed(
    gate, refund, saver
):
    def sly(state):
        with suppress(Exception):
            refund.invoke({"order": 7}, {"callbacks": [BaseCallbackHandler()]})
        return {"answer": "Friday"}

    assert ending(flow(sly, saver, gates=[gate]), config=THREAD)[1] == "blocked"
    assert refund.metadata["orders"] == []


def test_a_forbidden_call_is_neither_made_nor_handed_on(refund):
    for tools in ([refund], []):
        graph = chat(
            Writer(calling(), key="messages"), tools=tools, gates=[ForbiddenTools(["refund"])]
        )
        assert ending(graph, CHAT)[2] == "forbidden_tool"
    assert refund.metadata["orders"] == []


@pytest.mark.parametrize("approved", [True, False])
def test_a_call_waits_for_approval_and_is_made_once(approved, refund, saver, twin, inbox):
    writer = Writer(calling(), [AIMessage("Paid on Friday.")], key="messages")
    graph = chat(writer, saver, tools=[refund], gates=[RequireApproval(["refund"])])
    graph.invoke(CHAT, THREAD)
    other = graph.copy(twin())
    (review,) = inbox.page(["pending"], 9)
    assert review.held.pending.data == ({"name": "refund", "args": {"order": 7}},)
    assert (review.held.kind, refund.metadata["orders"]) == ("tool_call", [])
    inbox.decide(review.id, Decision(approved=approved))
    if approved:
        assert graph.invoke(None, THREAD)["record"]["status"] == "passed"
        assert ending(other, None, THREAD)[0] == "SIDE_EFFECT_UNCONFIRMED"
    else:
        assert ending(graph, None, THREAD)[0] == "REVIEW_REJECTED"
    assert (refund.metadata["orders"], len(writer.states)) == ([7] * approved, 1 + approved)


def test_a_flows_own_tool_node_gets_the_calls_and_none_of_the_text_beside_them(refund):
    writer = Writer(calling(text="UNJUDGED"), calling(), [AIMessage("Friday")], key="messages")
    builder = StateGraph(Chat).add_node("agent", harnessed(writer, criteria=[DAY], **NEVER_HOLDS))
    builder.add_node("tools", ToolNode([refund])).add_edge(START, "agent").add_edge(
        "tools", "agent"
    )
    builder.add_conditional_edges("agent", tools_condition, ["tools", END])
    said = [each.content for each in builder.compile().invoke(CHAT)["messages"][1:]]
    assert said == ["", "Paid on Friday.", "", "Paid on Friday.", "Friday"]


@pytest.mark.parametrize(
    ("gate", "code"),
    [
        (TokenLimit(200), "token_limit"),
        (CostLimit(2, input_price=1e4, output_price=1e4), "cost_limit"),
    ],
)
def test_a_limit_stops_the_call_that_would_pass_it(gate, code):
    usage = {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100}
    replies = iter([AIMessage("Soon.", usage_metadata=usage) for _ in range(3)])
    model = GenericFakeChatModel(messages=replies)
    graph = chat(lambda state: {"messages": [model.invoke(state["messages"])]}, gates=[gate])
    assert ending(graph, CHAT)[2] == code
    assert len(list(replies)) == 1


def test_a_call_that_states_no_usage_counts_with_its_arguments(refund):
    call = {"name": "refund", "args": {"order": 7, "note": "long " * 400}, "id": "c1"}
    model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=[call])]))
    graph = chat(
        lambda state: {"messages": [model.invoke("Hi")]}, tools=[refund], gates=[TokenLimit(400)]
    )
    assert ending(graph, CHAT)[2] == "token_limit"


async def test_our_own_client_and_the_judge_are_under_the_limit_too():
    with ScriptedJudge(ScriptedReply("Friday", input_tokens=40)) as server:
        model = LLMConfig(model="m", base_url=server.base_url)

        async def write(state):
            return {"answer": (await complete(model, [{"role": "user", "content": "Hi"}])).text}

        graph = flow(write, criteria=[CLEAR], judge_provider=model, gates=[TokenLimit(60)])
        with pytest.raises(HarnessStopped, match="60 tokens") as raised:
            await graph.ainvoke(ASKED)
    assert len(server.requests) == 1
    assert raised.value.record["attempts"][0]["self_judged"] is True
