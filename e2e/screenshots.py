"""Run by scripts/screenshots, and not with the tests: it rewrites the pictures in docs/images."""

import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.test_experiments import compare_a_worse_retriever
from e2e.test_judge import PROJECT
from studio.runtime.testing import ScriptedJudge
from studio.starters.choices import Child, Starter
from studio.starters.rendering import render_starter
from tests.starters.test_served import serving
from tests.starters.test_verified import SEARCH, configure, decision
from tests.support.projects import write_files

PICTURES = Path(__file__).parents[1] / "docs" / "images"
POLICY = "app/evaluation.py"
QUESTIONS = [
    "How much does shipping cost?",
    "Can I return an opened item?",
    "When will my order ship?",
    "Can I cancel or change my order?",
    "배송비는 얼마인가요?",
    "Is there a warranty on electronics?",
]
HARNESSED = """\
from langgraph.graph import START, MessagesState, StateGraph

from studio.runtime.flow import Criterion, harnessed


class State(MessagesState):
    policy: str


DRAFTS = [
    "Yes, you can return it at any time.",
    "Yes, within 30 days of delivery. We pick it up for free, and refund you in five working days.",
]


def retrieve(state):
    return {"policy": "Items may be returned within 30 days. Refunds take five working days."}


def answer(state):
    return {"messages": [("ai", DRAFTS.pop(0))]}


criteria = [
    Criterion("grounded", "The policy supports every claim.", weight=2, required=True),
    Criterion("clear", "It is easy to follow."),
]
builder = StateGraph(State)
builder.add_node("retrieve", retrieve)
builder.add_node(
    "answer", harnessed(answer, criteria=criteria, max_retries=1, evidence_key="policy")
)
builder.add_edge(START, "retrieve")
builder.add_edge("retrieve", "answer")
graph = builder.compile()
"""


@pytest.fixture
def take(page):
    def take(name, theme):
        page.mouse.move(0, 0)
        page.emulate_media(color_scheme=theme)
        expect(page.locator("#toasts > *")).to_have_count(0)
        page.wait_for_timeout(1000)  # For the regions that follow the last click.
        page.screenshot(path=PICTURES / f"{name}.png")

    return take


def test_picture_a_judged_score(open_studio, take):
    with ScriptedJudge(0.5) as judge:
        settings = "".join(f"{name}={value}\n" for name, value in judge.environment().items())
        graph = PROJECT["app/graph.py"].replace("<b>five</b>", "five")
        studio = open_studio(PROJECT | {".env": settings, "app/graph.py": graph})
        studio.run("How long does a refund take?")
    studio.visit("answer")
    studio.inspector.locator(".exchange summary").click()
    take("judge", "dark")


def test_picture_a_revision(open_studio, page, take, tmp_path):
    hours = "The office is open on weekdays from 08:00 to {}. [Opening hours]".format
    drafts = [hours("22:00, and reception stays staffed until then"), hours("20:00")]
    passed = decision("pass") | {"summary": "The answer matches the handbook."}
    passed["criteria"] = [each | {"feedback": ""} for each in passed["criteria"]]
    revise = passed | {"decision": "revise", "summary": "The closing time is wrong."}
    fault = {"passed": False, "feedback": "The handbook says 20:00, and nothing of reception."}
    revise["criteria"] = [c | fault if "grounding" in c["id"] else c for c in passed["criteria"]]
    evaluator = tmp_path / "judge"
    write_files(evaluator, render_starter(Starter("judge", "agent", "outcome-evaluator"), None))
    with (
        ScriptedJudge(SEARCH, *({"action": "final", "text": text} for text in drafts)) as model,
        ScriptedJudge(revise, passed) as judge,
    ):
        configure(evaluator, PORT=0, **judge.environment("OUTCOME_EVALUATOR"))
        with serving(evaluator) as port:
            children = (Child("outcome_evaluator", f"http://127.0.0.1:{port}"),)
            files = render_starter(Starter("desk", "orch", "agentic", children=children), None)
            files["orchestrator.toml"] = files["orchestrator.toml"].replace(
                '"observe"', '"enforce"'
            )
            studio = open_studio(files)
            configure(studio.root, **model.environment("CONTROLLER"))
            studio.run("Until when can I stay in the office?")
    studio.panel.get_by_role("button", name="2 attempts").click()
    take("verification", "dark")


def test_picture_the_inbox(open_studio, page, take):
    def marks(score, reason):
        clear = {"score": 0.9, "reason": "Short and direct."}
        scores = {"grounded": {"score": score, "reason": reason}, "clear": clear}
        return {"scores": scores, "reason": "It promises more than the policy does."}

    script = [
        marks(0.2, "The policy gives 30 days, not any time."),
        marks(0.6, "The 30 days are right. The policy says nothing of a free pickup."),
    ]
    questions = [QUESTIONS[1], "Can I return a gift?", "Who pays for a return?"]
    with ScriptedJudge(*script * len(questions)) as judge:
        settings = "".join(f"{name}={value}\n" for name, value in judge.environment().items())
        studio = open_studio({"app/graph.py": HARNESSED, ".env": settings})
        for question in questions:
            studio.run(question, until="held")
    page.get_by_role("button", name="Inbox, 3 waiting").click()
    expect(page.get_by_label("Attempt 2")).to_contain_text("free pickup")
    page.keyboard.press("Control+j")
    take("review", "dark")


def test_picture_a_comparison(open_studio, page, take):
    compare_a_worse_retriever(open_studio()).get_by_role("button", name="Compare with").click()
    expect(page.get_by_role("status", name="Verdict")).to_contain_text("Worse")
    take("experiments", "dark")


def test_picture_the_demo(open_studio, page, take):
    studio = open_studio()
    samples = tomllib.loads(studio.read("pyproject.toml"))["tool"]["studio"]["samples"]
    studio.edit_outside(POLICY, "threshold=0.5", "threshold=0.7")
    for question in [*QUESTIONS, *samples]:
        studio.run(question)
    studio.edit_outside(POLICY, "threshold=0.7)\ndef context", "threshold=0.5)\ndef context")
    for question in [*QUESTIONS, *reversed(samples[1:])]:
        studio.run(question)

    expect(studio.scores("citation_coverage")).to_be_visible()
    studio.select("answer")
    studio.attach("conciseness")
    take("workbench", "dark")
    studio.press("Discard")

    studio.scores("context_relevance").first.get_by_role("button").first.click()
    page.keyboard.press("Control+j")
    take("evaluator", "dark")
    page.keyboard.press("Control+j")

    studio.open_file(POLICY)
    studio.type_over("threshold=0.8", "threshold=0.5")
    studio.editor.get_by_role("button", name="Try on recent runs").click()
    expect(studio.panel.get_by_role("status")).to_contain_text("flip")
    take("trial", "light")
    page.get_by_role("tab", name="evaluation.py").press("Delete")
    page.get_by_role("button", name="Discard changes").click()

    studio.tab("support").click()
    studio.tab("Playground").click()
    studio.panel.get_by_role("radio", name="Chat").check()
    for count, message in enumerate(samples[:2], 1):
        studio.panel.get_by_label("Message", exact=True).fill(message)
        page.keyboard.press("Enter")
        expect(studio.panel.get_by_role("button", name="Show the run")).to_have_count(count)
    studio.visit("answer")
    take("run", "dark")

    studio.panel.get_by_role("radio", name="Form").check()
    page.keyboard.press("Control+\\")
    studio.select("retrieve")
    page.keyboard.press("Control+k")
    page.keyboard.type("retri")
    take("editor", "light")
