import pytest
from pyflakes import messages

from studio.workspace import findings
from studio.workspace.findings import find_mistakes


def marked(text, path="a.py"):
    lines = text.split("\n")
    return [
        (found.severity, found.line, lines[found.line - 1][found.start : found.end])
        for found in find_mistakes(path, text)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x = '😀한글', 없음, 1\n", [("error", 1, "없음")]),
        ("x = '😀한글' oops 1\n", [("error", 1, "oops")]),
        ("x = '😀한글'; return x\n", [("error", 1, "return")]),
        ("x = 1\n    y = 2\n", [("error", 2, "y = 2")]),
        ("if x:\n", [("error", 1, "if x:")]),
        ("x = 1\n\0", [("error", 2, "\0")]),
        ("# coding: ascii\nx = '한'\n", [("error", 2, "x = '한'")]),
        ("import os.path, re\nre\n", [("warning", 1, "os.path")]),
        ("from a import (\n  b,\n  c as d,\n)\nb\n", [("warning", 3, "c as d")]),
        (
            "def f():\n    unused = 1\nmissing\n",
            [("error", 3, "missing"), ("warning", 2, "unused")],
        ),
        ("import os  # noqa\nimport re  # NOQA:E501,F401 why\n", []),
        ("import os  # noqa: F821\n", [("warning", 1, "os")]),
        ("import os; '# noqa'\n", [("warning", 1, "os")]),
        ("from a import (  # noqa: F4\n  b,\n)\nfrom a import (\n  c,  # noqa\n)\n", []),
        ("# ruff: noqa: F401\nimport os\nmissing\n", [("error", 3, "missing")]),
        ("def f(:  # noqa\n", [("error", 1, ":")]),
        ("x = " + "1 + " * 900 + "1", []),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_python_mistake_is_marked_where_it_is(text, expected):
    assert marked(text) == expected


def test_other_files_get_the_check_that_a_save_makes():
    assert marked('a = 1\nb = "😀" oops\n', "pyproject.toml") == [("error", 2, "oops")]
    assert marked('{"😀": oops}', "langgraph.json") == [("error", 1, "oops")]
    assert marked("def f(:", "notes.md") == []


def test_a_long_file_is_checked_for_syntax_only_and_findings_are_bounded():
    padding = "#" * findings.MAX_HELPED_CHARACTERS
    assert marked(f"missing\n{padding}") == []
    assert marked(f"a b\n{padding}") == [("error", 1, "b")]
    assert len(marked("missing\n" * 1000)) == findings.MAX_FINDINGS


def test_every_code_belongs_to_a_finding_of_pyflakes():
    assert set(findings._CODES) <= set(vars(messages))
