from playwright.sync_api import expect

from e2e.accessibility import serious_findings
from studio.playground.records.labels.stored import list_labels
from studio.workspace.project import Project
from tests.support.labels import answered
from tests.support.projects import PLAIN
from tests.support.records import score


def test_passes_are_labelled_by_keyboard_and_a_slip_is_mended(open_studio, page):
    studio = open_studio(PLAIN)
    with Project(studio.root) as project:
        for day in ("Monday", "Friday", "Sunday"):
            answered(project, "When?", f"On {day}.", score(0.9))
        page.get_by_role("button", name="Evaluation", exact=True).click()
        studio.sidebar.get_by_role("button", name="Labels").click()
        card = page.get_by_role("group", name="To label", exact=True)

        def press(key, then):
            page.keyboard.press(key)
            expect(card).to_contain_text(then)

        expect(card).to_contain_text("Sunday")
        press("r", "Friday")
        press("s", "Monday")
        page.keyboard.type("cwrong day\n")
        press("w", "Friday")
        press("b", "Sunday")
        expect(card.get_by_role("button", name="Right")).to_have_attribute("aria-pressed", "true")
        press("w", "Friday")
        assert serious_findings(page) == []

        card.get_by_role("button", name="Show the run").click()
        studio.press("Right")
        comment = studio.inspector.get_by_role("textbox", name="Comment on the label")
        with page.expect_response("**/labels/comment?*"):
            comment.fill("Checked")
            comment.press("Enter")
        said = {
            (each.judged.answer, each.label.is_right, each.label.comment, each.label.chosen)
            for each in list_labels(project)
        }
    assert said == {
        ("On Sunday.", False, "", "passes"),
        ("On Monday.", False, "wrong day", "passes"),
        ("On Friday.", True, "Checked", "hand"),
    }
