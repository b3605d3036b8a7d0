import json
from datetime import date
from decimal import Decimal

import pytest

from studio.playground.claims import journal_path
from studio.playground.protocol import Change
from studio.playground.records.visits import read_visit
from studio.playground.starts import rerun
from studio.playground.worker.edits import revive
from studio.playground.worker.values import to_json
from studio.workspace.errors import InvalidInput, NotRunnable
from tests.support.projects import one_node
from tests.support.records import read_changes

HEAD = """\
import operator, threading
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send
from pydantic import BaseModel

class Doc(BaseModel):
    title: str

class State(TypedDict):
    topic: str
    seen: Annotated[list, operator.add]
    doc: Doc
    odd: Any

def step(name):
    return lambda state: {"seen": [f"{name}:{state['topic']}"]}

builder = StateGraph(State)
"""
LOOP = """
builder.add_node("a", lambda state: {"doc": Doc(title="T"), "odd": {(1, 2): {3}}})
builder.add_node("b", lambda s: {"seen": [f"{s['topic']} {s['doc']!r} {s['odd']}"]})
builder.add_edge(START, "a").add_edge("a", "b")
graph = builder.add_conditional_edges("b", lambda s: END if len(s["seen"]) > 2 else "b").compile()
"""
NESTED = """
inner = StateGraph(State).add_sequence([("x", step("x")), ("y", step("y"))]).add_edge(START, "x")
builder.add_node("sub", inner.compile()).add_node("beside", step("beside")).add_node("z", step("z"))
builder.add_edge(START, "sub").add_edge(START, "beside").add_edge(["sub", "beside"], "z")
graph = builder.compile()
"""
FAN_OUT = """
builder.add_node("each", step("each"))
builder.add_conditional_edges(START, lambda s: [Send("each", {"topic": t}) for t in "pqr"])
graph = builder.compile()
"""


@pytest.fixture
def again(run):
    def again(project, record, node, number=1, **edits):
        shown = read_visit(project, record.id, (node, number)).input
        return run(project, record.input, rerun, record, (node, number), json.dumps(shown | edits))

    return again


def keys(record):
    return [visit.key for visit in record.visits]


def test_a_loop_goes_on_from_one_visit_with_the_same_objects_and_the_code_as_it_is_now(
    make_project, run, again, root
):
    project = make_project({"app/graph.py": HEAD + LOOP})
    first = run(project, "Cats")
    source = HEAD.replace("title: str", "title: str\n    rank: int = 7") + LOOP
    (root / "app/graph.py").write_text(source.replace("{s['topic']} ", "new "))
    second = again(project, first, "b", 2)
    assert (second.rerun_of, second.rerun_from, second.edited) == (first.id, ("b", 2), False)
    assert keys(second) == [("b", 2), ("b", 3)]
    assert second.output["seen"] == [
        "Cats Doc(title='T') {(1, 2): {3}}",
        *["new Doc(title='T', rank=7) {(1, 2): {3}}"] * 2,
    ]

    # It needs nothing of the first run, and an edit replaces what a reducer would add to.
    journal_path(project, first.id).unlink()
    third = again(project, second, "b", 3, doc={"title": "U"}, seen=["one", "two"])
    assert (third.edited, keys(third)) == (True, [("b", 3)])
    assert third.output["seen"] == ["one", "two", "new Doc(title='U', rank=7) {(1, 2): {3}}"]
    with pytest.raises(NotRunnable, match="weren't kept"):
        again(project, first, "b")


def test_inside_a_subgraph_neither_its_earlier_nodes_nor_a_parallel_branch_run_again(
    make_project, run, again
):
    project = make_project({"app/graph.py": HEAD + NESTED})
    first = run(project, "Cats")
    second = again(project, first, "sub/y", topic="Dogs")
    assert keys(second) == [("sub", 1), ("sub/y", 1), ("z", 1)]
    assert second.output["seen"] == ["beside:Cats", "x:Cats", "y:Dogs", "z:Dogs"]
    assert [node for node, _ in keys(again(project, first, "sub"))] == [
        "sub",
        "sub/x",
        "sub/y",
        "z",
    ]


def test_a_subgraph_that_keeps_its_state_between_calls_runs_again(make_project, run, again):
    pytest.importorskip("langgraph._internal._replay", reason="This LangGraph can't replay one.")
    source = """
inner = StateGraph(State).add_node("x", step("x")).add_edge(START, "x")
builder.add_node("sub", inner.compile(checkpointer=True)).add_edge(START, "sub")
builder.add_conditional_edges("sub", lambda s: END if len(s["seen"]) > 2 else "sub")
graph = builder.compile()
"""
    project = make_project({"app/graph.py": HEAD + source})
    first = run(project)
    second = again(project, first, "sub", 2)
    assert (keys(second), second.output) == ([("sub", 2), ("sub/x", 2)], first.output)


def test_one_of_several_sends_runs_again_with_its_own_argument(make_project, run, again):
    project = make_project({"app/graph.py": HEAD + FAN_OUT})
    first = run(project)
    visit = next(
        v for v in first.visits if read_visit(project, first.id, v.key).input == {"topic": "q"}
    )
    second = again(project, first, *visit.key, topic="Q")
    assert (keys(second), second.output["seen"]) == ([visit.key], ["each:p", "each:Q", "each:r"])
    assert read_changes(project, second.id) == {
        visit.key: (Change("seen", "merged", None, ["each:Q"]),)
    }


def test_what_a_node_changed_in_place_is_shown_and_is_there_again(make_project, run, again):
    source = """
builder.add_sequence([
    ("a", lambda state: {"odd": {"k": 1}}),
    ("b", lambda state: state["odd"].update(lang="ko")),
    ("c", lambda state: {"topic": str(state["odd"])}),
])
graph = builder.add_edge(START, "a").compile()
"""
    project = make_project({"app/graph.py": HEAD + source})
    first = run(project)
    assert read_changes(project, first.id)["b", 1] == (
        Change("odd", "replaced", {"k": 1}, {"k": 1, "lang": "ko"}),
    )
    assert again(project, first, "c").output == first.output


def test_a_retried_visit_keeps_its_number_and_its_own_tasks_run_again(make_project, run, again):
    source = """
import pathlib
from langgraph.func import task
from langgraph.types import RetryPolicy

@task
def shout(text): return text.upper()

def flaky(state):
    loud = shout(state["topic"]).result()
    if not pathlib.Path("tried").exists():
        pathlib.Path("tried").touch()
        raise ConnectionError
    return {"seen": [loud]}

builder.add_node(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
graph = builder.add_edge(START, "flaky").compile()
"""
    project = make_project({"app/graph.py": HEAD + source})
    second = again(project, run(project), "flaky", 2, topic="edited")
    assert (keys(second), second.output["seen"]) == ([("flaky", 2)], ["EDITED"])


def test_a_node_that_raised_runs_again_once_mended_with_edited_messages(
    make_project, run, again, root
):
    project = make_project(one_node("def work(state): 1 / 0"))
    first = run(project)
    (root / "app/nodes.py").write_text(
        "def work(s): return {'messages': [('ai', '+'.join(m.text for m in s['messages']))]}"
    )
    (asked,) = read_visit(project, first.id, ("work", 1)).input["messages"]
    messages = [{"role": "system", "content": "Be brief"}, asked | {"content": "안녕"}]
    assert again(project, first, "work", messages=messages).answer == "Be brief+안녕"


def test_what_cannot_run_again_is_explained(make_project, run, again, root):
    project = make_project(
        {"app/graph.py": HEAD + LOOP.replace("{(1, 2): {3}}", "threading.Lock()")}
    )
    first = run(project)
    assert "`odd` couldn't be kept (cannot pickle" in again(project, first, "b").failure.message
    assert "no field `topc`" in again(project, first, "a", topc="x").failure.message
    with pytest.raises(InvalidInput, match="edited state starts with"):
        run(project, "Hi", rerun, first, ("a", 1), "{topic}")
    (root / "app/graph.py").write_text(HEAD + LOOP.replace('"a"', '"c"'))
    assert again(project, first, "a").failure.code == "node_gone"


def test_an_edit_keeps_types_and_what_was_too_long_to_show():
    original = {"on": date(2020, 1, 2), "pair": (1, Decimal(2)), 3: object(), "long": [1, 2, 3]}
    shown = to_json(original) | {"long": [1, "…"]}
    original["text"], shown["text"] = "one two three", "one t…"
    typed = shown | {"text": "1 t…", "on": "2021-03-04", "pair": [True, "2.5"], "long": [0, 1, "…"]}
    assert revive(original, shown, typed) == {
        "on": date(2021, 3, 4),
        "pair": (True, Decimal("2.5")),
        3: original[3],
        "long": [0, 1, 2, 3],
        "text": "1 two three",
    }
