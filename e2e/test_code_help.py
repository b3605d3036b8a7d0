"""The editor's help: completion, hover, definitions, findings, lenses and new evaluators."""

import re

from playwright.sync_api import expect

from e2e.accessibility import compose, serious_findings
from tests.support.projects import GRAPH

POLICY = "app/evaluation.py"


def test_an_evaluator_is_written_with_help_and_by_keyboard(open_studio, page):
    studio = open_studio()
    keys, editor, saved = page.keyboard, studio.editor, studio.read(POLICY)
    line = editor.locator(".cm-activeLine").first
    studio.open_file(POLICY)
    expect(editor.get_by_role("button", name="Reload policy")).to_be_visible()
    editor.get_by_role("button", name="New evaluator").click()
    expect(line).to_have_text('@evaluator("new_evaluator", threshold=0.5)')
    keys.type("is_")
    compose(page, [("ㄱ", "고", "공"), ("ㅅ", "소", "손")])
    keys.press("Tab")
    keys.type("0.9")
    keys.press("Tab")

    # A pause in a syllable is long enough for a review, which must wait.
    compose(page, [("ㅎ", "하", "한"), ("ㄱ", "그", "글")], lambda: page.wait_for_timeout(200))
    expect(line).to_have_text('    """한글"""')
    keys.press("Tab")
    keys.type('return "😀" in context.')
    expect(editor.get_by_role("option").first).to_have_text("input")
    assert serious_findings(page) == []
    keys.type("output_t")
    expect(editor.get_by_role("option").first).to_have_text("output_text")
    expect(editor.locator(".description")).to_contain_text("output_text: str")
    keys.press("Enter")
    keys.type(" or ")
    compose(page, [("ㅇ", "어", "없"), ("ㅇ", "으", "음")], lambda: page.wait_for_timeout(200))
    expect(line).to_have_text('    return "😀" in context.output_text or 없음')
    expect(editor.locator(".cm-lintRange-error")).to_have_text("없음")
    expect(editor.get_by_role("button", name="1 errors, 0 warnings in this file")).to_be_visible()
    keys.press("F8")
    expect(editor.locator(".cm-tooltip-lint")).to_contain_text("undefined name '없음'")
    keys.press("Control+Shift+M")
    expect(editor.get_by_role("option")).to_contain_text("F821")
    assert serious_findings(page) == []
    keys.press("Escape")

    # A refused save and the check while typing make one mark between them.
    keys.type("1 1")
    keys.press("Control+s")
    expect(editor.get_by_role("alert")).to_contain_text("invalid syntax")
    expect(editor.locator(".cm-lintRange-error")).to_have_text(["1"])
    keys.press("Backspace")
    expect(editor.locator(".cm-lintRange")).to_have_count(0)
    expect(editor.get_by_role("alert")).to_have_count(0)
    assert studio.read(POLICY) == saved
    studio.save_file()
    assert '("is_공손", threshold=0.9)\ndef is_공손(context: Eval' in studio.read(POLICY)
    expect(editor.locator(".lens").last).to_have_text("Scores Not attached to a node")

    studio.type_over("found = terms", "found = terms")
    keys.press("Control+i")
    expect(editor.locator(".cm-tooltip-hover")).to_contain_text("def terms(text: str)")
    keys.press("F12")
    expect(line).to_contain_text("def terms(")
    expect(editor.get_by_role("textbox", name="app/handbook.py")).to_be_focused()
    expect(editor.get_by_role("button", name="Try on recent runs")).to_have_count(0)
    editor.get_by_text("compile").first.click(modifiers=["Control"])
    expect(editor.get_by_role("textbox", name="Excerpt of re.compile")).to_be_focused()
    assert serious_findings(page) == []
    keys.press("Escape")
    expect(editor.get_by_role("textbox")).to_be_focused()


def test_lenses_lead_from_code_to_the_canvas_and_the_scores(open_studio, page):
    studio = open_studio()
    keys, editor = page.keyboard, studio.editor

    def below(name):
        return editor.locator(".lens", has_text=name).locator("+ .cm-line")

    studio.open_file(POLICY)
    studio.type_over("160", "160\n# These lines\n# move every\n# evaluator down.")
    studio.open_file("app/nodes.py")
    expect(below("Node retrieve")).to_contain_text("def retrieve(")
    studio.type_over("def retrieve", "x = (\n\ndef retrieve")
    expect(editor.locator(".cm-lintRange-error")).to_have_count(1)
    expect(below("Node retrieve")).to_contain_text("def retrieve(")
    keys.press("Control+z")
    studio.type_over("def answer", "@decorated\ndef answer")
    expect(below("Node answer")).to_have_text("@decorated")
    keys.press("Control+.")
    expect(editor.get_by_role("button", name="Node answer")).to_be_focused()
    keys.press("ArrowRight")
    keys.press("Enter")
    expect(editor.locator(".cm-activeLine")).to_contain_text("def citation_coverage(")
    # The address counts the draft's lines, where a link counts the saved file's.
    expect(page).to_have_url(re.compile(r"line=35\b"))
    page.on("dialog", lambda leaving: leaving.accept())
    page.reload()
    expect(editor.locator(".cm-activeLine")).to_contain_text("def citation_coverage(")
    expect(below("On answer").first).to_contain_text('@evaluator("citation_coverage"')

    studio.edit_outside(
        "app/graph.py", "nodes.classify)", "nodes.classify, evaluators=[output_ready])"
    )
    editor.get_by_role("button", name="Scores").nth(1).click()
    expect(studio.tab("citation_coverage")).to_have_attribute("aria-selected", "true")
    studio.open_file("app/graph.py")
    expect(editor.locator(".lens").first).to_have_text("Node classify app/nodes.py:21 output_ready")
    keys.press("Control+Backslash")
    editor.get_by_role("button", name="Node answer").click()
    expect(studio.node("answer")).to_be_visible()
    expect(studio.inspector.get_by_role("heading", level=3)).to_have_text("answer")


def test_a_first_evaluator_brings_a_policy_file_and_is_undone_in_one_step(open_studio, page):
    studio = open_studio({"app/graph.py": GRAPH})
    editor = studio.editor
    page.get_by_role("button", name="Evaluation", exact=True).click()
    page.keyboard.press("Control+k")
    page.keyboard.type("New evaluator")
    expect(page.get_by_role("dialog").get_by_role("option").first).to_contain_text("New evaluator")
    page.keyboard.press("Enter")
    expect(editor).to_contain_text("def new_evaluator(")
    assert "new_evaluator" not in studio.read(POLICY)
    expect(studio.sidebar.get_by_role("button", name="Scores of conciseness")).to_be_visible()
    assert serious_findings(page) == []

    page.keyboard.press("Control+a")
    page.keyboard.insert_text("import os")
    page.keyboard.press("Control+j")
    expect(studio.panel).to_be_hidden()
    studio.sidebar.get_by_role("button", name="New evaluator").click()
    expect(editor).to_contain_text("from studio.runtime.evaluation import EvaluationContext")
    page.keyboard.press("Control+z")
    expect(editor.locator(".cm-line")).to_have_text(["import os"])
    expect(editor.locator(".cm-lintRange-warning")).to_have_text("os")
    page.evaluate("addEventListener('try-policy', (event) => (window.tried = event.detail))")
    editor.get_by_role("button", name="Try on recent runs").click()
    assert page.evaluate("tried") == {"path": POLICY, "text": "import os"}
