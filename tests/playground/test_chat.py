import pytest
from langgraph import channels

from studio.playground.claims import journal_path
from studio.playground.records.runs import read_run
from studio.playground.records.threads import list_threads, read_thread
from studio.playground.starts import as_message, next_turn, repeat, rerun
from studio.playground.worker.journal import Saved, read_journal
from tests.support.projects import STREAMING, one_node
from tests.support.waiting import eventually

COUNTING = """\
from langgraph.config import get_store

def work(state):
    store, asked = get_store(), [m.text for m in state["messages"] if m.type == "human"]
    store.put(("asked",), asked[-1], {})
    return {"messages": [("ai", f"{'+'.join(asked)} {len(store.search(('asked',)))}")]}
"""


def test_turns_share_their_state_and_store_and_a_re_run_loses_no_later_turn(
    make_project, run, root
):
    project = make_project(one_node(COUNTING))
    first = run(project, "a", next_turn, None)
    second = run(project, "b", next_turn, first.thread)
    (root / "app/nodes.py").write_text("1 / 0\nwork = None")
    assert run(project, "lost", next_turn, first.thread).status == "failed"
    (root / "app/nodes.py").write_text(COUNTING)
    third = run(project, "c", next_turn, first.thread)
    assert (second.answer, third.answer) == ("a+b 2", "a+b+c 3")
    saved = [e for e in read_journal(journal_path(project, third.id)) if isinstance(e, Saved)]
    assert len(saved) == 4, "the last turn's end, and this turn's three"

    def conversation(thread):
        turns = read_thread(project, "graph", thread)
        return [(turn.message, *(said.text for said in turn.said)) for turn in turns]

    branch = run(project, "b", rerun, second, ("work", 1), None)
    assert run(project, "b", repeat, branch).thread == branch.thread
    assert conversation(branch.thread) == [("a", "a 1"), ("b", "a+b 2")]
    assert conversation(first.thread) == [("a", "a 1"), ("b", "a+b 2"), ("lost",), ("c", "a+b+c 3")]
    assert run(project, as_message("{other}"), next_turn, None).answer == "{other} 1"
    assert [thread.title for thread in list_threads(project, "graph")] == ["{other}", "b", "a"]


def test_a_message_takes_other_fields_along():
    assert as_message("안녕", '{"user": 7}') == '{"user": 7, "messages": "안녕"}'


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("DeltaChannel", "lambda old, new: sum(new, old)"), ("TranscriptChannel", "")],
)
def test_channels_that_store_only_each_steps_part_keep_their_past(
    make_project, run, name, arguments
):
    if not hasattr(channels, name):
        pytest.skip("This LangGraph has no such channel.")
    graph = f"""\
        from typing import Annotated, TypedDict
        from langchain_core.messages import AIMessage
        from langgraph.channels import {name}
        from langgraph.graph import START, StateGraph

        class State(TypedDict):
            messages: Annotated[list, {name}({arguments})]

        def work(state):
            return {{"messages": [AIMessage(str(len(state["messages"])))]}}

        graph = StateGraph(State).add_node(work).add_edge(START, "work").compile()
        """
    project = make_project({"app/graph.py": graph})
    thread = run(project, "a", next_turn, None).thread
    second = run(project, "b", next_turn, thread)
    assert run(project, "c", next_turn, thread).answer == "5"
    edited = '{"messages": [{"role": "user", "content": "only"}]}'
    assert run(project, "b", rerun, second, ("work", 1), edited).answer == "1"


def test_tokens_come_while_the_node_runs_and_outlast_a_cancel(make_project, start):
    project = make_project(one_node(STREAMING))
    active = start(project, "Hi", next_turn, None)
    eventually(
        lambda: [(m.node, m.text) for m in active.streamed.values()] == [("work", "One two ")]
    )
    active.cancel()
    active.wait()
    assert read_run(project, active.id).answer == "One two "
