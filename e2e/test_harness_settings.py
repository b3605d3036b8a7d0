from playwright.sync_api import expect

from studio.starters.choices import HARNESS, Starter
from studio.starters.rendering import render_starter

GRAPH = "app/graph.py"


def starter():
    return render_starter(Starter("desk", "flow", HARNESS), None)


def test_a_harness_is_edited_in_the_inspector_and_runs_as_it_was_saved(open_studio, page):
    studio = open_studio(starter())
    before, card = studio.read(GRAPH), studio.node("answer")
    harness = studio.inspector.get_by_role("region", name="Harness")
    expect(card).to_contain_text("3 criteria")
    studio.select("answer")

    studio.press("Add a criterion")
    added = harness.get_by_role("group", name="Criterion 4")
    expect(added.get_by_label("Name")).to_be_focused()
    page.keyboard.type("polite")
    added.get_by_label("Description").fill('존댓말을 쓴다.\nNo "slang".')
    added.get_by_label("Required").check()
    studio.press("Remove criterion complete")
    harness.get_by_label("Threshold").fill("80")
    expect(harness).to_contain_text("Give a number from 0 to 1.")
    expect(studio.inspector.get_by_role("button", name="Save")).to_be_disabled()
    harness.get_by_label("Threshold").fill("0.9")
    harness.get_by_text("Add a gate…").click()
    studio.press("Add Token limit")
    harness.get_by_role("group", name="Token limit").get_by_label("Limit").fill("5000")
    expect(studio.inspector.locator(".diff")).to_contain_text("TokenLimit(5000)")

    page.reload()
    expect(studio.inspector.locator(".diff")).to_contain_text("TokenLimit(5000)")
    assert studio.read(GRAPH) == before
    studio.save()
    after = studio.read(GRAPH)
    assert '"complete"' not in after
    assert "# Once a model writes the answers" in after
    assert (
        """            Criterion("polite", '존댓말을 쓴다.\\nNo "slang".', required=True),
        ],
        threshold=0.9,
        gates=[NoPersonalData(), TokenLimit(5000)],
"""
        in after
    )

    studio.run("When is the office open?", until="held")
    expect(card).to_contain_text("Token limit")
    expect(card).to_contain_text("Held for review")
    expect(card).to_contain_text("2 attempts")
