import pytest

from studio.playground.records.labels.labelling import remove_label, set_label
from studio.playground.records.labels.queues import Population, items_of_run, sample
from studio.playground.records.labels.rescored import read_rescored
from studio.playground.records.production.importing import import_scores
from studio.runtime.testing import ScriptedJudge, ScriptedReply
from tests.support.commands import run_studio
from tests.support.labels import answered, attempt_score, judgement
from tests.support.records import record, score
from tests.support.traces import evaluation, span, write_trace

POLICY = """\
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import evaluator

@evaluator("short", threshold=0.8, judge_llm=LLMConfig())
async def short(context, *, judge):
    asked = context.input["messages"][-1].text
    return await judge.score(criteria="Short.", input={"q": asked, "a": context.output_text})
"""
FLOW = """\
from langgraph.graph import MessagesState

from app.evaluation import short
from studio.runtime.flow import START, GraphBuilder

def answer(state):
    raise RuntimeError("No node may run.")

graph = GraphBuilder(MessagesState).node("answer", answer, evaluators=[short])
graph = graph.edge(START, "answer").compile()
"""
HARNESSED = """\
from typing import TypedDict

from app.evaluation import filled
from studio.runtime.flow import START, Criterion, GraphBuilder, harnessed

class State(TypedDict):
    question: str
    answer: str
    facts: list[str]

def answer(state):
    return {"answer": "Friday" if "Corrections" in state["question"] else "Soon", "facts": ["Fri"]}

node = harnessed(
    answer, criteria=[Criterion("day", "It names a day.", required=True)], on_exhausted="fail",
    on_bypassed="fail", input_key="question", output_key="answer", evidence_key="facts",
)
builder = GraphBuilder(State).node("answer", node, evaluators=[filled])
graph = builder.edge(START, "answer").compile()
"""
FILLED = """\
from studio.runtime.evaluation import OutputReadyEvaluator

filled = OutputReadyEvaluator()
"""


def variables(judge, model):
    return f"JUDGE_MODEL={model}\nJUDGE_BASE_URL={judge.base_url}\n"


def calibrate(project, *arguments, **expected):
    return run_studio("eval", "calibrate", *arguments, "--project", project.root, **expected)


def label(project, answer, value, should_pass, **fields):
    judged = score(value, judge_calls=[{"model": "big", "endpoint": "", "messages": []}], **fields)
    (item,) = items_of_run(project, answered(project, "When?", answer, judged))
    is_right = (judged["outcome"] == "passed") == should_pass
    return set_label(project, item.target, is_right).label.id, item.target


def test_each_policy_has_its_own_figures_and_looking_makes_nothing(project):
    assert calibrate(project, "--json")["policies"] == []
    assert "no labelled answers" in calibrate(project, "--rescore", status=1)
    assert not project.has_records
    for value, should_pass in [(0.95, True)] * 5 + [(0.85, False)] * 3 + [(0.1, False)] * 2:
        label(project, "Soon.", value, should_pass)
    label(project, "Soon.", 0.5, True, policy_id="p2", threshold=None)
    unjudged, found = calibrate(project, "short", "--json")["policies"]
    assert (unjudged["kappa"], unjudged["unjudged"]["labels"]) == (None, 1)
    assert list(found["confusion"].values()) == [5, 3, 0, 2]
    assert (found["kappa"], found["suggested_threshold"]) == (0.4, 0.9)
    assert (found["false_pass_rate"]["rate"], found["wrong_passes"]["rate"]) == (0.6, 0.375)
    said = calibrate(project, "p1")
    assert "60% (23% to 88%), 3 of 5 answers that should fail" in said
    assert "[few_labels]" in said
    assert "[hand_picked]" in said
    assert "No policy has" in calibrate(project, "nope", status=1)


def test_after_a_change_of_judge_the_copies_are_scored_and_none_is_dropped(make_project, tmp_path):
    new = {"Friday.": 0.4, "Monday.": 0.9, "Soon.": 0.85, "Boom.": ScriptedReply(status=400)}
    with ScriptedJudge(lambda asked: new[asked.material["a"]]) as judge:
        files = {"app/graph.py": FLOW, "app/evaluation.py": POLICY, ".env": variables(judge, "big")}
        project = make_project(files)
        friday, target = label(project, "Friday.", 0.9, True)
        soon, _ = label(project, "Soon.", 0.2, False)
        label(project, "Boom.", 0.3, False)
        asked, gave = ({"messages": [{"role": r, "content": "Monday."}]} for r in ("user", "ai"))
        lines = [evaluation(1, 0.95), span(1, asked, gave), evaluation(2, 0.9), evaluation(3, 0.9)]
        lines.append(span(3, {"messages": ["[truncated]", *asked["messages"]]}, gave))
        import_scores(project, [write_trace(tmp_path / "t.jsonl", *lines)])
        for item in sample(project, Population("p1", "production", "all"), 9):
            set_label(project, item.target, True)
        assert "known to have changed" in calibrate(project, "--rescore", status=1)

        (project.root / ".env").write_text(variables(judge, "small"))
        said = calibrate(project)
        assert "The judge has changed from big to small" in said
        assert "studio eval calibrate p1 --rescore" in said
        assert not judge.requests
        (found,) = calibrate(project, "--rescore", "--json")["policies"]
    again = found["rescoring"]
    assert [again[n] for n in ("scored", "errored", "unscorable", "judge_model")] == [
        3,
        1,
        2,
        "small",
    ]
    assert (again["before"]["kappa"], again["after"]["agreement"]["count"]) == (1, 1)
    assert set(again["flipped"]) == {friday, soon}
    assert again["order"]["pairs"] == [
        {"was_higher": friday, "was_lower": soon, "is_inversion": True}
    ]
    assert (found["policy_id"], found["agreement"]["rate"], found["needs_rescoring"]) == (
        "p1",
        1,
        False,
    )
    said = calibrate(project)
    assert "TRACE_CAPTURE_CONTENT" in said
    assert "1 lost that order" in said

    (project.root / ".env").write_text(variables(judge, "third"))
    (project.root / "app/evaluation.py").write_text(f"{POLICY}1 / 0\n")
    said = calibrate(project, "short", "--rescore", status=1)
    assert "app/evaluation.py:8: error: ZeroDivisionError" in said
    assert "out of date. The judge has changed from small to third" in said
    remove_label(project, target)
    assert len(read_rescored(project, "p1")) == 5


def test_a_harness_judges_each_labelled_attempt_again_with_its_evidence(make_project):
    def verdict(asked):
        assert list(asked.material["evidence"].values()) == ["Fri"]
        is_day = asked.material["output"]["text"] == "Friday"
        return float(is_day == (asked.body["model"] == "big"))

    with ScriptedJudge(verdict) as judge:
        files = {"app/graph.py": HARNESSED, "app/evaluation.py": FILLED}
        project = make_project(files | {".env": variables(judge, "big")})
        ran = run_studio("run", "--input", "When?", "--json", "--project", project.root)
        for item in items_of_run(project, ran["run_id"]):
            set_label(project, item.target, True)
        (project.root / ".env").write_text(variables(judge, "small"))
        (found,) = calibrate(project, "harness", "--rescore", "--json")["policies"]
        first, again = judge.requests[:2], judge.requests[2:]
    assert sorted(each.prompt for each in again) == sorted(each.prompt for each in first)
    assert (found["change"]["kind"], found["rescoring"]["after"]["kappa"]) == ("judge", -1)
    assert found["rescoring"]["order"]["inversions"] == 1


@pytest.mark.parametrize(
    ("name", "why"), [("completion_gate", "hooks"), ("harness", "has a harness node")]
)
def test_what_cannot_be_scored_again_says_why(project, name, why):
    run_id = record(project, "Hi", attempt_score(judgement(1, "Soon."), name))
    set_label(project, items_of_run(project, run_id)[0].target, True)
    said = calibrate(project, name, "--rescore", status=1)
    assert why in said
