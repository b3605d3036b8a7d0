from playwright.sync_api import expect

from e2e.accessibility import serious_findings
from tests.support.commands import run_studio
from tests.support.held_flows import ANSWER, HOLDING, generations
from tests.support.holds import hold


def test_an_answer_is_held_through_a_restart_and_released_once_by_keyboard(
    open_studio, serve, page
):
    studio = open_studio(HOLDING)
    review, keys = page.get_by_role("article", name="Review"), page.keyboard
    comment = review.get_by_label("Comment", exact=True)
    studio.run("When?", until="held")
    expect(page.get_by_role("button", name="Inbox, 1 waiting")).to_be_visible()
    expect(studio.panel).not_to_contain_text("Friday")

    studio.server.terminate()
    studio.server.wait()
    page.goto(serve("open", studio.root)[1])
    studio.panel.get_by_role("button", name="Review", exact=True).press("Enter")
    expect(review).to_be_focused()
    expect(review.locator(".held-answer .content")).to_have_text(ANSWER)
    keys.press("c")
    keys.type("a rare date")
    for name in ("second", "third"):
        hold(studio.root / ".studio/durable.db", name, agent="bot", task_id=name)
    expect(page.get_by_role("button", name="Waiting 3")).to_be_visible()
    expect(comment).to_have_value("a rare date")
    assert serious_findings(page) == []

    keys.press("Escape")
    keys.down("a")
    expect(review).to_have_attribute("data-review", "second")
    expect(review).to_be_focused()
    expect(studio.panel.get_by_label("Answer", exact=True)).to_have_text(ANSWER)
    expect(review.get_by_role("button", name="Approve")).to_be_enabled()
    keys.down("a")  # Still held down, so this is a repeat.
    keys.up("a")
    assert generations(studio.root) == 1

    keys.press("j")
    expect(review).to_have_attribute("data-review", "third")
    keys.press("e")
    keys.type("Mine. ")
    run_studio("review", "reject", "third", "--reviewer", "kim", "--project", studio.root)
    expect(review).to_contain_text("Rejected by kim")
    expect(review.get_by_label("Your edit")).to_have_value("Mine. It arrives soon.")
    expect(review.get_by_label("Your edit")).to_be_focused()

    keys.press("Escape")
    keys.press("j")
    expect(review).to_have_attribute("data-review", "second")
    keys.press("e")
    keys.type("Sorry. ")
    keys.press("Control+Enter")
    expect(page.locator("#inbox")).to_contain_text("Nothing waits")
    shown = run_studio("review", "show", "second", "--json", "--project", studio.root)
    assert shown["decision"]["text"] == "Sorry. It arrives soon."

    studio.panel.get_by_role("button", name="Approved by").click()
    expect(review.get_by_label("The person's decision")).to_contain_text("a rare date")
    expect(review.get_by_label("The judge's verdict")).to_contain_text("Not judged")
    assert serious_findings(page) == []
