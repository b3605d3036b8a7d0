import re
import shutil
import subprocess
import sys
import zipfile

from playwright.sync_api import expect

from e2e.servers import started_afresh
from tests.support.manual import CHECKOUT, blocks, nodes, sides, tree_of, words

TUTORIAL = "docs/tutorial.md"
SOURCES = ("graph_ir", "studio", "static", "templates")


def test_the_wheel_alone_opens_the_demo_and_follows_the_tutorial(
    open_studio, tmp_path, monkeypatch
):
    source, installed = tmp_path / "source", tmp_path / "installed"
    built = shutil.ignore_patterns("node_modules", "dist", "__pycache__")
    for folder in SOURCES:
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=built)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, source)
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(installed)
    shutil.rmtree(source)
    assert "htmx.org" in (installed / "studio/web/static/LICENSES.txt").read_text()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    found = subprocess.check_output(
        [sys.executable, "-c", "import studio; print(studio)"], text=True
    )
    assert str(installed) in found
    studio = open_studio(start=started_afresh)
    assert (installed / "studio/experiments/cases/case.v1.schema.json").is_file()
    assert len(list(studio.root.glob("cases/*/*.json"))) == 32
    studio.run("How long does a refund take?")
    expect(studio.node("answer").locator(".figure.passed")).to_have_count(2)
    follow_the_tutorial(studio, studio.page)


def follow_the_tutorial(studio, page):
    """Click all that the page sets in bold, in order, and type what its blocks hold."""
    bold = map(words, nodes(tree_of(TUTORIAL), "strong"))
    evaluator, attaching, mending = blocks(TUTORIAL, "python", "diff")
    (quoted,) = nodes(tree_of(TUTORIAL), "blockquote")
    samples = studio.panel.get_by_role("list", name="Samples")
    answer = studio.panel.get_by_role("blockquote", name="Answer")
    steps = studio.panel.get_by_role("list", name="Steps")

    def click(within):
        within.get_by_text(next(bold), exact=True).click()

    def paste(text):
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.evaluate("text => navigator.clipboard.writeText(text)", text)
        page.keyboard.press("Control+v")

    def open_file(block):
        click(studio.sidebar.get_by_role("list", name="Files"))
        expect(studio.editor.get_by_role("textbox", name=block.file)).to_be_focused()

    samples.get_by_role("button", name=next(bold)).click()
    expect(answer).to_have_text(words(quoted))

    open_file(evaluator)
    page.keyboard.press("Control+End")
    paste(evaluator.text)
    studio.save_file()
    assert studio.read(evaluator.file).endswith(evaluator.text)
    expect(studio.sidebar.get_by_role("list", name="Evaluators")).to_contain_text("one_answer")

    studio.tab(next(bold)).click()
    studio.select(next(bold))
    click(studio.inspector)
    studio.press(f"Add {next(bold)}")
    studio.press(next(bold))
    added = studio.inspector.locator(".diff .added").last
    expect(added).to_have_text("one_answer,")
    expect(added).to_be_in_viewport()
    studio.press(next(bold))
    expect(studio.node("answer")).to_contain_text("one_answer")
    expect(studio.inspector.locator(".diff")).to_have_count(0)
    assert sides(attaching)[1] in studio.read(attaching.file)

    samples.get_by_role("button", name=next(bold)).click()
    expect(studio.node("answer").locator(".figure.failed")).to_have_text(["0.50", "0.00"])

    open_file(mending)
    old, new = sides(mending)
    mended = studio.read(mending.file).replace(old, new)
    page.keyboard.press("Control+a")
    paste(mended)
    studio.save_file()
    studio.tab(next(bold)).click()
    page.get_by_role("banner").get_by_role("button", name=next(bold), exact=True).click()
    expect(steps).to_contain_text(re.compile(r"one_answer\s*1\.00"))
    expect(answer).to_have_text(words(quoted).partition(" You can")[0])
    assert list(bold) == []
