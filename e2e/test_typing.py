"""Replies that land while one types, in Korean above all."""

from playwright.sync_api import expect

from e2e.accessibility import compose
from e2e.test_workbench import at, go_to
from tests.support.projects import PLAIN

REFUND = [("ㅎ", "호", "화", "환"), ("ㅂ", "부", "불")]


def test_no_reply_or_closing_key_disturbs_a_composition(open_studio, page):
    studio = open_studio(PLAIN)
    graph = studio.read("app/graph.py")

    def refresh(region):
        with page.expect_response(f"**/_ui/{region}"):
            page.evaluate("fetch('/_ui/reload', { method: 'POST' })")

    # A notice and a diff come and go around the field.
    studio.canvas.get_by_role("button", name="Add a node").click()
    name = studio.inspector.get_by_label("Name")
    expect(name).to_be_focused()
    compose(page, REFUND[:1], lambda: refresh("inspector"))
    expect(studio.inspector.locator(".diff")).to_contain_text('"환"')
    compose(page, REFUND[1:], lambda: page.keyboard.press("Enter"))
    function = studio.inspector.get_by_role("combobox")
    function.focus()
    refresh("inspector")
    expect(studio.inspector.locator(".diff")).to_contain_text('"환불"')
    expect(name).to_have_value("환불")
    expect(function).to_be_focused()
    assert studio.read("app/graph.py") == graph

    # The reply to "1" lands after "15" was typed and the field was left.
    studio.select("answer")
    studio.attach("short")
    timeout, held = studio.inspector.get_by_label("Timeout in seconds"), []
    page.route("**/_ui/wiring", lambda route: held.append(route))
    with page.expect_request("**/_ui/wiring"):
        timeout.fill("1")
    timeout.press("5")
    timeout.press("Tab")
    held[0].continue_()
    expect(studio.inspector.locator(".diff")).to_contain_text("seconds=1")
    assert timeout.input_value() == "15"
    page.unroute("**/_ui/wiring")

    page.keyboard.press("Control+k")
    compose(page, REFUND, lambda: page.keyboard.press("Escape"))
    expect(page.get_by_role("combobox", name="Go to")).to_have_value("환불")
    page.keyboard.press("Escape")

    # All that is typed into a filter is one step for Back.
    go_to(page, ">show all runs")
    search = page.get_by_label("Search runs")
    search.focus()
    compose(page, REFUND, lambda: refresh("page"))
    expect(page.locator("#page")).to_contain_text("No run matches")
    expect(search).to_have_value("환불")
    page.reload()
    expect(search).to_have_value("환불")
    page.go_back()
    expect(page).to_have_url(at("page=runs&node=answer"))
    expect(search).to_have_value("")

    # A new page never shows the last one's content under its own title.
    held.clear()
    page.route("**/_ui/page", lambda route: held.append(route))
    with page.expect_request("**/_ui/page"):
        go_to(page, "short scores")
    expect(page.locator("#page")).to_have_text("Loading…")
    studio.tab("Runs").click()
    with page.expect_request("**/_ui/page"):
        held[0].continue_()
    expect(page.locator("#page")).to_have_text("Loading…")
    page.unroute("**/_ui/page")
    expect(search).to_be_visible()


def test_a_docstring_typed_key_by_key_gets_no_spare_quotes(open_studio, page):
    studio = open_studio(PLAIN)
    studio.open_file("app/evaluation.py")
    page.keyboard.press("Control+End")
    typed = ['"""Say "hi" now."""', "r'''Hi.'''", '""""""', '"Hi."', 'f"""{1}."""']
    for line in typed:
        page.keyboard.type(line)
        page.keyboard.press("Escape")
        page.keyboard.press("Enter")
    studio.save_file()
    assert studio.read("app/evaluation.py").splitlines()[-len(typed) :] == typed


def test_a_slow_read_of_the_file_leaves_the_focus_in_the_search_field(open_studio, page):
    studio = open_studio(PLAIN)
    studio.open_file("app/evaluation.py")
    studio.type_over("0.75", "0.5")
    held = []
    page.route("**/api/files/app/evaluation.py", lambda route: held.append(route))
    with page.expect_request("**/api/files/app/evaluation.py"):
        page.reload()
    studio.editor.get_by_role("textbox").focus()
    page.keyboard.press("Control+f")
    page.keyboard.type("re")
    with page.expect_request_finished(lambda request: "/api/files/" in request.url):
        page.unroute("**/api/files/app/evaluation.py")
    page.keyboard.type("turn", delay=50)
    expect(studio.editor.get_by_role("textbox", name="Find")).to_have_value("return")
