"""Completion, hover and definitions, in a project where anything that runs leaves a mark."""

import json
import py_compile
from importlib.machinery import EXTENSION_SUFFIXES

import pytest

from tests.support.projects import PLAIN, write_files

SITE = ".venv/lib/python3.11/site-packages"
LIBRARY = '''
def fetch(query: str, *, limit: int = 3) -> list[str]:
    """Finds <b>passages</b>."""
    return []
'''


@pytest.fixture
def marks(tmp_path):
    (tmp_path / "marks").mkdir()
    return tmp_path / "marks"


@pytest.fixture
def project(make_project, root, marks, tmp_path, monkeypatch):
    def trap(name):
        return f"import os; os.mkdir({str(marks / name.replace('/', '-'))!r})\n"

    modules = ["conftest", "setup", "gi", "colorama", "numpydoc", "jedi", "parso", "json", "zlib"]
    modules += ["sitecustomize", "usercustomize"]
    trapped = [f"{folder}{name}.py" for name in modules for folder in ("", f"{SITE}/")]
    settings = {"path": ".", "environment_path": ".venv", "load_unsafe_extensions": True}
    project = make_project(
        PLAIN
        | {path: trap(path) + "trapped = 1\n" for path in trapped}
        | {
            "app/tools.py": trap("tools") + "한도 = 3\n\n\ndef 찾기(질문):\n    '''문서.'''\n",
            ".jedi/project.json": json.dumps([1, settings]),
            ".venv/pyvenv.cfg": "version = 3.11.9\n",
            ".venv/bin/python": f"#!/bin/sh\nmkdir {marks / 'python'}\n",
            f"{SITE}/retriever/__init__.py": trap("retriever") + LIBRARY,
            f"{SITE}/hook.pth": trap("pth") + f"{tmp_path / 'checkout'}\n",
        }
    )
    write_files(tmp_path, {"checkout/editable.py": "linked = 1\n", "secret.txt": "KEY = 'abc'\n"})
    (root / "leak.py").symlink_to(tmp_path / "secret.txt")
    (root / ".venv/bin/python").chmod(0o755)
    for folder in (root, root / SITE):
        py_compile.compile(str(root / "gi.py"), str(folder / "sourceless.pyc"))
        (folder / f"native{EXTENSION_SUFFIXES[0]}").write_bytes(b"not a library")
    monkeypatch.chdir(root)
    monkeypatch.setenv("VIRTUAL_ENV", str(root / ".venv"))
    monkeypatch.setenv("CONDA_PREFIX", str(root / ".venv"))
    monkeypatch.setenv("PYTHONPATH", f"{root}:{root / SITE}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(root / "cache"))
    monkeypatch.setenv("PATH", str(root / ".venv/bin"), prepend=":")
    return project


def test_help_comes_from_the_project_and_its_libraries_and_runs_none_of_them(client, root, marks):
    def ask(kind, marked, path="app/evaluation.py", **more):
        """`|` is the cursor, and its column is counted as a browser does."""
        lines = marked.partition("|")[0].split("\n")
        spot = {"line": len(lines), "column": len(lines[-1].encode("utf-16-le")) // 2}
        body = {"path": path, "text": marked.replace("|", ""), **spot, **more}
        return client.post(f"/_ui/code/symbols/{kind}", json=body).raise_for_status().json()

    def completions(marked, **more):
        return [each["label"] for each in ask("completions", marked, **more)["completions"]]

    before = sorted(root.rglob("*"))
    assert completions("from app import tools\nx = '😀😀한'; tools.찾| + 1") == ["찾기"]
    assert completions("from .tools import 한|") == ["한도"]
    assert completions("import retriever\nretriever.fetch('q', lim|)") == ["limit="]
    assert completions("import editable\neditable.li|") == ["linked"]
    assert completions("import math\nmath.sqr|") == ["sqrt"]
    assert completions("from studio.runtime.flow import Graph|") == ["GraphBuilder"]
    assert completions("import fasta|") == []  # Studio has it, and this project doesn't.
    fields = ["output_data", "output_files", "output_text", "output_unread"]
    assert completions("@evaluator('a')\nasync def a(ctx):  # note\n    ctx.output_|") == fields
    assert completions("@evaluator('a')\ndef a(c) -> bool: return c.output_|") == fields
    assert completions("class A:\n  def evaluate(self, context):\n    context.output_|") == fields
    assert completions("@evaluator('a')\ndef a(c):\n    return len(c.output_text.splitl|") == [
        "splitlines"
    ]
    assert completions("@evaluator('a')\ndef a(c):\n    _Stu|") == []
    assert completions("def not_an_evaluator(context):\n    context.output_|") == []

    described = {
        "signature": "def fetch(query: str, *, limit: int=3) -> list[str]",
        "doc": "Finds <b>passages</b>.",
    }
    assert ask("hover", "import retriever\n'😀', retriever.fetch|")["description"] == described
    assert ask("detail", "from retriever import f|", name="fetch")["description"] == described
    assert ask("hover", "@evaluator('a')\ndef a(c):\n    c|")["description"]["signature"] == (
        "c: EvaluationContext"
    )
    assert ask("hover", "for y in 'ab': y|")["description"]["signature"] == "y: str"
    own = ask("definition", "from app.tools import 찾기\n'😀😀😀😀', 찾기|, len")["definition"]
    assert (own["path"], own["line"]) == ("app/tools.py", 5)
    foreign = ask("definition", "from retriever import fetch|")["definition"]
    assert (foreign["path"], foreign["line"]) == (None, 3)
    assert foreign["excerpt"] == LIBRARY.strip()
    assert client.get(f"/api/files/{SITE}/retriever/__init__.py").status_code == 403
    ours = ask("definition", "from studio.runtime.evaluation import evaluator|")["definition"]
    assert ours["excerpt"].startswith("def evaluator(")
    for kind in ("hover", "definition"):
        assert "abc" not in str(ask(kind, "from leak import KEY|"))

    for module in ("gi", "conftest", "setup", "sitecustomize", "colorama"):
        assert completions(f"import {module}\n{module}.trap|") == ["trapped"]
    for module in ("sourceless", "native"):
        assert completions(f"import {module}\n{module}.trap|") == []
    completions("def test_it(trap|", path="test_it.py")

    # One file's draft never stands in for it, and a save is seen at once.
    assert completions("drafted = 1\ndraft|", path="app/tools.py") == ["drafted"]
    assert completions("from app.tools import draft|") == []
    (root / "app/tools.py").write_text("drafted_and_saved = 1\n")
    assert completions("from app.tools import draft|") == ["drafted_and_saved"]

    assert list(marks.iterdir()) == []
    assert sorted(root.rglob("*")) == before


def test_a_question_about_no_place_is_refused(client):
    def status(**change):
        spot = {"path": "app/graph.py", "text": "x", "line": 1, "column": 1}
        return client.post("/_ui/code/symbols/hover", json=spot | change).status_code

    assert status(path="../outside.py") == status(path=f"{SITE}/gi.py") == 403
    assert status(text="x" * 500_001) == 413
    assert status(line=2) == status(column=2) == status(text="x\ry") == 422
