from studio.playground.protocol import Change, Place
from studio.playground.records.visits import read_visit
from tests.support.projects import one_node
from tests.support.records import read_changes

PARALLEL = """\
    import logging, operator, time
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    from studio.runtime.evaluation import evaluator
    from studio.runtime.flow import evaluated

    class State(TypedDict):
        topic: str
        mood: str
        notes: Annotated[list, operator.add]

    @evaluator("loud")
    def loud(context):
        print("judging")
        return 1.0

    def left(state):
        for _ in range(3):
            print("L", end="")
            time.sleep(0.01)
        return {"notes": ["l"]}

    async def right(state):
        logging.warning("R")
        return {"notes": ["r"]}

    inner = StateGraph(State).add_node("leaf", lambda state: print("leaf")).add_edge(START, "leaf")
    inner = inner.compile()

    async def last(state):
        await inner.ainvoke(state)
        print("after")
        return {"notes": ["z"], "topic": "Dogs", "mood": state["mood"]}

    builder = StateGraph(State).add_node("first", lambda state: {"mood": "calm"})
    builder.add_node(left).add_node(right).add_node("last", evaluated(last, evaluators=[loud]))
    builder.add_edge(START, "first").add_edge("first", "left").add_edge("first", "right")
    graph = builder.add_edge(["left", "right"], "last").compile()
    """


def test_each_visit_has_its_step_input_change_and_prints(make_project, run):
    project = make_project({"app/graph.py": PARALLEL})
    record = run(project, "Cats")
    assert {v.node: (v.step, v.inside) for v in record.visits} == {
        "first": (1, None),
        "left": (2, None),
        "right": (2, None),
        "last": (3, None),
        "last/leaf": (1, ("last", 1)),
    }
    details = {v.node: read_visit(project, record.id, v.key) for v in record.visits}
    assert {node: detail.prints for node, detail in details.items()} == {
        "first": "",
        "left": "LLL",
        "right": "WARNING:root:R\n",
        "last": "after\njudging\n",
        "last/leaf": "leaf\n",
    }
    assert details["last"].input == {"topic": "Cats", "mood": "calm", "notes": ["l", "r"]}
    assert details["left"].output == {"notes": ["l"]}
    assert read_changes(project, record.id) == {
        ("first", 1): (Change("mood", "added", None, "calm"),),
        ("left", 1): (Change("notes", "merged", None, ["l"]),),
        ("right", 1): (Change("notes", "merged", None, ["r"]),),
        ("last", 1): (
            Change("notes", "appended", None, ["z"]),
            Change("topic", "replaced", "Cats", "Dogs"),
        ),
        ("last/leaf", 1): (),
    }


def test_a_visit_that_raises_has_its_own_error_and_bounded_prints(make_project, run):
    project = make_project(one_node("def work(state):\n    print('x' * 99_999)\n    1 / 0\n"))
    record = run(project)
    (visit,) = record.visits
    detail = read_visit(project, record.id, visit.key)
    assert (visit.status, visit.failure.place) == ("failed", Place("app/nodes.py", 3))
    assert detail.prints == "x" * 20_000 + "\n[The rest is in the run's output]"
    assert detail.changes is None
