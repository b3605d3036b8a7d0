from playwright.sync_api import expect

from tests.support.projects import GRAPH as PLAIN_GRAPH
from tests.support.projects import PLAIN

GRAPH = "app/graph.py"

NESTED = """\
    import os

    from langgraph.graph import END, START, MessagesState, StateGraph

    def step(state):
        return {}

    inner = StateGraph(MessagesState)
    inner.add_node("draft", step)
    inner.add_edge(START, "draft")

    builder = StateGraph(MessagesState)
    builder.add_node("write", inner.compile())
    builder.add_node("publish", step)
    builder.add_edge(START, "write")
    builder.add_conditional_edges("write", lambda state: os.environ.get("NEXT", "publish"))
    builder.add_edge("publish", END)
    graph = builder.compile()
    """


def test_it_pans_zooms_and_fits(open_studio, page):
    studio = open_studio()
    expect(studio.canvas.get_by_text("complaint")).to_be_visible()
    expect(studio.edge("classify", "hand_off").locator(".line")).not_to_have_css(
        "stroke-dasharray", "none"
    )
    page.evaluate("document.fonts.ready")
    studio.canvas.get_by_role("button", name="Fit").click()
    fitted, frame = studio.node("answer").bounding_box(), studio.canvas.bounding_box()
    page.mouse.move(frame["x"] + 30, frame["y"] + 200)
    page.mouse.down()
    page.mouse.move(frame["x"] + 80, frame["y"] + 200)
    page.mouse.up()
    assert round(studio.node("answer").bounding_box()["x"] - fitted["x"]) == 50
    studio.canvas.get_by_role("button", name="Zoom in").click()
    assert round(studio.node("answer").bounding_box()["width"] / fitted["width"], 1) == 1.2
    studio.canvas.get_by_role("button", name="Fit").click()
    assert studio.node("answer").bounding_box() == fitted


def test_outside_edits_reach_it_and_clean_tabs_and_a_broken_file_leaves_it_stale(open_studio):
    studio = open_studio(PLAIN)
    studio.open_file(GRAPH)
    studio.edit_outside(GRAPH, '"answer"', '"reply"')
    expect(studio.editor).to_contain_text('add_node("reply"')
    studio.tab("graph").click()
    expect(studio.node("reply")).to_be_visible()

    studio.edit_outside(GRAPH, "compile()", "compile(")
    expect(studio.canvas.get_by_role("alert")).to_contain_text("Stale")
    expect(studio.node("reply")).to_be_visible()
    expect(studio.canvas.get_by_role("button", name="Add a node")).to_be_disabled()
    studio.edit_outside(GRAPH, "compile(", "compile()")
    expect(studio.canvas.get_by_role("alert")).to_have_count(0)


def test_an_empty_folder_says_so_until_it_has_a_flow(open_studio):
    studio = open_studio({})
    expect(studio.canvas).to_contain_text("No flow was found")
    (studio.root / "flow.py").write_text(PLAIN_GRAPH)
    expect(studio.node("answer")).to_be_visible()


def test_a_subgraph_opens_in_place_and_a_run_shows_what_the_source_does_not_say(open_studio):
    studio = open_studio(PLAIN | {GRAPH: NESTED})
    studio.canvas.get_by_role("button", name="Open subgraph write").click()
    studio.select("write/draft")
    studio.attach("short")
    studio.save()
    expect(studio.edge("write", "Unknown")).to_have_count(1)
    expect(studio.edge("write", "publish")).to_have_count(0)
    studio.run("Hi")
    expect(studio.edge("write", "publish")).to_contain_class("seen")
    expect(studio.node("write/draft")).to_contain_text("0.75")


def test_nodes_and_edges_are_added_removed_and_undone_each_with_its_diff(open_studio, page):
    studio = open_studio(PLAIN)
    diff = studio.inspector.locator(".diff")
    studio.canvas.get_by_role("button", name="Add a node").click()
    studio.inspector.get_by_label("Name").fill("review")
    expect(diff).to_contain_text('builder.add_node("review", review)')
    studio.save()
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("def review")
    studio.tab("graph").click()

    studio.node("review").hover()
    studio.node("answer").locator(".port").drag_to(studio.node("review"))
    expect(diff).to_contain_text('builder.add_edge("answer", "review")')
    studio.save()
    connected = studio.read(GRAPH)

    studio.edge("answer", "End").press("Enter")
    studio.press("Remove edge")
    expect(diff.locator(".removed").last).to_have_text('builder.add_edge("answer", END)')
    studio.save()
    expect(studio.edge("answer", "End")).to_have_count(0)

    undo = studio.canvas.get_by_role("button", name="Undo")
    expect(undo).to_have_attribute("title", "Undo removing the edge from answer to End")
    undo.click()
    expect(diff.locator(".added").last).to_have_text('builder.add_edge("answer", END)')
    studio.save()
    assert studio.read(GRAPH) == connected
    expect(studio.canvas.get_by_role("button", name="Redo")).to_be_enabled()

    studio.select("review")
    page.keyboard.press("Delete")
    expect(diff.locator(".removed")).to_contain_text(['add_node("review"', '"answer", "review"'])
    studio.save()
    expect(studio.node("review")).to_have_count(0)


def test_an_unsafe_edit_is_refused_with_a_link_to_the_code(open_studio):
    studio = open_studio()
    studio.select("hand_off")
    studio.press("Delete node")
    expect(studio.inspector.get_by_role("button", name="Save")).to_be_disabled()
    studio.inspector.get_by_role("alert").get_by_role("button").click()
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("conditional_edge")


def test_an_undo_that_was_proposed_cannot_be_saved_once_the_drawing_is_stale(open_studio):
    studio = open_studio()
    studio.select("answer")
    studio.attach("conciseness")
    studio.save()
    studio.canvas.get_by_role("button", name="Undo").click()
    save = studio.inspector.get_by_role("button", name="Save", exact=True)
    expect(save).to_be_enabled()
    studio.edit_outside("app/nodes.py", "def answer(", "def answer((")
    expect(save).to_be_disabled()
    expect(studio.canvas.get_by_role("button", name="Undo")).to_be_disabled()
