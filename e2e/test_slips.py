"""Double clicks, second browser tabs, reloads and small windows."""

from playwright.sync_api import expect

from e2e.workbench import Workbench

POLICY = "app/evaluation.py"


def test_a_double_click_does_not_settle_a_conflict(open_studio):
    studio = open_studio()
    studio.open_file(POLICY)
    studio.type_over("160", "100")
    studio.edit_outside(POLICY, "threshold=0.5", "threshold=0.55")
    studio.editor.get_by_role("button", name="Save", exact=True).dblclick(delay=200)
    expect(studio.editor.get_by_role("textbox", name="On disk")).to_be_visible()
    assert "0.55" in studio.read(POLICY)


def test_a_double_click_removes_one_evaluator_and_starts_one_run(open_studio, page):
    studio = open_studio()
    studio.select("answer")
    studio.inspector.get_by_label("Remove citation_coverage").dblclick(delay=200)
    expect(studio.node("answer").get_by_role("img", name="Unsaved settings")).to_be_visible()
    studio.panel.get_by_role("textbox", name="Input").fill("How long does a refund take?")
    page.get_by_role("button", name="Run", exact=True).dblclick(delay=200)
    expect(page.locator("#toasts")).to_contain_text("unsaved changes to answer")
    expect(studio.panel.locator(".run")).to_have_attribute("data-status", "completed")
    expect(studio.sidebar.get_by_role("list", name="Runs").get_by_role("button")).to_have_count(1)
    expect(studio.inspector.locator(".attached strong")).to_have_text(["output_ready"])


def test_another_browser_tab_cannot_take_a_draft_away(open_studio, page, context):
    first = open_studio()
    first.open_file(POLICY)
    second = Workbench(context.new_page(), first.root, first.server)
    second.page.goto(page.url)
    expect(second.editor).to_contain_text("IDEAL_LENGTH")
    first.type_over("160", "111")
    second.type_over("160", "222")
    page.on("dialog", lambda leaving: leaving.accept())
    page.reload()
    expect(first.editor).to_contain_text("IDEAL_LENGTH = 111")

    second.page.get_by_role("button", name=f"Close {POLICY}").click()
    second.page.get_by_role("button", name="Discard changes").click()
    page.reload()
    expect(first.editor).to_contain_text("IDEAL_LENGTH = 111")


def test_drafts_outlast_a_link_an_edit_on_the_canvas_and_a_save_in_another_tab(
    open_studio, page, context
):
    studio = open_studio()
    studio.open_file("app/graph.py")
    studio.type_over("The support flow", "Our flow")
    other = Workbench(context.new_page(), studio.root, studio.server)
    other.page.goto(page.url)
    expect(other.editor).to_contain_text("Our flow")

    studio.tab("support").click()
    studio.select("answer")
    studio.attach("conciseness")
    studio.press("nodes.answer")
    studio.editor.get_by_role("button", name="Node answer").click()
    studio.save()

    # Both versions can be merged by keyboard, or at once as they don't overlap.
    studio.tab("graph.py").click()
    page.keyboard.press("Control+s")
    draft = studio.editor.get_by_role("textbox", name="Your draft")
    expect(draft).to_be_focused()
    studio.editor.get_by_role("button", name="Copy this into your draft").last.press("Enter")
    expect(draft).to_contain_text("conciseness")
    page.keyboard.press("Control+z")
    studio.editor.get_by_role("button", name="Keep both changes").click()
    studio.save_file()
    assert studio.read("app/graph.py").startswith('"""Our flow')
    assert studio.read("app/graph.py").count("conciseness") == 2
    expect(other.editor).to_contain_text("conciseness")
    expect(other.editor.get_by_text("Saved", exact=True)).to_be_visible()


def test_half_a_laptop_screen_holds_the_whole_page(open_studio, page):
    studio = open_studio()
    page.set_viewport_size({"width": 720, "height": 700})
    expect(studio.sidebar).to_be_hidden()
    studio.select("answer")
    assert page.evaluate("document.documentElement.scrollWidth") == 720
    page.get_by_role("button", name="Explorer").click()
    expect(studio.sidebar).to_be_visible()


def test_a_chosen_theme_reaches_other_tabs_and_outlasts_a_reload(open_studio, page, context):
    page.emulate_media(color_scheme="light")
    open_studio()
    other = context.new_page()
    other.goto(page.url)
    page.locator("#theme-button").click()
    expect(other.locator("html")).to_have_attribute("data-theme", "dark")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert {key.split(":")[1] for key in page.evaluate("Object.keys(localStorage)")} == {"1"}
