"""The frame: the palette, keys, addresses, side by side, and the first visit."""

import json
import re

from playwright.sync_api import expect

from e2e.accessibility import press_in_korean, serious_findings
from e2e.test_canvas import NESTED
from tests.support.projects import PLAIN

POLICY, NODES = "app/evaluation.py", "app/nodes.py"


def go_to(page, typed):
    """Enter follows at once, before any reply can have come."""
    page.keyboard.press("Control+k")
    page.keyboard.insert_text(typed)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="Command palette")).to_be_hidden()


def at(query):
    return re.compile(re.escape("/?" + "&".join(filter(None, ["flow=graph", query]))) + "$")


def test_a_first_visit_by_keyboard_alone_in_a_small_window(open_studio, page):
    page.set_viewport_size({"width": 1024, "height": 700})
    studio = open_studio()
    guide = page.get_by_role("region", name="Getting started")
    done = guide.get_by_role("img", name="Done")
    expect(guide.get_by_role("listitem")).to_have_count(4)
    expect(done).to_have_count(0)
    assert serious_findings(page) == []

    # F6 goes round the areas, and j and k along their lists, also on a Korean keyboard.
    page.keyboard.press("Shift+F6")
    page.keyboard.press("Shift+F6")
    expect(guide.get_by_label("Dismiss the guide")).to_be_focused()
    page.keyboard.press("j")
    press_in_korean(page, "ㅓ", "KeyJ")
    expect(guide.get_by_role("button", name="Attach an evaluator")).to_be_focused()
    press_in_korean(page, "Process", "KeyK", keyCode=229)
    page.keyboard.press("Enter")
    expect(done).to_have_count(1)
    expect(guide.get_by_role("button", name="Try the flow")).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    studio.attach("conciseness")
    page.keyboard.press("Control+s")
    expect(page.locator("#toasts")).to_contain_text("Saved")
    go_to(page, "eval.py:14")
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("IDEAL_LENGTH")
    page.keyboard.type("jk?")
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("jk?IDEAL_LENGTH")
    go_to(page, ">show canvas")
    expect(page.locator("flow-canvas:focus-within")).to_be_visible()
    page.keyboard.press("Escape")
    expect(done).to_have_count(4)

    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Toggle the panel")
    assert serious_findings(page) == []
    page.keyboard.press("Escape")
    studio.tab("Playground").press("ArrowRight")
    expect(studio.tab("Recent scores")).to_be_focused()

    # What is put away stays so, until something in it is asked for.
    guide.get_by_label("Dismiss the guide").press("Enter")
    page.get_by_role("separator", name="Inspector width").press("ArrowLeft")
    width = studio.inspector.bounding_box()["width"]
    press_in_korean(page, "ㅓ", "KeyJ", ctrlKey=True)
    page.keyboard.press("Control+b")
    page.reload()
    expect(studio.node("answer")).to_be_visible()
    expect(guide.or_(studio.panel).or_(studio.sidebar)).to_have_count(0)
    assert studio.inspector.bounding_box()["width"] == width
    go_to(page, ">panel problems")
    studio.panel.get_by_label("Maximise the panel").press("Enter")
    expect(studio.canvas).to_be_hidden()
    go_to(page, "getting started")
    expect(studio.canvas).to_be_visible()
    expect(done).to_have_count(4)


def test_the_palette_ranks_what_it_finds_and_a_late_reply_leads_nowhere(open_studio, page):
    studio = open_studio()
    options = page.get_by_role("listbox", name="Matches").get_by_role("option")
    box = page.get_by_role("combobox", name="Go to")
    studio.run("환불은 100% 언제 되나요?")
    page.get_by_role("button", name="Go to a node").click()
    box.fill("citcov")
    expect(options.first.locator("mark")).to_have_text(["cit", "cov"])
    expect(options.locator(".kind")).to_have_text(["evaluator", "scores"])
    box.press("ArrowDown")
    expect(box).to_have_attribute("aria-activedescendant", options.nth(1).get_attribute("id"))
    assert serious_findings(page) == []
    box.fill("1_0%")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()

    held = []
    page.route("**/_ui/palette/runs?text=hand*", lambda route: held.append(route), times=1)
    with page.expect_request("**/_ui/palette/runs?text=hand*"):
        box.fill("hand")
    expect(options.first).to_contain_text("hand_off")
    box.fill("환불 100%")
    box.press("Enter")
    held[0].continue_()
    expect(page).to_have_url(re.compile(r"\?flow=support&run=\w+$"))
    run = page.url.rpartition("=")[2]
    go_to(page, "hand_off")
    expect(studio.inspector.get_by_role("heading", level=3)).to_have_text("hand_off")

    page.keyboard.press("Control+k")
    box.fill(run[:6])
    expect(options).to_contain_text(["환불은 100%"])
    # A marked button is a command, while it is enabled and its tab is the open one.
    studio.canvas.get_by_role("button", name="Zoom in").evaluate(
        "button => button.dataset.command = 'Magnify'"
    )
    box.fill(">magnify")
    expect(options).to_have_count(1)
    box.press("Escape")
    go_to(page, "nodes.py")
    page.keyboard.press("Control+k")
    box.fill(">magnify")
    expect(page.get_by_text("No command matches.")).to_be_visible()


def test_every_view_has_an_address_and_back_works(open_studio, page, context):
    studio = open_studio(PLAIN | {"app/graph.py": NESTED}, token="known")
    home = page.url.partition("?")[0]
    heading = studio.inspector.get_by_role("heading", level=3)
    go_to(page, "draft")
    expect(studio.node("write/draft")).to_be_visible()
    expect(page).to_have_url(at("node=draft&in=write&open=write"))
    expect(page).to_have_title(re.compile("^draft · support-bot"))
    studio.tab("Problems").click()
    go_to(page, "graph.py:5")
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("def step")
    page.keyboard.press("ArrowDown")
    link = "file=app/graph.py&line=6&node=draft&in=write&open=write&panel=problems"
    expect(page).to_have_url(at(link))
    page.go_back()
    expect(heading).to_have_text("draft")
    page.go_back()
    expect(studio.tab("Playground")).to_have_attribute("aria-selected", "true")
    with context.expect_page() as opened:
        studio.node("publish").locator(".card-name").click(modifiers=["ControlOrMeta"])
    expect(opened.value).to_have_url(at("node=publish&open=write"))
    opened.value.close()
    page.go_forward()
    page.go_forward()
    expect(studio.editor).to_be_visible()

    context.clear_cookies()
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto(f"{home}?{link}&token=known")
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("return {}")
    expect(page).to_have_url(at(link))
    page.goto(home)
    expect(page).to_have_url(at(link))

    page.goto(f"{home}?side=x&panel=%&line=-1&version=1e99&visit=:&propose=no&node=gone")
    expect(page.locator("#toasts")).to_contain_text("has no node 'gone'")
    expect(page).to_have_url(at(""))
    page.goto(f"{home}?page=constructor&run=pruned")
    expect(page.locator("#page")).to_contain_text("no page of the kind")
    expect(page.locator("#toasts")).to_contain_text("no longer on record")
    expect(studio.inspector).to_be_hidden()

    # What the first release kept in the browser.
    kept = {
        "view": {"flow": None, "side": "history", "file": POLICY, "focus": None, "opened": []},
        "tabs": [{"file": None}, {"file": "app/graph.py"}, {"file": POLICY}],
        f"draft:{POLICY}": {"text": "# unsaved", "base": None},
        "size:right": 300,
        'node:[null,"","publish"]': {
            **{"base": {}, "evaluators": ["short"], "timeout": "90", "unlimited": False},
            **{"final_only": False, "input_key": "", "output_key": ""},
        },
    }
    project = page.locator("html").get_attribute("data-project")
    page.evaluate(
        "kept => { sessionStorage.clear(); Object.assign(localStorage, kept) }",
        {f"studio:1:{project}:{key}": json.dumps(value) for key, value in kept.items()},
    )
    page.goto(home)
    expect(studio.editor).to_contain_text("# unsaved")
    expect(studio.sidebar).to_contain_text("Change history")
    assert studio.sidebar.bounding_box()["width"] == 300
    studio.tab("graph.py").press("Delete")
    expect(studio.tab("graph.py")).to_have_count(0)
    go_to(page, "publish")
    expect(studio.inspector.locator(".attached strong")).to_have_text(["short"])


def test_canvas_and_code_sit_side_by_side_in_a_small_window(open_studio, page):
    page.set_viewport_size({"width": 1024, "height": 700})
    studio = open_studio()
    line = studio.editor.locator(".cm-activeLine")
    studio.select("retrieve")
    page.keyboard.press("Control+\\")
    expect(line).to_contain_text("def retrieve")
    studio.select("answer")
    expect(line).to_contain_text("def answer")
    expect(studio.canvas.locator(":focus")).to_have_count(1)
    assert serious_findings(page) == []

    # Both have unsaved changes, and Ctrl+S saves the one with the focus.
    nodes, graph = studio.read(NODES), studio.read("app/graph.py")
    studio.type_over("def answer", "# Noted.\ndef answer")
    studio.attach("conciseness")
    page.keyboard.press("Control+s")
    expect(page.locator("#toasts")).to_contain_text("Saved app/graph.py")
    assert (studio.read(NODES), studio.read("app/graph.py") != graph) == (nodes, True)
    studio.editor.get_by_role("textbox").focus()
    studio.save_file()
    assert "# Noted." in studio.read(NODES)

    page.keyboard.press("Control+Alt+b")
    page.get_by_role("separator", name="Split").press("ArrowRight")
    width = studio.canvas.bounding_box()["width"]
    studio.node("classify").locator(".card-name").click()
    expect(line).to_contain_text("def classify")
    page.reload()
    expect(line).to_contain_text("def classify")
    expect(studio.inspector).to_be_hidden()
    assert studio.canvas.bounding_box()["width"] == width > 400
    assert studio.editor.bounding_box()["width"] > 500
    page.get_by_role("button", name="Side by side").click()
    expect(studio.canvas).to_be_hidden()
    expect(studio.sidebar).to_be_visible()
