import pytest

from studio.playground.protocol import Change, Question
from studio.playground.records.runs import Answer
from studio.playground.starts import read_answer, rerun, resume
from studio.workspace.errors import Conflict, InvalidInput
from tests.support.records import read_changes

ASKING = """\
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict):
    topic: str
    seen: Annotated[list, operator.add]

def twice(state):
    return {"seen": [interrupt("first?"), interrupt({"then": "second?"})]}

inner = StateGraph(State).add_node("ask", lambda s: {"seen": [interrupt("inner?")]})
inner = inner.add_edge(START, "ask").compile()
builder = StateGraph(State).add_node("begin", lambda state: print("began")).add_node(twice)
builder.add_node("sub", lambda state: {"seen": inner.invoke({})["seen"]})
builder.add_edge(START, "begin").add_edge("begin", "twice")
"""


@pytest.fixture
def answer(run):
    def answer(project, record, **by_node):
        typed = {q.id: by_node.get(q.node.replace("/", "_"), "") for q in record.questions if q.id}
        return run(project, record.input, resume, record, typed)

    return answer


def waiting(record):
    return {question.node: question.value for question in record.questions}


def test_a_run_goes_on_in_its_own_record_through_one_question_after_another(
    make_project, run, answer, root
):
    project = make_project({"app/graph.py": ASKING + "graph = builder.compile()"})
    first = run(project)
    assert (first.status, waiting(first)) == ("interrupted", {"twice": "first?"})
    with pytest.raises(InvalidInput, match="empty"):
        answer(project, first)

    # Code that is broken for now costs neither the run nor its question.
    (root / "app/graph.py").write_text(ASKING + "graph = builder.compile()\n1 / 0")
    broken = answer(project, first, twice="yes")
    assert (broken.status, broken.questions, broken.answers) == ("interrupted", first.questions, ())
    assert "ZeroDivisionError" in broken.failure.message
    (root / "app/graph.py").write_text(ASKING + "graph = builder.compile()")

    second = answer(project, broken, twice="False")
    assert (waiting(second), second.failure) == ({"twice": {"then": "second?"}}, None)
    last = answer(project, second, twice="네")
    assert (last.id, last.status, last.output["seen"]) == (first.id, "completed", [False, "네"])
    assert [(v.key, v.status) for v in last.visits] == [
        (("begin", 1), "completed"),
        (("twice", 1), "completed"),
    ]
    assert last.answers == (
        Answer("twice", "first?", False),
        Answer("twice", {"then": "second?"}, "네"),
    )
    assert last.log.count("began") == 1
    with pytest.raises(Conflict):
        answer(project, second, twice="again")

    assert waiting(run(project, "Hi", rerun, last, ("twice", 1), None)) == {"twice": "first?"}


def test_parallel_questions_are_answered_one_at_a_time(make_project, run, answer):
    source = ASKING + 'graph = builder.add_edge("begin", "sub").compile()'
    project = make_project({"app/graph.py": source})
    record = run(project)
    assert waiting(record) == {"twice": "first?", "sub/ask": "inner?"}
    record = answer(project, record, sub_ask="[1]")
    assert waiting(record) == {"twice": "first?"}
    record = answer(project, answer(project, record, twice="a"), twice="b")
    assert (record.status, record.output["seen"]) == ("completed", [[1], "a", "b"])
    assert read_changes(project, record.id)["sub", 1] == (Change("seen", "merged", None, [[1]]),)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('["begin", "other"], "sub"', '["other", "begin"], "sub"'),
        ('["other", "twice"], "sub"', '["twice", "other"], "sub"'),
        ('"other", "sub"', '["other", "begin"], "sub"'),
    ],
)
def test_a_run_keeps_waiting_when_a_join_was_edited(make_project, run, answer, root, before, after):
    source = (
        ASKING
        + """
builder.add_node("other", lambda state: {}).add_edge(START, "other").add_edge(%s)
graph = builder.compile()
"""
    )
    project = make_project({"app/graph.py": source % before})
    first = run(project)
    (root / "app/graph.py").write_text(source % after)
    record = answer(project, first, twice="a", sub_ask="b")
    assert (record.status, record.failure.code) == ("interrupted", "flow_changed")
    assert (record.questions, record.answers) == (first.questions, ())


def test_a_stop_before_a_node_needs_no_answer(make_project, run, answer):
    source = ASKING + 'graph = builder.compile(interrupt_before=["twice"])'
    project = make_project({"app/graph.py": source})
    record = run(project)
    assert record.questions == (Question("twice"),)
    assert waiting(answer(project, record)) == {"twice": "first?"}


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("FALSE\r\n", False),
        ("None", None),
        ("42", 42),
        ('"42"', "42"),
        ("[긴급] 승인", "[긴급] 승인"),
    ],
)
def test_an_answer_is_json_if_it_reads_as_such(typed, value):
    assert repr(read_answer(typed)) == repr(value)


def test_an_answer_that_was_meant_as_json_is_not_taken_for_text():
    with pytest.raises(InvalidInput, match="not valid JSON"):
        read_answer("{'approved': False}")
