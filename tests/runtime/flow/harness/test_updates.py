"""What leaves the node, for each shape of update."""

import operator
from typing import Annotated, Any, TypedDict

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, Send

from studio.runtime.flow import HarnessStopped, NoPersonalData, harnessed
from studio.runtime.verification.review.records import Decision
from tests.runtime.flow.harness.flows import DAY, NEVER_HOLDS, THREAD, Writer

ASKED = ("user", "When?")
CALL = {"name": "Arrival", "args": {"note": "kim@example.com"}, "id": "c1"}


class Wide(TypedDict, total=False):
    messages: list
    answer: Any
    extra: Any


def returned(generate, messages=(ASKED,), **settings):
    node = harnessed(generate, criteria=[DAY], gates=[NoPersonalData()], **NEVER_HOLDS, **settings)
    return node({"messages": list(messages)})


@pytest.mark.parametrize(
    "update",
    [
        {"answer": "kim@example.com", "messages": [("ai", "Friday")]},
        {"answer": {"output": "Friday", "email": "kim@example.com"}},
        {"answer": {"role": "assistant", "content": "Friday", "to": "kim@example.com"}},
        {"structured_response": CALL["args"], "messages": [AIMessage("", tool_calls=[CALL])]},
        {
            "messages": [
                AIMessage("", tool_calls=[CALL]),
                ToolMessage("kim@example.com", tool_call_id="c1"),
            ]
        },
    ],
)
def test_the_whole_answer_meets_the_gates_wherever_it_is(update):
    with pytest.raises(HarnessStopped, match="personal data"):
        returned(lambda state: update)


def test_the_new_message_says_what_was_judged():
    update = {"answer": "Friday", "messages": [("ai", "Ask kim@example.com")]}
    assert returned(lambda state: update) == {"answer": "Friday", "messages": [("ai", "Friday")]}


def test_a_history_that_is_returned_stays_and_corrections_leave_every_field():
    history = [("user", "Hi"), ("ai", "Friday"), ASKED]

    def write(state):
        asked = state["messages"][-1][1]
        reply = ("ai", "Friday" if "Corrections" in asked else "Soon")
        return {
            "messages": [("system", "Be brief"), *state["messages"][1:], reply],
            "extra": [{"q": asked}],
        }

    assert returned(write, history) == {
        "messages": [("system", "Be brief"), ("ai", "Friday"), ASKED, ("ai", "Friday")],
        "extra": [{"q": "When?"}],
    }


def test_an_overwrite_stays_one_and_a_chat_may_have_any_name():
    class Talk(TypedDict):
        chat: Annotated[list, operator.add]

    def write(state):
        reply = ("ai", "Friday" if "Corrections" in state["chat"][0][1] else "Soon")
        return {"chat": {"__overwrite__": [*state["chat"], reply]}}

    node = harnessed(write, criteria=[DAY], input_key="chat", **NEVER_HOLDS)
    graph = StateGraph(Talk).add_node(node).add_edge(START, "write").compile()
    assert graph.invoke({"chat": [ASKED]}) == {"chat": [ASKED, ("ai", "Friday")]}


def test_an_edit_replaces_each_copy_of_the_answer_and_nothing_else(saver, inbox):
    sent = []

    def write(state):
        update = {"answer": "Soon", "extra": {"copy": "Soon", "other": ""}}
        messages = [*state["messages"], ("ai", " Soon\n")]
        return Command(update=update | {"messages": messages}, goto=Send("mail", {"body": "Soon"}))

    builder = StateGraph(Wide).add_node(harnessed(write, criteria=[DAY], max_retries=0))
    graph = (
        builder.add_node("mail", lambda it: sent.append(it)).add_edge(START, "write").compile(saver)
    )
    (notice,) = graph.invoke({"messages": [("ai", "Soon"), ASKED]}, THREAD)["__interrupt__"]
    inbox.decide(notice.value["review_id"], Decision(approved=True, text="Monday"))
    state = graph.invoke(None, THREAD)
    assert [text for _, text in state.pop("messages")] == ["Soon", "When?", "Monday"]
    assert state == {"answer": "Monday", "extra": {"copy": "Monday", "other": ""}}
    assert sent == [{"body": "Monday"}]


def test_an_answer_that_is_quoted_elsewhere_in_its_update_cannot_be_edited(saver, inbox):
    draft = "It comes when it comes, and no sooner."
    node = harnessed(lambda state: {"answer": draft, "extra": f"<p>{draft}</p>"}, criteria=[DAY])
    graph = StateGraph(Wide).add_node("write", node).add_edge(START, "write").compile(saver)
    graph.invoke({"messages": [ASKED]}, THREAD)
    assert [each.held.is_editable for each in inbox.page(["pending"], 9)] == [False]


def test_a_nodes_retry_policy_does_not_try_a_blocked_answer_again():
    writer = Writer("kim@example.com", "Friday")
    node = harnessed(writer, criteria=[DAY], gates=[NoPersonalData()], **NEVER_HOLDS)
    builder = StateGraph(Wide).add_node("write", node, retry_policy=RetryPolicy())
    with pytest.raises(HarnessStopped, match="personal data"):
        builder.add_edge(START, "write").compile().invoke({"messages": [ASKED]})
    assert len(writer.states) == 1
