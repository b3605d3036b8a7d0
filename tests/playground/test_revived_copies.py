from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.types import Command

from studio.playground.worker.copies import revived
from studio.playground.worker.values import to_json
from studio.runtime.tracing.content import captured


def test_a_runs_copy_and_a_traces_read_like_the_state_that_they_were_made_from():
    call = {"name": "find", "args": {"id": 1}, "id": "c1"}
    said = [
        HumanMessage("Hi"),
        AIMessage("", tool_calls=[call]),
        ToolMessage("ok", tool_call_id="c1"),
    ]
    for copied in (to_json, captured):
        state = revived(copied({"messages": said, "found": [Document("Friday")]}))
        assert [(type(each), each.text) for each in state["messages"]] == [
            (type(each), each.text) for each in said
        ]
        assert state.messages[1].tool_calls == said[1].tool_calls
        assert state.found[0].page_content == "Friday"
        assert revived(copied(Command(update={"a": "b"}))) == Command(update={"a": "b"})
