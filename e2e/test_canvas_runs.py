"""The canvas over runs, by keyboard, and on a large flow."""

import re

from playwright.sync_api import expect

from e2e.accessibility import compose, press_in_korean, serious_findings
from tests.support.large_flows import large_flow, layers
from tests.support.projects import PLAIN

GRAPH = "app/graph.py"
POLICY = """\
    from studio.runtime.evaluation import evaluator

    @evaluator("length", threshold=0.5)
    def grows(context):
        return len(context.output_text) / 4
    """
LOOP = """\
    from langgraph.graph import MessagesState

    from app.evaluation import grows
    from studio.runtime.flow import END, START, GraphBuilder

    def draft(state):
        return {"messages": [("ai", "x" * len(state["messages"]))]}

    def step(state):
        return {}

    inner = GraphBuilder(MessagesState)
    inner.node("한글", draft, evaluators=[grows])
    inner.edge(START, "한글")
    inner.conditional_edge(
        "한글", lambda state: END if len(state["messages"]) > 3 else "한글", ["한글", END]
    )

    builder = GraphBuilder(MessagesState)
    builder.node("sort", step)
    builder.node("write", inner.compile())
    builder.node("refuse", step)
    builder.edge(START, "sort")
    builder.conditional_edge("sort", lambda s: s["messages"][0].content, ["write", "refuse"])
    builder.edge("write", END)
    builder.edge("refuse", END)
    graph = builder.compile()
    """
FILES = PLAIN | {GRAPH: LOOP, "app/evaluation.py": POLICY}


def expect_focus(page, name):
    expect(page.locator(":focus")).to_have_accessible_name(re.compile(f"^{name}"))


def test_it_shows_rates_dims_what_no_run_reached_and_leads_to_the_evidence(open_studio, page):
    studio = open_studio(FILES)
    looping, legend = studio.node("write/한글"), studio.canvas.get_by_role("list", name="Legend")
    scores = studio.canvas.get_by_role("combobox", name="Scores")
    studio.canvas.get_by_role("button", name="Open subgraph write").click()
    studio.select("write/한글")
    expect(studio.canvas.locator(".dimmed")).to_have_count(0)
    size = looping.evaluate("card => [card.offsetWidth, card.offsetHeight]")

    studio.run("write")
    scores.select_option("rates")
    expect(looping).to_contain_text("67% 2/3")
    expect(studio.inspector).to_contain_text("67% 2/3")
    assert looping.evaluate("card => [card.offsetWidth, card.offsetHeight]") == size
    expect(studio.node("refuse")).to_contain_class("dimmed")
    expect(studio.edge("sort", "refuse")).to_contain_class("dimmed")
    expect(studio.edge("sort", "write")).to_contain_class("taken")
    expect(legend).to_contain_text("Not reached in the last run")
    assert serious_findings(page) == []
    scores.select_option("latest")
    expect(looping).not_to_contain_text("67%")
    expect(looping).to_contain_text("0.75")

    studio.canvas.get_by_role("button", name="Close subgraph write").click()
    expect(looping).to_have_count(0)
    studio.press("Completed Visit 1")
    expect(looping).to_contain_class("selected")
    expect(looping).to_contain_text("0.25")
    expect(looping).to_contain_text("visit 1 of 3")
    expect(scores).to_have_value("run")
    expect(legend).to_contain_text("Not reached in this run")

    studio.run("refuse")
    scores.select_option("rates")
    expect(studio.canvas.locator(".dimmed")).to_have_count(0)
    scores.select_option("run")
    expect(studio.node("write")).to_contain_class("dimmed")
    assert serious_findings(page) == []

    studio.select("write/한글")
    studio.press("grows")
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("grows")
    studio.tab("graph").click()
    studio.press("Scores of grows")
    expect(studio.tab("length")).to_have_attribute("aria-selected", "true")
    studio.tab("graph").click()
    studio.press("Runs through this node")
    expect(studio.tab("Runs")).to_have_attribute("aria-selected", "true")
    studio.tab("graph").click()
    looping.locator(".card-name").dblclick()
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("def draft")


def test_the_keyboard_alone_walks_searches_connects_and_deletes(open_studio, page):
    studio = open_studio(FILES)
    press, diff = page.keyboard.press, studio.inspector.locator(".diff")
    expect(studio.node("sort")).to_be_visible()
    studio.canvas.get_by_role("button", name="Add a node").focus()
    press("Shift+Tab")
    expect_focus(page, "sort")
    expect(
        studio.canvas.locator(".world :is(button, [tabindex]):not([tabindex='-1'])")
    ).to_have_count(1)

    press("/")
    found = studio.canvas.get_by_role("search").get_by_role("status")
    compose(page, [("ㅎ", "하", "한"), ("ㄱ", "그", "글")])
    expect(page.locator(":focus")).to_have_value("한글")
    expect(found).to_have_text("1 of 1")
    expect(studio.node("write/한글")).to_be_in_viewport()
    assert serious_findings(page) == []
    press("Escape")
    expect_focus(page, "한글. length: no score yet")
    press("Enter")
    expect(studio.inspector.get_by_role("heading", level=3)).to_have_text("한글")
    for key, name in [("ArrowUp", "Start"), ("ArrowUp", "write"), ("ArrowDown", "Start")]:
        press(key)
        expect_focus(page, name)
    press_in_korean(page, "ㄴ", "KeyS")
    expect(studio.node("write/한글")).to_have_count(0)
    expect_focus(page, "write")
    write, refuse = (studio.node(name).bounding_box() for name in ("write", "refuse"))
    across = "ArrowRight" if refuse["x"] > write["x"] else "ArrowLeft"
    press("Shift+ArrowLeft")
    assert round(studio.node("write").bounding_box()["x"] - write["x"]) == 60

    press("c")
    press(across)
    press("Enter")
    expect(diff).to_contain_text('builder.edge("write", "refuse")')
    expect(studio.edge("write", "refuse")).to_contain_class("proposed")
    assert serious_findings(page) == []
    press("Control+s")
    expect(studio.edge("write", "refuse")).to_contain_class("direct")
    expect_focus(page, "write")

    press("e")
    expect_focus(page, "Edge from write to End")
    press("Enter")
    expect(studio.inspector.get_by_role("button", name="Remove edge")).to_be_visible()
    assert serious_findings(page) == []
    press("e")
    expect_focus(page, "Edge from write to refuse")
    press("Delete")
    expect(diff.locator(".removed").last).to_have_text('builder.edge("write", "refuse")')
    press("Control+s")
    expect(studio.edge("write", "refuse")).to_have_count(0)
    expect_focus(page, "write")
    press(across)
    press_in_korean(page, "ㅐ", "KeyO")
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("def step")


def test_a_large_flow_is_searched_and_selected_without_being_drawn_again(open_studio, page):
    studio = open_studio(large_flow(layers, 300))
    zoom = studio.canvas.get_by_role("status", name="Zoom")
    expect(studio.node("n0")).to_be_visible()
    tops = studio.canvas.locator(".node").evaluate_all("all => all.map((card) => card.offsetTop)")
    assert (tops == sorted(tops), len(set(tops))) == (True, 30), "Loops must not upset the layers."
    studio.canvas.get_by_role("button", name="Fit").click()
    expect(zoom).not_to_have_text("90%")
    page.keyboard.press("Control+f")
    page.keyboard.type("n29")
    found = studio.canvas.get_by_role("search").get_by_role("status")
    expect(found).to_have_text("1 of 11")
    page.keyboard.press("Shift+Enter")
    expect(found).to_have_text("11 of 11")
    expect(studio.node("n299")).to_be_in_viewport(ratio=1)
    expect(zoom).to_have_text("90%")
    page.keyboard.press("Control+f")
    page.keyboard.type("output_ready")
    expect(found).to_have_text("1 of 300")
    page.keyboard.type("?")
    expect(found).to_have_text("No matches")
    page.keyboard.press("Escape")

    studio.canvas.get_by_role("button", name="Fit").click()
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    studio.press("n150 2 evaluators")
    expect(studio.inspector.get_by_role("heading", level=3)).to_have_text("n150")
    expect(studio.node("n150")).to_contain_class("selected")
    expect(zoom).to_have_text("90%")
    expect(studio.node("n150")).to_be_in_viewport(ratio=1)
    assert "canvas" not in asked
