import subprocess
import sys

from playwright.sync_api import expect

POLICY, GRAPH = "app/evaluation.py", "app/graph.py"


def test_attach_edit_recover_run_and_read_the_changed_scores(open_studio, page):
    studio = open_studio()
    expect(studio.node("answer")).to_contain_text("citation_coverage")
    graph, policy = studio.read(GRAPH), studio.read(POLICY)

    # Attach an evaluator: a diff first, and then just that diff.
    studio.select("answer")
    studio.attach("conciseness")
    expect(studio.inspector.locator(".diff .added").last).to_have_text("conciseness,")
    assert studio.read(GRAPH) == graph
    studio.save()
    assert studio.read(GRAPH) == graph.replace(
        "    context_relevance,\n", "    conciseness,\n    context_relevance,\n"
    ).replace("        output_ready,\n", "        output_ready,\n        conciseness,\n")
    studio.run("Can I return a gift without a receipt?")
    expect(studio.node("answer").locator(".figure.failed")).to_have_text(["0.50", "0.66"])

    # Lower its threshold.
    studio.open_file(POLICY)
    studio.type_over("threshold=0.7", "threshold=0.6")
    studio.save_file()
    lowered = policy.replace("threshold=0.7", "threshold=0.6")
    assert studio.read(POLICY) == lowered
    expect(studio.sidebar.get_by_role("button", name="conciseness")).to_contain_text("≥ 0.6")

    # A syntax error is marked and not saved, and the draft survives a reload.
    studio.type_over("IDEAL_LENGTH = 160", "IDEAL_LENGTH = = 16")
    page.keyboard.press("Control+s")
    expect(studio.editor.get_by_role("alert")).to_contain_text("Line 14: invalid syntax")
    expect(studio.editor.locator(".cm-lintRange-error").first).to_be_visible()
    assert studio.read(POLICY) == lowered
    page.reload()
    expect(studio.editor).to_contain_text("IDEAL_LENGTH = = 16")
    studio.type_over("= = 16", "= 16")

    # An outside edit is flagged, and saving shows both versions to merge.
    studio.edit_outside(POLICY, "The evaluation policy", "Our policy")
    theirs = studio.read(POLICY)
    expect(studio.editor.get_by_role("alert")).to_contain_text("changed on disk")
    page.keyboard.press("Control+s")
    expect(studio.editor.get_by_role("textbox", name="On disk")).to_contain_text("Our policy")
    expect(studio.editor.get_by_role("textbox", name="Your draft")).to_contain_text("= 16")
    page.keyboard.press("Control+s")
    expect(studio.editor.get_by_role("button", name="Save merged draft")).to_be_focused()
    assert studio.read(POLICY) == theirs
    studio.editor.locator(".cm-merge-revert button").first.click()
    studio.editor.get_by_role("button", name="Save merged draft").click()
    expect(studio.editor.get_by_text("Saved", exact=True)).to_be_visible()
    assert studio.read(POLICY) == theirs.replace("= 160", "= 16")

    # That was a mistake: restore the version with only the lower threshold.
    page.get_by_role("button", name="History").click()
    studio.sidebar.get_by_role("button", name="before an edit outside Studio").click()
    expect(page.locator("#version .added").last).to_have_text("IDEAL_LENGTH = 160")
    page.get_by_role("button", name="Restore this version").click()
    expect(studio.editor).to_contain_text("IDEAL_LENGTH = 160")
    assert studio.read(POLICY) == lowered

    # The same answer now passes, under a policy of its own.
    studio.run("Can I return a gift without a receipt??")
    rows = studio.scores("conciseness")
    expect(rows).to_contain_text(["1 / 0 / 0", "0 / 1 / 0"])
    expect(rows).to_contain_text(["≥ 0.6", "earlier"])
    expect(studio.scores("citation_coverage")).to_contain_text("0 / 2 / 0")

    # The patched flow is plain Python.
    studio.server.terminate()
    expect(page.get_by_text("Not connected")).to_be_visible()
    command = [sys.executable, "-m", "app", "환불은 언제 되나요?"]
    assert "[환불 기간]" in subprocess.check_output(command, cwd=studio.root, text=True)
