import pytest

from studio.runtime.evaluation.policy import MAX_SOURCE_CHARS, definition_digest

POLICY = '''\
import re
from app.limits import FLOOR, OTHER

LIMIT = 500
WORDS = ["a"]
WORDS.append("b")
text = "a global that the evaluator's local hides"
word = "a global that a comprehension hides"
try:
    SCALE = 2
    SPARE = 1
except ImportError:
    SCALE = 3

def size(value):
    return len(re.sub(" ", "", value)) * SCALE + inner(value)

def inner(value):
    return size(value[1:]) if value else FLOOR

def unrelated():
    return OTHER

@evaluator("short", threshold=0.7)
def short(context):  # the mark
    """Prefers short answers."""
    text = context.output_text
    return size(text) <= LIMIT and any(word in text for word in WORDS)

if __name__ == "__main__":
    LIMIT = 1
'''


def digest(source, mark="def short"):
    return definition_digest(source, source[: source.index(mark)].count("\n") + 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("threshold=0.7", "threshold=0.8"),
        ("<= LIMIT", "< LIMIT"),
        ("LIMIT = 500", "LIMIT = 501"),
        ("LIMIT = 500", "LIMIT = 500.0"),
        ("LIMIT = 500", "LIMIT = 500\nLIMIT += 1"),
        ("LIMIT = 500", "if FLOOR:\n    LIMIT = 500"),
        ('append("b")', 'append("c")'),
        ('WORDS.append("b")', 'WORDS.append("b")\nWORDS[0] = "c"'),
        ("value[1:]", "value[2:]"),
        ("SCALE = 3", "SCALE = 4"),
        ("import re", "import regex as re"),
        ("app.limits", "app.bounds"),
    ],
)
def test_an_edit_to_the_definition_or_what_it_uses_changes_the_digest(old, new):
    assert digest(POLICY.replace(old, new)) not in (digest(POLICY), None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# the mark", "# another comment"),
        ("Prefers short", "Likes brief"),
        ('("short", threshold=0.7)', "(\n    'short',\n    threshold=.70,\n)"),
        ("import re", "\ufeff# 주석\n\n\nimport os, re"),
        ("FLOOR, OTHER", "EXTRA, OTHER, FLOOR"),
        ("return OTHER", "return 1"),
        ("local hides", "parameter hides"),
        ("a comprehension hides", "is hidden"),
        ("SPARE = 1", "SPARE = 2"),
        ("    LIMIT = 1\n", "    LIMIT = 2\n"),
        ('LIMIT = 500\nWORDS = ["a"]', 'WORDS = ["a"]\nLIMIT = 500'),
        ("def unrelated", 'PATTERN = "\\d"\ndef unrelated'),
        ("\n", "\r\n"),
        ("    ", "\t"),
    ],
)
def test_comments_layout_and_unrelated_edits_leave_it_alone(old, new):
    assert old in POLICY
    assert digest(POLICY.replace(old, new)) == digest(POLICY)


def test_every_line_of_a_definition_gives_its_digest():
    assert digest(POLICY, "@evaluator") == digest(POLICY, "return size(text)") == digest(POLICY)


def test_an_assignment_takes_in_its_class_and_later_changes_to_it():
    source = "class A:\n    limit = 1\n\nclass B(A): ...\n\nx: B = B(\n    2,\n)\n"
    edits = [source, source.replace("= 1", "= 3"), source + "x.limit = 3\n"]
    assert len({digest(each, "x: B") for each in edits}) == 3


@pytest.mark.parametrize(
    "source",
    [
        'class A:\n    "Be brief."\n    def rubric(self): return self.__doc__\n',
        'def f(): return A.__doc__\nclass A:\n    "Be brief."\n',
        'def f(): return RUBRIC\ndef g():\n    "Be brief."\nRUBRIC = inspect.getdoc(g)\n',
    ],
)
def test_a_docstring_counts_when_the_code_reads_it(source):
    assert definition_digest(source, 1) != definition_digest(source.replace("brief", "kind"), 1)


def test_a_name_that_a_function_declares_global_is_the_modules():
    source = "N = 1\ndef f():\n    global N\n    N += 1\n"
    assert definition_digest(source, 2) != definition_digest(source.replace("N = 1", "N = 2"), 2)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("x = 1\n\n", 2),
        ("x = 1\n", 0),
        ("print(1)\n", 1),
        ("x = (\n", 1),
        ("x = '\0'\n", 1),
        ("x = " + "(" * 5000 + ")" * 5000, 1),
        ("x = " + "-" * 100_000 + "1", 1),
        ("x = 1\n" + "#" * MAX_SOURCE_CHARS, 1),
    ],
    ids=["blank", "zero", "call", "syntax", "null", "brackets", "depth", "size"],
)
def test_no_definition_gives_none(source, line):
    assert definition_digest(source, line) is None


def test_the_digest_is_the_same_on_every_python():
    source = r"""
WIDTH = 0x10
class Base:
    def method(self, *a, b=..., **c): return [x async for x in a if (y := x)]
def f(context, /, limit: "int" = 1):
    match context:
        case {"a": [1, *rest], **more} | Base(x=None) if rest: pass
    try: return f"{limit!r:>{WIDTH}} {{}}" "é\N{SNOWMAN}" f"{limit=} {limit:} {limit:.2f}" u'x'
    except* ValueError as error: return lambda: (b"\0", 1j, -0.0, f"", f"{limit:{WIDTH}.{WIDTH}}")
"""
    assert definition_digest(source, 5) == "5c5566b220254c6d"
