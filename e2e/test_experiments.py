import re

from playwright.sync_api import expect

from e2e.accessibility import serious_findings

WORSE_RETRIEVER = ("app/handbook.py", "ranked[:MAX_PASSAGES]", "ranked[1:MAX_PASSAGES]")


def run_cases(studio, name):
    studio.sidebar.get_by_role("button", name="New dataset run").click()
    studio.page.get_by_label("Name", exact=True).fill(name)
    studio.page.get_by_role("button", name=re.compile(r"Run \d+ cases")).click()
    shown = studio.page.get_by_role("article", name="Dataset run")
    expect(shown.get_by_role("heading", level=3)).to_have_text(name)
    expect(shown).to_have_attribute("data-status", "completed")
    return shown


def compare_a_worse_retriever(studio):
    studio.page.get_by_role("button", name="Experiments", exact=True).click()
    run_cases(studio, "before")
    studio.edit_outside(*WORSE_RETRIEVER)
    return run_cases(studio, "skip-best-passage")


def test_a_worse_retriever_is_found_out_and_followed_to_a_run(open_studio, page):
    studio = open_studio()
    shown = compare_a_worse_retriever(studio)
    expect(shown.get_by_role("table", name="Results by check")).to_contain_text("expected:answer")
    expect(studio.panel).to_be_hidden()
    assert serious_findings(page) == []

    shown.get_by_role("button", name="Compare with before").click()
    verdict = page.get_by_role("status", name="Verdict")
    expect(verdict).to_contain_text("Worse on")
    expect(verdict).to_contain_text("app/handbook.py")
    page.get_by_role("radio", name="Losses").check()
    page.get_by_label("Search the cases").fill("refund-timing en/")
    lost = page.get_by_role("list", name="Changed cases").get_by_role("listitem")
    expect(lost).to_have_count(1)
    expect(lost).to_contain_text("expected:answer passed → failed")
    assert serious_findings(page) == []

    question = lost.locator("strong").inner_text()
    lost.get_by_role("button", name="in the candidate").click()
    expect(studio.canvas).to_be_visible()
    expect(studio.panel.locator(".run header")).to_contain_text(question)
    result = studio.panel.get_by_role("region", name="The case’s result")
    expect(result).to_contain_text("en/refund-timing failed in skip-best-passage")
    expect(result).to_contain_text("The answer lacks")
    page.go_back()
    expect(page.get_by_role("radio", name="Losses")).to_be_checked()
    page.get_by_role("button", name="Swap").click()
    expect(verdict).to_contain_text("Better on")

    studio.sidebar.get_by_role("button", name="New dataset run").click()
    page.get_by_role("checkbox", name="ko").check()
    expect(page.get_by_role("button", name="Run 14 cases")).to_be_visible()
    page.get_by_label("Repetitions").fill("3")
    expect(page.get_by_role("button", name="Run 14 cases × 3")).to_be_visible()

    studio.sidebar.get_by_role("button", name="cancel-order").first.click()
    studio.type_over('"orders"', '"orders", "취소"')
    studio.editor.get_by_role("button", name="Format").click()
    expect(studio.editor.locator(".cm-line", has_text="취소")).to_have_text('"취소"')
