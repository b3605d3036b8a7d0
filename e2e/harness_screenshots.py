"""Run by scripts/screenshots, and not with the tests: it rewrites the picture of a harness."""

from playwright.sync_api import expect

from e2e.screenshots import take  # noqa: F401
from e2e.test_harness_settings import starter
from studio.runtime.testing import ScriptedJudge


def test_picture_a_harness(open_studio, take):  # noqa: F811
    with ScriptedJudge(0.9) as judge:
        settings = "".join(f"{name}={value}\n" for name, value in judge.environment().items())
        studio = open_studio(starter() | {".env": settings})
        studio.run("When is the office open?")
    studio.select("answer")
    studio.inspector.get_by_role("group", name="Criterion 2").get_by_label("Weight").fill("1.5")
    expect(studio.inspector.locator(".diff")).to_contain_text("weight=1.5")
    take("harness-editing", "dark")
