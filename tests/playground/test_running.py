import hashlib
import os
import py_compile

import pytest

from studio.playground.protocol import Place
from tests.support.projects import POLICY, one_node

REPLY = "def work(state):\n    return {'messages': [('ai', state['messages'][-1].content)]}\n"

BRANCHING = """\
    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Send

    from app.evaluation import short
    from studio.runtime.flow import evaluated

    class State(TypedDict):
        rounds: Annotated[int, operator.add]
        topic: str | None

    inner = StateGraph(State)
    inner.add_node("leaf", evaluated(lambda state: {"rounds": 1}, evaluators=[short]))
    inner.add_edge(START, "leaf")

    def again(state):
        return END if state["rounds"] >= 3 else [Send("sub", {"rounds": 0})]

    builder = StateGraph(State)
    builder.add_node("plan", lambda state: {})
    builder.add_node("sub", inner.compile())
    builder.add_node("unused", lambda state: {})
    builder.add_edge(START, "plan")
    builder.add_conditional_edges("plan", again)
    builder.add_edge("sub", "plan")
    graph = builder.compile()
    """


def test_a_run_records_its_output_scores_and_the_code_that_ran(make_project, run, root):
    record = run(make_project(one_node(REPLY, "evaluators=[short, ready]")), "환불 🎉")
    assert (record.status, record.answer) == ("completed", "환불 🎉")
    assert [message["type"] for message in record.output["messages"]] == ["human", "ai"]
    assert [(s.name, s.node, s.visit, s.score, s.outcome) for s in record.scores] == [
        ("short", "work", 1, 0.75, "failed"),
        ("output_ready", "work", 1, 1.0, "passed"),
    ]
    assert record.digests == {
        path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in root.glob("app/*.py")
    }
    assert not list(root.rglob("__pycache__"))


def test_loops_and_subgraphs_give_numbered_visits_paths_and_routes(make_project, run):
    record = run(make_project({"app/graph.py": BRANCHING, "app/evaluation.py": POLICY}), "Cats")
    assert record.output == {"rounds": 3, "topic": "Cats"}
    assert [(s.node, s.visit) for s in record.scores] == [("sub/leaf", n) for n in (1, 2, 3)]
    assert [v.node for v in record.visits] == ["plan", "sub", "sub/leaf"] * 3 + ["plan"]
    assert record.routes == {
        ("__start__", "plan"),
        ("plan", "sub"),
        ("sub/__start__", "sub/leaf"),
        ("sub/leaf", "sub/__end__"),
        ("sub", "plan"),
        ("plan", "__end__"),
    }


def test_stale_bytecode_is_never_run(make_project, run, root):
    project = make_project(one_node(REPLY, "evaluators=[short]"))
    policy = root / "app/evaluation.py"
    stat = policy.stat()
    py_compile.compile(str(policy))
    policy.write_text(POLICY.replace("0.8", "0.7"))
    os.utime(policy, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert [(s.threshold, s.outcome) for s in run(project).scores] == [(0.7, "passed")]


def test_an_evaluator_that_raises_is_an_error_with_its_line_and_the_run_completes(
    make_project, run
):
    files = one_node(REPLY, "evaluators=[short]")
    record = run(make_project(files | {"app/evaluation.py": POLICY.replace("0.75", "1 / 0")}))
    (score,) = record.scores
    assert (record.status, score.outcome, score.score) == ("completed", "errored", None)
    assert score.failure.place == Place("app/evaluation.py", 6)
    assert score.failure.message == "ZeroDivisionError: division by zero"


@pytest.mark.parametrize(
    "change",
    [
        (
            "def work(state):\n",
            "from langgraph.types import interrupt\ndef work(state):\n interrupt('?')\n#",
        ),
        ("compile()", "compile(interrupt_before=['work'])"),
    ],
)
def test_a_flow_that_waits_for_a_person_is_interrupted(make_project, run, change):
    files = {path: text.replace(*change) for path, text in one_node(REPLY).items()}
    assert run(make_project(files)).status == "interrupted"


def test_state_that_cannot_be_serialised_harms_nothing(make_project, run):
    graph = """\
        import threading
        from langgraph.graph import START, StateGraph

        def work(state):
            cycle = []
            cycle.append(cycle)
            odd = [threading.Lock(), float("nan"), "\\ud800", b"x", {(1, 2): {3}}]
            return {"odd": odd, "cycle": cycle, "long": "x" * 5_000_000, "last": 1}

        graph = StateGraph(dict).add_node(work).add_edge(START, "work").compile()
        """
    output = run(make_project({"app/graph.py": graph}), "{}").output
    assert output["odd"] == ["<lock>", "nan", "?", "<bytes>", {"[1, 2]": [3]}]
    assert len(output["long"]) < 1_000_000
    assert output["last"] == 1


def test_what_the_flow_prints_is_a_bounded_log_and_never_an_event(make_project, run):
    noisy = """\
        import os

        def work(state):
            for _ in range(50):
                print("x" * 100_000)
            os.write(1, b'{"kind": "ended", "status": "held"}\\n')
        """
    record = run(make_project(one_node(noisy)))
    assert record.status == "completed"
    assert "earlier bytes were dropped" in record.log
    assert record.log.endswith('"held"}\n')
    assert len(record.log) < 201_000
