"""Run by scripts/screenshots, and not with the tests: it rewrites the pictures in docs/."""

import tomllib
from pathlib import Path

from playwright.sync_api import expect

DOCS = Path(__file__).parents[1] / "docs"


def test_take_the_pictures(open_studio, page):
    studio = open_studio()
    samples = tomllib.loads(studio.read("pyproject.toml"))["tool"]["studio"]["samples"]
    for sample in reversed([*samples[1:], *samples]):
        studio.run(sample)
    expect(studio.scores("citation_coverage")).to_be_visible()
    studio.select("answer")
    studio.attach("conciseness")
    page.mouse.move(0, 0)
    page.emulate_media(color_scheme="dark")
    page.screenshot(path=DOCS / "workbench.png")

    studio.open_file("app/evaluation.py")
    expect(studio.inspector).to_contain_text("Saved catalog")
    page.emulate_media(color_scheme="light")
    page.screenshot(path=DOCS / "policy.png")
