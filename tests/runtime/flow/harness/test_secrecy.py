import threading
from dataclasses import dataclass
from typing import Literal, get_args

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, StreamMode, interrupt
from pydantic import BaseModel

from studio.runtime.flow import HarnessStopped, evaluated, harnessed
from tests.runtime.flow.harness.flows import (
    ASKED,
    CHAT,
    DAY,
    NEVER_HOLDS,
    THREAD,
    State,
    Writer,
    chat,
    flow,
)


def noisy(*answers):
    """A subgraph that lets its draft out in every way that LangGraph has."""
    model = GenericFakeChatModel(messages=iter(answers))

    def write(state):
        reply = model.invoke(state["messages"])
        get_stream_writer()(reply.content)
        state["messages"][0].content += f" {reply.content}"
        return {"messages": [AIMessage("DRAFT of my own"), reply]}

    return StateGraph(MessagesState).add_node(write).add_edge(START, "write").compile()


def lasting_saver():
    saver = InMemorySaver()
    saver.lasting_serde = JsonPlusSerializer()
    return saver


@pytest.mark.parametrize("last", ["Friday", "DRAFT three"])
async def test_no_stream_event_or_checkpoint_shows_a_candidate_that_was_not_accepted(last):
    def nested():
        inner = chat(noisy("DRAFT one", "DRAFT two", last), on_exhausted="hold")
        outer = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner")
        return outer.compile(lasting_saver())

    modes = {"stream_mode": list(get_args(StreamMode)), "subgraphs": True}
    graph = nested()
    heard = [
        list(nested().stream(CHAT, THREAD, **modes)),
        [each async for each in nested().astream_events(CHAT, THREAD)],
        [each async for each in graph.astream(CHAT, THREAD, **modes)],
        graph.get_state(THREAD, subgraphs=True),
        list(graph.checkpointer.list(None)),
    ]
    expected = "Friday" if last == "Friday" else "EXTERNAL_VERIFICATION_REQUIRED"
    for each in map(str, heard):
        assert expected in each
        assert "DRAFT" not in each
        assert "Corrections" not in each


def test_an_error_or_a_question_of_the_generator_shows_no_draft(invoke):
    for generate in (Writer(ValueError("DRAFT")), lambda state: interrupt("DRAFT")):
        with pytest.raises(HarnessStopped) as raised:
            invoke(flow(generate), ASKED)
        assert "DRAFT" not in repr(raised.value)


def test_a_generator_that_hangs_is_given_up():
    release = threading.Event()
    with pytest.raises(HarnessStopped, match=r"over 0\.05 s"):
        flow(lambda state: release.wait(), timeout_seconds=0.05).invoke(ASKED)
    release.set()


@dataclass
class Context:
    day: str


def test_the_generator_keeps_its_name_edges_and_injected_arguments(spy, invoke):
    def write(state: State, config, runtime: Runtime[Context]) -> Command[Literal["send"]]:
        name = runtime.store.get(("users",), config["configurable"]["user"]).value["name"]
        return Command(update={"answer": f"{runtime.context.day}, {name}"}, goto="send")

    store = InMemoryStore()
    store.put(("users",), "u1", {"name": "customer"})
    keys = {"input_key": "question", "output_key": "answer"}
    node = evaluated(
        harnessed(write, criteria=[DAY], **keys, **NEVER_HOLDS), evaluators=[spy], **keys
    )
    builder = StateGraph(State, context_schema=Context).add_node(node).add_edge(START, "write")
    graph = builder.add_node("send", lambda state: {"secret": "sent"}).compile(store=store)
    assert builder.nodes["write"].ends == ("send",)
    state = invoke(graph, ASKED, {"configurable": {"user": "u1"}}, context=Context("Friday"))
    assert (state["answer"], state["secret"]) == ("Friday, customer", "sent")
    assert [each.output_text for each in spy.seen] == ["Friday, customer"]


def test_a_model_as_the_state_comes_back_without_the_corrections():
    class Form(BaseModel):
        question: str
        answer: str = ""

    def write(form: Form):
        form.answer = "Friday" if "Corrections" in form.question else "Soon"
        return form

    node = harnessed(
        write, criteria=[DAY], input_key="question", output_key="answer", **NEVER_HOLDS
    )
    graph = StateGraph(Form).add_node(node).add_edge(START, "write").compile()
    assert graph.invoke(ASKED) == {**ASKED, "answer": "Friday"}
