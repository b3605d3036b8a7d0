import json
from dataclasses import dataclass, field

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.types import Command
from pydantic import BaseModel, Field, SecretStr

from studio.runtime.tracing import observe, record_output, trace
from studio.runtime.tracing.content import MAX_BYTES, MAX_TEXT_CHARS, captured


def test_content_is_kept_only_when_asked_for_and_as_it_was_then(recorder):
    for recorder.capture_content in (False, "yes", True):
        question = ["first"]
        with observe("search", input=question):
            question.append("second")
            record_output({"hits": 2})
    assert [(each.input, each.output) for each in recorder.observations] == [
        (None, None),
        (None, None),
        (["first"], {"hits": 2}),
    ]


def test_objects_give_their_fields_less_what_they_hide():
    @dataclass
    class Request:
        text: str
        token: str = field(repr=False)

    class Account(BaseModel):
        name: str
        key: SecretStr
        pin: str = Field(exclude=True)

    value = [Request("hi", "secret"), Account(name="a", key="secret", pin="secret"), b"secret"]
    assert captured(Command(update={"items": value}, goto="next")) == {
        "update": {"items": [{"text": "hi"}, {"name": "a", "key": "[SecretStr]"}, "[bytes]"]},
        "goto": "next",
    }


def test_exception_text_is_no_content():
    call = {"name": "search", "args": {"q": "x"}, "id": "1", "type": "tool_call"}
    failed = ToolMessage("ValueError('secret')", tool_call_id="1", status="error")
    assert captured([ValueError("secret"), AIMessage("", tool_calls=[call]), failed]) == [
        "[ValueError]",
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "[error]"},
    ]


def test_a_long_conversation_keeps_its_end():
    kept = captured([HumanMessage(f"{turn:1000}") for turn in range(500)])
    assert kept[0] == "[truncated]"
    assert [int(message["content"]) for message in kept[1:]] == list(range(492, 500))


def test_content_is_bounded_and_never_raises():
    @dataclass
    class Unreadable:
        text: str

        def __getattribute__(self, name):
            raise RuntimeError

    loop = []
    loop += [loop] * 100
    assert len(captured("가" * 10**6)) == MAX_TEXT_CHARS
    for large in (loop, ["가" * 5000] * 1000):
        assert len(json.dumps(captured(large), ensure_ascii=False).encode()) <= MAX_BYTES
    assert captured(Unreadable("a")) == "[Unreadable]"


def test_a_fixed_trace_id_joins_that_trace_and_no_other(recorder):
    with trace("outer", trace_id="A" * 32):
        for name in "ab":
            with trace(name, trace_id=name * 32):
                pass
    same, other, outer = recorder.observations
    assert [each.trace_id for each in (same, other, outer)] == ["a" * 32, "b" * 32, "a" * 32]
    assert (same.parent_id, other.parent_id) == (outer.id, None)
    with pytest.raises(ValueError, match="32 hex digits"):
        trace("turn", trace_id="request-7")
