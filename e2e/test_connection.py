"""Many tabs, and a server that goes away."""

import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect

from e2e.accessibility import serious_findings
from e2e.workbench import Workbench
from tests.support.projects import PLAIN

GRAPH = "app/graph.py"


def test_seven_visible_tabs_all_follow_the_project_whichever_closes_or_freezes(
    open_studio, page, context
):
    first = open_studio(PLAIN)
    tabs = [first]
    for _ in range(6):
        tabs.append(Workbench(context.new_page(), first.root, first.server))
        tabs[-1].page.goto(page.url)
    assert [tab.page.evaluate("document.visibilityState") for tab in tabs] == ["visible"] * 7
    first.edit_outside(GRAPH, '"answer"', '"reply"')
    for tab in tabs:
        expect(tab.node("reply")).to_be_visible()

    page.close()
    frozen = context.new_cdp_session(tabs[1].page)
    frozen.send("Page.setWebLifecycleState", {"state": "frozen"})
    first.edit_outside(GRAPH, '"reply"', '"respond"')
    for tab in tabs[2:]:
        expect(tab.node("respond")).to_be_visible()
    frozen.send("Page.setWebLifecycleState", {"state": "active"})
    expect(tabs[1].node("respond")).to_be_visible()


def test_a_lost_server_is_shown_with_what_to_do_and_the_page_comes_back(
    open_studio, serve, page, context, tmp_path
):
    studio = open_studio(PLAIN)
    port = urlsplit(page.url).port
    banner = page.get_by_role("alert").filter(has_text="Not connected")
    studio.open_file(GRAPH)
    studio.type_over("Hello.", "Unsaved.")

    def stop(server):
        server.terminate()
        server.wait()
        expect(banner.get_by_text("Start it again with")).to_be_visible()

    def open_in_another_tab(link):
        with context.new_page() as other:
            other.goto(link)

    stop(studio.server)
    page.get_by_role("button", name="History").click()
    assert serious_findings(page) == []
    shutil.copytree(studio.root, tmp_path / "other")
    studio.edit_outside(GRAPH, '"answer"', '"reply"')

    other, link = serve("open", tmp_path / "other", port)
    expect(banner.get_by_text("a new token")).to_be_visible()
    open_in_another_tab(link)
    expect(banner.get_by_text("another project")).to_be_visible()
    page.keyboard.press("Control+s")
    stop(other)
    assert "Unsaved." not in (tmp_path / "other" / GRAPH).read_text()

    open_in_another_tab(serve("open", studio.root, port)[1])
    expect(banner).to_be_hidden()
    expect(studio.sidebar).to_contain_text("Change history")
    expect(studio.editor).to_contain_text("Unsaved.")
    expect(studio.editor.get_by_role("alert")).to_contain_text("changed on disk")
    studio.tab("graph").click()
    expect(studio.node("reply")).to_be_visible()
    studio.edit_outside(GRAPH, '"reply"', '"respond"')
    expect(studio.node("respond")).to_be_visible()
