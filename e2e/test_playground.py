from playwright.sync_api import expect

from tests.support.projects import one_node

MOODY = """\
    def work(state):
        text = state["messages"][-1].content
        print("asked:", text)
        while text == "loop": pass
        raise ValueError(text)
    """


def test_an_endless_loop_lights_its_node_shows_its_line_and_cancels(open_studio):
    studio = open_studio(one_node(MOODY))
    expect(studio.panel).to_contain_text("No runs yet")
    studio.run("loop", until="running")
    expect(studio.node("work")).to_contain_class("running")
    expect(studio.panel.get_by_role("button", name="app/nodes.py:4")).to_be_visible()
    studio.panel.get_by_role("button", name="Cancel").click()
    expect(studio.panel.get_by_role("alert")).to_contain_text("cancelled. It was at app/nodes.py:4")
    expect(studio.node("work")).not_to_contain_class("running")


def test_a_crash_links_to_its_line_and_prints_go_to_output(open_studio):
    studio = open_studio(one_node(MOODY))
    studio.run("boom", until="failed")
    expect(studio.node("work")).to_contain_class("failed")
    studio.panel.get_by_role("alert").get_by_role("button").click()
    expect(studio.editor.locator(".cm-activeLine")).to_contain_text("raise ValueError")
    studio.tab("Output").click()
    expect(studio.panel).to_contain_text("asked: boom")


def test_bad_json_is_explained_and_kept(open_studio, page):
    studio = open_studio()
    studio.panel.get_by_role("radio", name="JSON").check()
    box = studio.panel.get_by_role("textbox", name="Input")
    box.fill('{"messages": ')
    page.keyboard.press("Control+Enter")
    expect(studio.panel.get_by_role("alert")).to_contain_text("not valid JSON")
    expect(box).to_have_value('{"messages": ')
    studio.panel.get_by_role("button", name="환불은 언제 되나요?").click()
    expect(studio.panel.get_by_label("Answer", exact=True)).to_contain_text("[환불 기간]")
    expect(studio.panel.get_by_role("alert")).to_have_count(0)
