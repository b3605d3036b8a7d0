"""Names and texts stay text in what TypeScript draws. The server's HTML has a test of its own."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.projects import PLAIN

NAME = """"'><x-mark hx-post=x hx-trigger=load> x-mark=1 ]"""
FILE = f"app/{NAME}.py"
GRAPH = f"""\
from langgraph.graph import START, MessagesState, StateGraph


def work(state):
    {NAME!r}
    return {{"messages": [("ai", {NAME!r})]}}


builder = StateGraph(MessagesState)
builder.add_node({NAME!r}, work)
builder.add_conditional_edges(START, lambda state: {NAME!r}, {{{NAME!r}: {NAME!r}}})
graph = builder.compile()
"""
WATCH = """\
window.escapes = [];
new MutationObserver(() => {
  escapes.push(...[...document.querySelectorAll("x-mark, [x-mark]")].map((it) => it.outerHTML));
}).observe(document, { subtree: true, childList: true, attributes: true });
"""


def test_markup_stays_text_in_the_canvas_palette_tabs_editor_and_toasts(open_studio, page):
    page.add_init_script(WATCH)
    studio = open_studio(PLAIN | {"app/graph.py": GRAPH, FILE: f"def f():\n    {NAME!r}\n"})
    studio.canvas.get_by_title(NAME, exact=True).first.click()
    expect(studio.inspector.get_by_role("heading", level=3)).to_have_text(NAME)
    studio.run(NAME)

    page.keyboard.press("Control+k")
    palette = page.get_by_role("dialog", name="Command palette")
    palette.get_by_role("combobox", name="Go to").fill("x-mark")
    expect(palette.get_by_role("option").filter(has_text=NAME)).to_have_count(3)
    palette.get_by_role("option").filter(has_text=FILE).click()
    expect(page.get_by_role("tab").filter(has_text=NAME)).to_be_visible()
    studio.editor.locator(".cm-line span", has_text=re.compile("^f$")).hover()
    expect(studio.editor.locator(".cm-tooltip-hover")).to_contain_text(NAME)

    studio.open_file("app/graph.py")
    expect(studio.editor.locator(".cm-content").get_by_role("button").first).to_be_visible()
    assert page.evaluate("escapes") == []

    page.goto(f"{page.url.partition('?')[0]}?{urlencode({'flow': NAME})}")
    expect(page.locator("#toasts")).to_contain_text("<x-mark hx-post=x")
    assert page.evaluate("escapes") == []
