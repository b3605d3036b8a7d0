"""The tutorial's edits, commands and output. `e2e/test_wheel.py` makes its clicks."""

from pathlib import Path

from studio.cli.serving import DEMO_FOLDER
from studio.starters.writing import write_demo
from tests.docs import typed
from tests.support.commands import run_studio
from tests.support.manual import blocks, sides


def test_the_tutorial_works_word_for_word(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = tmp_path / DEMO_FOLDER
    write_demo(demo)
    for block in blocks("docs/tutorial.md", "python", "diff", "console"):
        if block.language == "console":
            for line, shown in typed.lines_of(block):
                if line.startswith("cd "):
                    monkeypatch.chdir(line.removeprefix("cd "))
                else:
                    typed.run(line, shown)
            continue
        file = demo / block.file
        text = file.read_text("utf-8")
        if block.language == "python":
            file.write_text(text + block.text, "utf-8")
            continue
        old, new = sides(block)
        assert text.count(old) == 1
        if block.file == "app/graph.py":
            refs = [line.split(",")[0].strip() for line in new.splitlines()[:-1]]
            run_studio("wire", "answer", *refs, "--project", demo)
            assert new in file.read_text("utf-8")
        else:
            file.write_text(text.replace(old, new), "utf-8")
    assert Path.cwd() == demo
    assert run_studio("eval", "compare", "before", "after", "--json")["verdict"] == "better"
