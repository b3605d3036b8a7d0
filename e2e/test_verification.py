from playwright.sync_api import expect

from e2e.accessibility import serious_findings
from tests.support.orchestrators import RUNNABLE


def test_a_policy_is_observed_enforced_and_retried_and_its_revision_is_read(open_studio, page):
    studio = open_studio(RUNNABLE)
    report = page.locator("#page")
    studio.sidebar.get_by_role("button", name="Verification").click()
    expect(report).to_contain_text("No verdicts yet")
    studio.run("When?")
    expect(report.get_by_label("Turns observed")).to_contain_text("would revise 100% 1 of 1")

    report.get_by_role("button", name="Enforce", exact=True).click()
    studio.press("Save")
    expect(studio.sidebar.get_by_role("button", name="Verification")).to_contain_text("enforce")
    (studio.root / "down").touch()
    studio.run("And when?", until="failed")
    expect(studio.panel.get_by_label("Answer", exact=True)).to_have_count(0)
    (studio.root / "down").unlink()
    studio.panel.get_by_role("button", name="Retry").click()
    expect(studio.panel.get_by_label("Answer", exact=True)).to_have_text("It comes on Friday.")
    expect(report.get_by_label("The evaluator")).to_contain_text("Error rate 25% 1 of 4")
    assert serious_findings(page) == []

    studio.panel.get_by_role("button", name="3 attempts").click()
    expect(report.locator("del")).to_have_text("<b>Monday</b>")
    expect(report.locator("ins")).to_have_text("Friday")
    expect(report.get_by_label("Attempt 2")).to_contain_text("The order says <i>Friday</i>.")
    assert serious_findings(page) == []

    report.get_by_role("button", name="All turns").press("Enter")
    expect(report.get_by_role("button", name="And when?")).to_be_focused()
    page.keyboard.press("Enter")
    expect(report.get_by_role("button", name="All turns")).to_be_focused()
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        report.get_by_role("link", name="Export the events").click()
    assert len(download.value.path().read_text().splitlines()) == 4
