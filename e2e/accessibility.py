"""axe, and typing as an input method does."""

from pathlib import Path

AXE = Path(__file__).parents[1] / "static/node_modules/axe-core/axe.min.js"
# Without resultTypes, axe also works out a selector for every element that passes.
_FINDINGS = """async (rules) =>
    (await axe.run({ preload: false, resultTypes: ["violations"], ...rules }))
    .violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))
"""
# A theme changes nothing but colours.
_RULES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}


def serious_findings(page):
    """What axe calls serious or critical on the page as it is now, in the light and dark themes."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = []
    for theme, rules in _RULES.items():
        page.emulate_media(color_scheme=theme)
        found += [f"{theme} {finding}" for finding in page.evaluate(_FINDINGS, rules)]
    return found


def compose(page, syllables, between=lambda: None):
    """Type Korean into the focused field. `syllables` holds each one's stages: ㅎ, 하, 한."""
    browser = page.context.new_cdp_session(page)
    for stages in syllables:
        for text in stages:
            browser.send(
                "Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1}
            )
            between()
        browser.send("Input.insertText", {"text": stages[-1]})
    browser.detach()


def press_in_korean(page, key, code, **held):
    page.locator(":focus").dispatch_event("keydown", {"key": key, "code": code, **held})
