"""The lenses of a draft, and the start of a new evaluator in it."""

import re

import pytest

from tests.support.projects import PLAIN, POLICY

GRAPH = """\
from langgraph.graph import MessagesState

from app.evaluation import short
from studio.runtime.flow import GraphBuilder


def work(state):
    return {}


inner = GraphBuilder(MessagesState)
inner.node("<b>", work)
graph = (
    GraphBuilder(MessagesState)
    .node("first", work, evaluators=[short])
    .node("sub", inner.compile())
    .compile()
)
"""
IMPORT = "from studio.runtime.evaluation import "


@pytest.fixture
def project(make_project):
    return make_project(PLAIN | {"app/graph.py": GRAPH})


def review(client, path, text):
    return client.post("/_ui/code/review", json={"path": path, "text": text}).json()


def lenses(client, path, text):
    """The words of each lens, by the start of the line that it is above."""
    return {
        text.split("\n")[lens["line"] - 1].strip()[:12]: " ".join(
            re.sub(r"<[^>]*>", " ", lens["html"]).split()
        )
        for lens in review(client, path, text)["lenses"]["rows"]
    }


def test_lenses_follow_their_code_through_a_draft(client):
    saved = lenses(client, "app/graph.py", GRAPH)
    assert saved == {
        "def work(sta": "Node first Node sub/&lt;b&gt; short",
        "inner = Grap": "Node sub",
        'inner.node("': "Node sub/&lt;b&gt; app/graph.py:7",
        '.node("first': "Node first app/graph.py:7 short",
        '.node("sub",': "Node sub app/graph.py:11",
    }
    function = "def work(state):\n    return {}\n"
    moved = "\n\n" + GRAPH.replace(function, "").replace("[short]", "[]")
    assert lenses(client, "app/graph.py", moved + "def work(state, config): ...") == saved
    assert "def work(sta" not in lenses(client, "app/graph.py", moved)
    assert lenses(client, "app/graph.py", f"half(\n{GRAPH}") == saved
    assert review(client, "app/graph.py", f"half(\n{GRAPH}")["lenses"]["certain"] is False
    assert lenses(client, "app/evaluation.py", "# 한글\n" + POLICY.replace("0.8", "0.9")) == {
        '@evaluator("': "Scores On first",
        "ready = Outp": "Scores Not attached to a node",
    }


def test_a_review_names_the_policy_and_counts_columns_as_a_browser_does(client):
    assert review(client, "app/graph.py", GRAPH)["policy"] is False
    found = review(client, "app/evaluation.py", "'😀한', 없음")
    assert found["policy"] is True
    assert [(each["start"], each["end"], each["code"]) for each in found["findings"]] == [
        (7, 9, "F821")
    ]


def test_a_judged_evaluator_takes_the_judge_that_the_project_has(client, root):
    def ask(text):
        body = {"path": "app/evaluation.py", "text": text, "kind": "rubric"}
        start = client.post("/_ui/code/new-evaluator", json=body).json()
        return "LLMConfig" in start["names"], "".join(each["insert"] for each in start["imports"])

    rubric = f"{IMPORT}RubricEvaluator\n"
    assert ask(rubric) == (True, "from studio.runtime.config import LLMConfig\n")
    assert ask(f"{rubric}judge_llm = make()\n") == (False, "")
    (root / "app/config.py").write_text("judge_llm = make()\n")
    assert ask(rubric) == (False, "\n\nfrom app.config import judge_llm")


def test_a_new_evaluator_gets_a_free_name_and_only_the_imports_that_it_lacks(client, root):
    def ask(text):
        body = {"path": "app/evaluation.py", "text": text}
        return client.post("/_ui/code/new-evaluator", json=body)

    def imported(text):
        units = text.encode("utf-16-le")
        for change in sorted(ask(text).json()["imports"], key=lambda change: -change["from"]):
            inserted = change["insert"].encode("utf-16-le")
            units = units[: 2 * change["from"]] + inserted + units[2 * change["to"] :]
        return units.decode("utf-16-le")

    both = f"{IMPORT}EvaluationContext, evaluator"
    assert imported("") == f"{both}\n"
    assert imported("# note") == f"# note\n{both}\n"
    assert imported('"""😀"""\n') == f'"""😀"""\n\n{both}\n'
    assert imported(f'"""😀"""\n{IMPORT}evaluator\n') == f'"""😀"""\n{both}\n'
    assert imported(f"{IMPORT}evaluator\n\ndef half(:\n") == f"{both}\n\ndef half(:\n"
    assert imported(f"{both}\n") == f"{both}\n"
    assert ask(f"{IMPORT}*\n").json()["decorator"] == "evaluator"
    assert imported("from os.path import *\n") == f"from os.path import *\n\n{both}\n"
    assert imported("from llamon_agent.evaluation import evaluator\n").count("import") == 1
    aliased = ask(f"{both} as scored\nnew_evaluator = 'new_evaluator_2'\n").json()
    assert (aliased["decorator"], aliased["name"]) == ("scored", "new_evaluator_3")
    assert "already means something else" in ask("evaluator = 1\n").text
    assert (root / "app/evaluation.py").read_text() == POLICY
