from dataclasses import dataclass, field

import pytest
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph import types
from langgraph.types import Command
from pydantic import BaseModel

from studio.runtime.evaluation import AgentCallResult, ObservedAgentCallResult, RuntimeOutput
from studio.runtime.evaluation.projection import project

DATA, FILE = {"total": 3}, {"uri": "report.pdf"}
CHANNELS = {"output_text": "hi", "output_data": [DATA], "output_files": [FILE]}
CALL = {"name": "search", "args": {"q": "x"}, "id": "1", "type": "tool_call"}


@dataclass
class DataclassState:
    messages: list = field(default_factory=list)
    output_text: str = ""
    output_data: object = None
    output_files: object = None


class ModelState(BaseModel, extra="allow"):
    messages: list = []


def channels(output, input=None, **keys):
    context = project(output, input, **keys).context
    return context.output_text, context.output_data, context.output_files


@pytest.mark.parametrize(
    "output",
    [
        RuntimeOutput("hi", [DATA], [FILE]),
        RuntimeOutput("hi", DATA, FILE),
        AgentCallResult("hi", [DATA], [FILE]),
        ObservedAgentCallResult(AgentCallResult("hi", [DATA], [FILE])),
        CHANNELS,
        {"output": CHANNELS},
        {"output": RuntimeOutput("hi", DATA, FILE)},
        {**CHANNELS, "output": CHANNELS},
        {"output_text": "hi", "output": {**CHANNELS, "output_text": "inner"}},
        {"messages": [AIMessage("hi")], "output_data": DATA, "output_files": [FILE, "not a part"]},
        Command(update=CHANNELS, goto="next"),
        Command(update=list(CHANNELS.items())),
        Command(update=DataclassState(**CHANNELS)),
        [Command(update={"output_text": "draft"}), CHANNELS],
        DataclassState(**CHANNELS),
        ModelState(**CHANNELS),
    ],
)
def test_each_known_output_gives_text_data_and_files(output):
    assert channels(output) == ("hi", (DATA,), (FILE,))


@pytest.mark.parametrize(
    "messages",
    [
        [AIMessage("old"), HumanMessage("q"), AIMessage("hi"), ToolMessage("t", tool_call_id="1")],
        [AIMessage("hi"), HumanMessage("try again"), RemoveMessage("1")],
        AIMessage("hi"),
        AIMessageChunk("hi"),
        [ChatMessage("hi", role="assistant")],
        [{"role": "assistant", "content": "hi"}],
        {"type": "ai", "content": "hi"},
        [("user", "q"), ("ai", "hi")],
        [["assistant", "hi"]],
        ("assistant", "hi"),
        (HumanMessage("q"), AIMessage("hi")),
        [AIMessage([{"type": "reasoning", "text": "hm"}, "h", {"type": "text", "text": "i"}])],
    ],
)
def test_the_output_text_is_the_last_ai_message(messages):
    for output in (
        messages,
        {"messages": messages},
        Command(update={"messages": messages}),
        DataclassState(messages),
    ):
        assert channels(output) == ("hi", (), ())


@pytest.mark.skipif(not hasattr(types, "Overwrite"), reason="added after LangGraph 1.0")
def test_an_overwrite_is_read_through():
    messages = [AIMessage("hi")]
    for wrapped in (
        types.Overwrite(messages),
        {"__overwrite__": messages},
        {"type": "__overwrite__", "value": messages},
    ):
        assert channels({"messages": wrapped})[0] == "hi"


@pytest.mark.parametrize(
    "input",
    [
        "q",
        {"input_text": "q"},
        {"input": "q"},
        {"messages": "q"},
        {"messages": ["old", "q"]},
        {"messages": [SystemMessage("s"), HumanMessage("old"), HumanMessage("q"), AIMessage("a")]},
        {"messages": [{"role": "user", "content": [{"type": "text", "text": "q"}]}]},
        {"messages": [("human", "q")], "output_text": "a"},
        ModelState(messages=[HumanMessage("q")]),
        RuntimeOutput("q"),
    ],
)
def test_the_input_text_is_stated_or_the_last_human_message(input):
    assert project(None, input).context.input_text == "q"


def test_an_inputs_data_and_attachments_are_its_other_channels():
    image = {"type": "image", "url": "cat.png"}
    context = project(None, {"input_data": DATA, "messages": [HumanMessage([image])]}).context
    assert (context.input_text, context.input_data, context.input_files) == ("", (DATA,), (image,))


@pytest.mark.parametrize(
    "message",
    [
        AIMessage("", tool_calls=[CALL]),
        AIMessage([{"type": "tool_use", "name": "search", "id": "1"}], tool_calls=[CALL]),
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "1", "function": {"name": "search", "arguments": '{"q": "x"}'}}],
        },
        ("ai", [{"type": "tool_use", "name": "search", "input": {"q": "x"}, "id": "1"}]),
    ],
)
def test_tool_calls_are_output_data_in_one_shape(message):
    context, calls_tools = project({"messages": [message], "output_data": [DATA]}, None)
    assert (context.output_text, context.output_data, calls_tools) == ("", (DATA, CALL), True)


def test_an_earlier_turns_answer_is_not_this_nodes_output():
    history = [HumanMessage("q1"), AIMessage("a1"), HumanMessage("q2")]
    assert channels({"messages": history}, {"messages": history})[0] == ""
    assert channels({"messages": history[:2]}, {"messages": history[:2]})[0] == "a1"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("chosen", "chosen"),
        (HumanMessage("chosen"), "chosen"),
        ([AIMessage("chosen"), ToolMessage("t", tool_call_id="1")], "chosen"),
        ([{"type": "text", "text": "chosen"}], "chosen"),
        (RuntimeOutput("chosen"), "chosen"),
        (["two", "strings"], ""),
        (42, ""),
        (None, ""),
    ],
)
def test_a_key_names_the_only_field_that_holds_the_text(value, text):
    output = {"answer": value, "messages": [AIMessage("other")], "output_data": DATA}
    assert channels(output, output_key="answer") == (text, (DATA,), ())
    assert channels(Command(update=output), output_key="answer")[0] == text


def test_an_input_key_reads_any_kind_of_state():
    for state in ({"question": "q"}, ModelState(question="q", messages=["other"])):
        assert project(None, state, input_key="question").context.input_text == "q"


def test_blank_text_is_empty_and_other_text_is_untouched():
    assert channels(" \n\u3000")[0] == ""
    assert channels(" 답 \n")[0] == " 답 \n"


class Unknown:
    text = output_text = "looks like an output"

    def __str__(self):
        raise AssertionError("stringified")


@pytest.mark.parametrize(
    "output",
    [
        Unknown(),
        42,
        b"bytes",
        {"answer": "no rule names this field"},
        {"output_text": Unknown(), "output_data": [Unknown()], "messages": [Unknown()]},
        {"messages": [{"role": ["ai"], "content": "x"}, ("ai", Unknown())]},
        {"messages": [ToolMessage("a tool's", tool_call_id="1")]},
        Command(goto="next"),
        DataclassState,
    ],
)
def test_an_unknown_output_leaves_the_channels_empty(output):
    assert channels(output) == ("", (), ())
    assert project(output, None).context.output is output


def test_an_output_that_contains_itself_ends():
    looped = {}
    looped["output"] = looped
    assert channels(looped) == ("", (), ())
