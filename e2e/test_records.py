import json
import re

from playwright.sync_api import expect

from e2e.accessibility import compose, serious_findings
from studio.playground.records.production.importing import import_scores
from studio.workspace.project import Project
from tests.support.records import record, score
from tests.support.traces import evaluation, span, trace_id, write_trace

GIFT = "Can I return a gift without a receipt?"


def press(page, name):
    page.locator("#page").get_by_role("button", name=name, exact=True).click()


def test_from_a_bad_score_to_its_visit_a_fix_and_the_comparison(open_studio, page):
    studio = open_studio()
    studio.run(GIFT)
    studio.scores("citation_coverage").get_by_role("button", name="citation_coverage").click()
    report = page.get_by_role("article", name="Evaluator")
    expect(
        report.get_by_role("img", name="Histogram of scores. 0.5 to 0.6: 1 failed")
    ).to_be_visible()
    expect(report).to_contain_text("Covers the only run")
    with page.expect_download() as download:
        report.get_by_role("link", name="as JSON Lines").click()
    assert download.value.suggested_filename == "citation_coverage-scores.jsonl"
    assert json.loads(download.value.path().read_text())["input"] == GIFT

    studio.edit_outside("app/evaluation.py", "statements cited", "lines cited")
    expect(report).to_contain_text("the current code has no scores yet")
    studio.edit_outside("app/nodes.py", '[passage["text"] for', '[passage["text"] + " [Too]" for')
    studio.run(f"Please: {GIFT}")
    expect(report.get_by_role("img", name="with 1 policy change")).to_be_visible()
    expect(report.locator(".totals")).to_contain_text("100%")
    policies = report.get_by_role("table", name="Policies").get_by_role("row")
    policies.filter(has_text="earlier").get_by_role("button").click()
    expect(report).to_contain_text("These scores are from an earlier policy")
    assert serious_findings(page) == []
    report.get_by_role("button", name="1 of 2 statements cited").click()
    expect(studio.panel.locator(".run header")).not_to_contain_text("Please")
    expect(studio.inspector.get_by_role("heading", level=3)).to_contain_text("answer")
    expect(studio.inspector).to_contain_text("1 of 2 statements cited")

    page.keyboard.press("Control+Shift+P")
    page.keyboard.type("all runs")
    page.get_by_role("option", name="Show all runs").click()
    page.get_by_role("checkbox", name="Select this page").check()
    press(page, "Compare")
    comparison = page.get_by_role("article", name="Comparison")
    answer = comparison.get_by_role("row").filter(has=page.get_by_text("Answer", exact=True))
    expect(answer.locator("ins")).to_have_text("[Too]")
    expect(comparison).to_contain_text("Differs: app/evaluation.py, app/nodes.py")
    expect(comparison).to_contain_text("Another policy, so no delta")
    assert serious_findings(page) == []
    press(page, "Swap")
    expect(answer.locator("del")).to_have_text("[Too]")

    studio.scores("citation_coverage")
    studio.panel.get_by_role("button", name="Production").click()
    expect(studio.panel).to_contain_text("studio scores import")
    lines = evaluation(1, 0.25, "citation_coverage"), span(1, "Is it in stock?", "Perhaps.")
    with Project(studio.root) as project:
        import_scores(project, [write_trace(studio.root.parent / "traces.jsonl", *lines)])
    expect(studio.panel).to_contain_text("1 score of 1 import")
    studio.panel.get_by_role("button", name="citation_coverage").click()
    report.get_by_title("Is it in stock?").click()
    expect(report.get_by_text("Perhaps.")).to_be_visible()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Copy the trace id")
    expect(page.locator("#toasts")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == trace_id(1)
    assert serious_findings(page) == []
    press(page, "Playground")
    expect(report).to_contain_text("Covers all 2 runs")
    page.go_back()
    expect(report).to_contain_text("Covers the only sample")
    expect(page).to_have_url(re.compile("page.source=production.*&source=production"))


def test_finding_selecting_deleting_and_pruning_runs(open_studio, page):
    studio = open_studio()
    page.set_viewport_size({"width": 1024, "height": 720})

    def add(*inputs, value=1.0):
        with Project(studio.root) as project:
            for typed in inputs:
                record(project, typed, score(value, "output_ready"), graph="support")

    def replied():
        expect(page.locator("#page.htmx-request")).to_have_count(0)

    add(*(f"question {number}" for number in range(52)))
    add("환불 문의", "100% wrong", value=0.0)
    page.get_by_role("navigation", name="Views").get_by_role("button", name="Runs").click()
    studio.sidebar.get_by_role("button", name="With failed scores").click()
    rows = page.get_by_role("list", name="Runs found").get_by_role("listitem")
    expect(rows).to_have_count(2)
    press(page, "Clear filters")
    expect(page.get_by_role("radio", name="All")).to_be_checked()
    press(page, "Older")
    expect(rows).to_have_count(4)
    rows.first.get_by_role("button").focus()
    for key in ("j", "x", "j", "j", "Shift+X"):
        page.keyboard.press(key)
    expect(page.locator("#selection")).to_contain_text("3 selected")
    page.keyboard.press("Escape")
    page.get_by_role("combobox", name="Node").select_option("classify")
    expect(page.locator("#page")).to_contain_text("No run matches")
    page.go_back()
    expect(page.get_by_role("combobox", name="Node")).to_have_value("")

    search = page.get_by_role("textbox", name="Search runs")
    search.focus()
    compose(page, [("ㅎ", "호", "화", "환"), ("ㅂ", "부", "불")], replied)
    expect(rows).to_have_count(1)
    expect(search).to_have_value("환불")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("x")
    search.fill("%")
    expect(rows).to_contain_text(["100% wrong"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    expect(page.locator("#selection")).to_contain_text("2 selected, 1 not on this page")
    add("50% newer")
    expect(rows).to_have_count(2)
    expect(rows.last.get_by_role("checkbox")).to_be_checked()
    expect(rows.last.get_by_role("button")).to_be_focused()
    assert serious_findings(page) == []

    question = page.get_by_role("dialog")
    page.keyboard.press("Delete")
    question.get_by_role("button", name="Cancel").click()
    press(page, "Delete")
    expect(question).to_contain_text("Delete 2 runs")
    question.get_by_role("button", name="Delete").click()
    expect(page.locator("#toasts")).to_have_text("Deleted 2 runs.")
    expect(rows).to_contain_text(["50% newer"])
    expect(rows).to_have_count(1)
    expect(page.locator("#selection")).to_be_hidden()

    press(page, "Prune…")
    page.get_by_role("textbox", name="Number of runs").fill("3")
    expect(page.locator("#page")).to_contain_text("50 of 53 runs will go")
    assert serious_findings(page) == []
    press(page, "Prune")
    expect(question).to_contain_text("Delete 50 runs of support")
    question.get_by_role("button", name="Delete").click()
    expect(rows).to_have_text(
        [re.compile(text) for text in ("newer", "question 51", "question 50")]
    )
