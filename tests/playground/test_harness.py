import runpy

import pytest

from studio.playground.records.visits import read_visit
from studio.runtime.flow import HarnessStopped
from studio.runtime.testing import ScriptedJudge

FLOW = """\
from typing import TypedDict

from studio.runtime.flow import START, Criterion, GraphBuilder, harnessed

class State(TypedDict):
    question: str
    answer: str
    record: dict

def answer(state):
    asked = state["question"]
    return {"answer": "Friday" if "Corrections" in asked else str(1 / int(asked))}

node = harnessed(
    answer, criteria=[Criterion("day", "It names a day.")], on_exhausted="fail", on_bypassed="fail",
    input_key="question", output_key="answer", record_key="record",
)
graph = GraphBuilder(State).node("answer", node).edge(START, "answer").compile()
"""


def test_a_harness_makes_the_same_transitions_in_the_playground_and_alone(make_project, run):
    with ScriptedJudge(lambda asked: float(asked.material["output"]["text"] == "Friday")) as judge:
        variables = f"JUDGE_MODEL=big\nJUDGE_BASE_URL={judge.base_url}\n"
        project = make_project({"app/graph.py": FLOW, ".env": variables})
        graph = runpy.run_path(str(project.root / "app/graph.py"))["graph"]
        alone, played = graph.invoke({"question": "2"}), run(project, "2")
    assert played.output == alone
    assert " ".join(alone["record"]["transitions"]) == (
        "candidate structure gates judge revise structure gates judge accept"
    )
    record = read_visit(project, played.id, ("answer", 1)).harness
    assert [each.candidate.text for each in record.attempts] == ["0.5", "Friday"]
    assert record.without_content().as_json() == alone["record"]
    assert [(each.name, each.outcome) for each in played.scores] == [
        ("harness", "failed"),
        ("harness", "passed"),
    ]

    with pytest.raises(HarnessStopped) as raised:
        graph.invoke({"question": "0"})
    failure = run(project, "0").failure
    assert (failure.code, failure.place.line) == (raised.value.code, 12)
    assert failure.cause == "ZeroDivisionError: division by zero"
