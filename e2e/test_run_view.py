"""From a form to a run, into a visit, and on from there."""

import json
from urllib.parse import urlsplit

from playwright.sync_api import expect

from e2e.accessibility import compose, serious_findings
from tests.support.projects import PLAIN, STREAMING, one_node

HANGUL = [("ㅎ", "하", "한"), ("ㄱ", "그", "글")]
COMPOSING_ENTER = {"key": "Enter", "isComposing": True}

ESSAY = """\
import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from app.evaluation import short
from studio.runtime.flow import evaluated

class Order(TypedDict):
    topic: str
    rounds: int
    tone: Literal["dry", "warm"]
    tags: list[str]
    extra: dict[str, int]

class State(Order):
    notes: Annotated[list, operator.add]
    verdict: str

def draft(state):
    print("drafting", state["topic"])
    return {"notes": [f"on {state['topic']}"]}

def approve(state):
    return {"verdict": f"{interrupt({'publish': state['topic']})!r}"}

def publish(state):
    return {"notes": [state["verdct"]]}

builder = StateGraph(State, input_schema=Order)
builder.add_node("draft", evaluated(draft, evaluators=[short]))
builder.add_node("facts", lambda state: {"notes": ["facts"]})
builder.add_node("style", lambda state: {"notes": ["style"]})
builder.add_node(approve)
builder.add_node(publish)
builder.add_edge(START, "draft")
builder.add_conditional_edges(
    "draft",
    lambda state: "draft" if len(state["notes"]) < state["rounds"] else ["facts", "style"],
    ["draft", "facts", "style"],
)
builder.add_edge(["facts", "style"], "approve")
builder.add_edge("approve", "publish")
builder.add_edge("publish", END)
graph = builder.compile()
"""


def test_a_form_a_timeline_an_interrupt_and_a_re_run_after_a_mend_and_a_restart(
    open_studio, page, serve
):
    studio = open_studio(PLAIN | {"app/graph.py": ESSAY}, token="fixed")
    panel, run = studio.panel, studio.panel.locator(".run")

    # The form is the input schema's, and gives the same input as its JSON.
    expect(panel.locator(".state-form label")).to_have_text(
        ["topic", "rounds", "tone", "tags", "extra"]
    )
    expect(panel.get_by_role("radio", name="Chat")).to_have_count(0)
    panel.get_by_label("topic").focus()
    compose(page, HANGUL)
    panel.get_by_label("rounds").fill("two")
    page.keyboard.press("Control+Enter")
    expect(panel.get_by_role("alert")).to_contain_text("rounds must be a whole number")
    panel.get_by_label("rounds").fill("02")
    panel.get_by_label("tone").select_option("warm")
    panel.get_by_label("tags").fill("a\n\nb")
    panel.get_by_label("extra").fill('{"id": 12345678901234567891}')
    typed = {"topic": "한글", "rounds": 2, "tone": "warm", "tags": ["a", "b"]}
    typed["extra"] = {"id": 12345678901234567891}
    for mode in ("JSON", "Form", "JSON"):
        panel.get_by_role("radio", name=mode).check()
    assert json.loads(panel.get_by_role("textbox", name="Input").input_value()) == typed
    panel.get_by_role("radio", name="Form").check()
    page.keyboard.press("Control+Enter")

    # Loops are numbered, and parallel branches stand side by side.
    expect(run).to_have_attribute("data-status", "interrupted")
    names = panel.locator(".visit .name")
    expect(names).to_have_count(5)
    assert sorted(name.strip() for name in names.all_text_contents()) == [
        "approve",
        "draft #1",
        "draft #2",
        "facts",
        "style",
    ]
    assert names.nth(2).bounding_box()["y"] == names.nth(3).bounding_box()["y"]
    studio.visit("draft #2")
    expect(studio.inspector.get_by_label("Prints")).to_have_text("drafting 한글")
    expect(studio.inspector.get_by_label("Change to state")).to_contain_text("notes appended")
    expect(studio.inspector.get_by_label("What it was given")).to_contain_text("on 한글")
    expect(studio.inspector.get_by_role("list", name="Scores")).to_contain_text("0.75")
    assert serious_findings(page) == []

    # The question outlasts Studio, and so does half an answer.
    panel.get_by_label("Answer to approve").fill("False")
    studio.server.terminate()
    studio.server.wait()
    serve("open", studio.root, port=urlsplit(page.url).port, token="fixed")
    page.reload()
    expect(panel.get_by_label("Answer to approve")).to_have_value("False")
    panel.get_by_label("Answer to approve").press("Control+Enter")
    expect(run).to_have_attribute("data-status", "failed")

    # The error leads to its line, and the visit stays in view while that is mended.
    studio.visit("publish")
    studio.inspector.locator(".notice").get_by_role("button").click()
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("verdct")
    studio.type_over("verdct", "verdict")
    studio.save_file()
    expect(studio.inspector).to_contain_text("Side effects repeat")
    studio.inspector.get_by_text("Edit the state first").click()
    state = studio.inspector.get_by_label("State as JSON")
    assert json.loads(state.input_value())["verdict"] == "False"
    state.fill(state.input_value().replace('"False"', "overruled"))
    studio.press("Re-run from here")
    expect(studio.inspector.get_by_role("alert")).to_contain_text("not valid JSON")
    state.fill(state.input_value().replace("overruled", '"overruled"'))
    studio.press("Re-run from here")
    expect(studio.inspector.get_by_label("Change to state")).to_contain_text("overruled")
    expect(run).to_contain_text("from publish, with edited state")
    expect(names).to_have_text(["publish"])

    # An earlier input comes back with one key.
    for field in ("topic", "rounds", "tags", "extra"):
        panel.get_by_label(field).clear()
    panel.get_by_label("tone").select_option("Not set")
    panel.get_by_label("topic").press("ArrowUp")
    expect(panel.get_by_label("tags")).to_have_value("a\nb")


def test_a_chat_streams_its_tokens_and_keeps_its_threads(open_studio, page):
    studio = open_studio(one_node(STREAMING, "evaluators=[ready]"))
    panel = studio.panel
    message, bubbles = panel.get_by_label("Message", exact=True), panel.locator(".bubble p")
    panel.get_by_role("radio", name="Chat").check()
    message.focus()
    compose(page, HANGUL, between=lambda: message.dispatch_event("keydown", COMPOSING_ENTER))
    held = []
    page.route("**/_ui/chat", lambda route: held.append(route), times=1)
    with page.expect_request("**/_ui/chat"):
        page.keyboard.press("Enter")

    # The next message is being composed while the reply, and then its tokens, come.
    def let_it_answer():
        while held:
            held.pop().continue_()
        expect(bubbles).to_have_text(["한글", "One two"])

    compose(page, HANGUL[:1], between=let_it_answer)
    (studio.root / "go").touch()
    expect(bubbles).to_have_text(["한글", "One two three"])
    expect(panel.locator(".run")).to_have_attribute("data-status", "completed")
    page.keyboard.press("Enter")
    expect(bubbles).to_have_text(["한글", "One two three", "한", "One two three"])
    expect(panel.locator(".turn-run .passed")).to_have_count(2)
    studio.visit("work")
    expect(studio.inspector.get_by_label("What it was given").locator(".value")).to_have_count(3)
    assert serious_findings(page) == []

    panel.get_by_role("button", name="Start a new thread").click()
    expect(bubbles).to_have_count(0)
    page.keyboard.type("{not JSON}\n")
    expect(bubbles).to_have_text(["{not JSON}", "One two three"])
    expect(panel.locator(".turn-run .passed")).to_have_count(1)
    page.reload()
    panel.get_by_label("Thread", exact=True).select_option(index=2)
    expect(bubbles).to_have_count(4)

    # Running an earlier turn again branches off, and the later turn stays where it was.
    panel.get_by_role("button", name="Show the run").first.click()
    expect(panel.locator(".run header")).to_contain_text("한글")
    panel.get_by_role("button", name="Repeat from the start").click()
    expect(panel.get_by_role("button", name="Re-run · Show the run")).to_be_visible()
    expect(bubbles).to_have_count(2)
    panel.get_by_label("Thread", exact=True).select_option(index=3)
    expect(bubbles).to_have_count(4)


def test_a_draft_is_tried_on_recent_runs_and_stores_nothing(open_studio, page):
    studio = open_studio()
    for sample in ("How long does a refund take?", "Can I return a gift without a receipt?"):
        studio.run(sample)
    policy = studio.read("app/evaluation.py")
    trial = studio.panel.locator(".trial")
    studio.open_file("app/evaluation.py")
    studio.type_over("threshold=0.8", "threshold=0.5")
    studio.editor.get_by_role("button", name="Try on recent runs").click()
    expect(trial.get_by_role("status")).to_have_text("1 verdict flips")
    flipped = trial.get_by_role("region", name="citation_coverage").get_by_role("button")
    expect(flipped).to_contain_text(["Can I return a gift"])
    expect(trial.get_by_role("region", name="conciseness").get_by_role("button")).to_have_count(2)
    flipped.hover()
    assert serious_findings(page) == []
    page.reload()
    flipped.click()
    expect(studio.inspector.get_by_role("list", name="Scores")).to_contain_text("1 of 2 statements")

    studio.type_over("IDEAL_LENGTH = 160", "IDEAL_LENGTH = 1 / 0")
    trial.get_by_role("button", name="Try again").click()
    expect(trial.get_by_role("alert")).to_contain_text("division by zero app/evaluation.py:14")
    studio.type_over("1 / 0", "/ 0")
    trial.get_by_role("button", name="Try again").click()
    expect(studio.panel.get_by_role("alert")).to_contain_text("invalid syntax app/evaluation.py:14")

    assert studio.read("app/evaluation.py") == policy
    expect(studio.scores("citation_coverage")).to_contain_text(["1 / 1 / 0"])
