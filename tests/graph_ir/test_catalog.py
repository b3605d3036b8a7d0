import pytest

import graph_ir
from graph_ir import Catalog, SourceError, Sources
from tests.graph_ir.projects import POLICY, POLICY_FILE, code, codes, line_of

IMPORTS = (
    "from studio.runtime.evaluation import Evaluator, GroundednessEvaluator, "
    "OutputReadyEvaluator, RubricEvaluator, evaluator\n"
)
UNKNOWN = object()


def catalog(text, files=None):
    return graph_ir.read_catalog(Sources({POLICY_FILE: IMPORTS + code(text), **(files or {})}.get))


def row(entry):
    names = ("name", "threshold", "version", "uses_judge")
    assert all(getattr(entry, name) is None for name in entry.unknown)
    return (entry.kind, *(UNKNOWN if n in entry.unknown else getattr(entry, n) for n in names))


def test_a_missing_policy_file_is_an_empty_catalog():
    assert graph_ir.read_catalog(Sources({}.get)) == Catalog(POLICY_FILE)


@pytest.mark.parametrize("prefix", ["studio.runtime", "llamon_agent"])
def test_a_star_import_of_the_runtime_is_followed(prefix):
    text = f"from {prefix}.evaluation import *\n@evaluator('a')\ndef a(c): ..."
    text += "\nb = OutputReadyEvaluator()"
    assert [row(e) for e in graph_ir.read_catalog(Sources({POLICY_FILE: text}.get)).evaluators] == [
        ("function", "a", 0.5, "v1", False),
        ("OutputReadyEvaluator", "output_ready", 1.0, "v1", False),
    ]


def test_a_broken_policy_file_is_an_error():
    with pytest.raises(SourceError, match=r"evaluation\.py:2: Syntax error"):
        catalog("def (")


def test_entries_are_in_source_order_at_their_def_or_assignment():
    found = graph_ir.read_catalog(Sources({POLICY_FILE: POLICY}.get))
    assert [entry.ref for entry in found.evaluators] == [
        "cited",
        "brief",
        "stays_polite_under_pressure",
        "ready",
    ]
    assert found.get("cited").location.line == line_of(POLICY, "def cited")
    assert found.get("ready").location.line == line_of(POLICY, "ready =")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@evaluator('a')\ndef e(c): ...", ("function", "a", 0.5, "v1", False)),
        (
            "@evaluator(name='a', threshold=1, version='v2')\ndef e(c): ...",
            ("function", "a", 1.0, "v2", False),
        ),
        (
            "@evaluator('a', judge_llm=llm)\nasync def e(c, *, judge): ...",
            ("function", "a", 0.5, "v1", True),
        ),
        (
            "BAR = 0.8\n@evaluator(f'{x}', threshold=BAR)\ndef e(c): ...",
            ("function", UNKNOWN, UNKNOWN, "v1", False),
        ),
        ("@evaluator('a', **options)\ndef e(c): ...", ("function", "a", UNKNOWN, UNKNOWN, UNKNOWN)),
        ("e = evaluator('a')(score)", ("function", "a", 0.5, "v1", False)),
        (
            "from llamon_agent.evaluation import evaluator as check\n@check('a')\ndef e(c): ...",
            ("function", "a", 0.5, "v1", False),
        ),
        (
            "import studio.runtime.evaluation as ev\ne = ev.OutputReadyEvaluator()",
            ("OutputReadyEvaluator", "output_ready", 1.0, "v1", False),
        ),
        (
            "from app.kit import Ready\ne: object = Ready('a', 0.5)",
            ("OutputReadyEvaluator", "a", 0.5, "v1", False),
        ),
        (
            "e = RubricEvaluator(name='a', rubric=r, judge_llm=llm)",
            ("RubricEvaluator", "a", 0.8, "v1", True),
        ),
        (
            "e = RubricEvaluator(rubric=r, llm=llm, threshold=0.5)",
            ("RubricEvaluator", "rubric", 0.5, "v1", True),
        ),
        ("e = RubricEvaluator('a', r)", ("RubricEvaluator", "a", 0.8, "v1", True)),
        (
            "e = RubricEvaluator(**settings)",
            ("RubricEvaluator", UNKNOWN, UNKNOWN, UNKNOWN, True),
        ),
        (
            "e = GroundednessEvaluator(evidence=find, llm=llm)",
            ("GroundednessEvaluator", "groundedness", 0.8, "v1", True),
        ),
        (
            "from vendor import ToneEvaluator\ne = ToneEvaluator(name='a')",
            ("ToneEvaluator", "a", UNKNOWN, UNKNOWN, UNKNOWN),
        ),
        ("class Tone(Evaluator):\n    name = 'a'\ne = Tone()", ("Tone", "a", None, "v1", UNKNOWN)),
        (
            "class MyEvaluator(OutputReadyEvaluator): ...\ne = MyEvaluator(name='a')",
            ("MyEvaluator", "a", 1.0, "v1", False),
        ),
        (
            "class MyEvaluator(Evaluator):\n    def __init__(self, limit, bar=0.7):\n"
            "        super().__init__('a', threshold=bar)\ne = MyEvaluator(300)",
            ("MyEvaluator", "a", 0.7, "v1", UNKNOWN),
        ),
        (
            "class MyEvaluator:\n    def __init__(self, "
            "name, threshold):\n        self.name = name\n"
            "        self.threshold = threshold / 100\ne = MyEvaluator('a', threshold=80)",
            ("MyEvaluator", "a", UNKNOWN, UNKNOWN, UNKNOWN),
        ),
        (
            "if strict():\n    e = OutputReadyEvaluator()\n"
            "else:\n    e = OutputReadyEvaluator(threshold=0.5)",
            ("OutputReadyEvaluator", "output_ready", UNKNOWN, "v1", False),
        ),
    ],
)
def test_an_entry_holds_what_the_source_states_and_no_more(text, expected):
    kit = {"app/kit.py": "from studio.runtime.evaluation import OutputReadyEvaluator as Ready"}
    found = catalog(text, kit)
    assert ([row(entry) for entry in found.evaluators], found.diagnostics) == ([expected], ())


@pytest.mark.parametrize(
    "text",
    [
        "def make():\n    e = OutputReadyEvaluator()",
        "e = OutputReadyEvaluator()\ne = None",
        "e = OutputReadyEvaluator()\ndel e",
        "from vendor import evaluator\n@evaluator('a')\ndef e(c): ...",
        "if __name__ == '__main__':\n    e = OutputReadyEvaluator()",
    ],
)
def test_what_cannot_be_imported_as_an_evaluator_is_not_listed(text):
    assert catalog(text).evaluators == ()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("@evaluator('a', threshold=True)\ndef e(c): ...", "invalid_threshold"),
        ("@evaluator('a', threshold=-0.1)\ndef e(c): ...", "invalid_threshold"),
        ("@evaluator('a', threshold=None)\ndef e(c): ...", "invalid_threshold"),
        ("e = OutputReadyEvaluator(threshold='high')", "invalid_threshold"),
        ("@evaluator('a', judge_llm=llm)\ndef e(c, *, judge): ...", "sync_judge"),
        ("@evaluator('a', judge_llm=llm)\nasync def e(c, judge): ...", "judge_parameter"),
        ("@evaluator('a')\nasync def e(c, *, judge): ...", "judge_parameter"),
        ("@evaluator\ndef e(c): ...", "invalid_evaluator"),
        ("@evaluator(' ')\ndef e(c): ...", "invalid_evaluator"),
        ("@evaluator('a', 0.5)\ndef e(c): ...", "invalid_evaluator"),
        ("@evaluator('a', treshold=0.5)\ndef e(c): ...", "invalid_evaluator"),
        ("@evaluator('a')\ndef e(question, answer): ...", "invalid_evaluator"),
        ("e = RubricEvaluator(name='a', rubric={}, judge_llm=llm)", "invalid_evaluator"),
        ("e = RubricEvaluator('a')", "invalid_evaluator"),
        ("e = RubricEvaluator(rubric=r, judge_llm=a, llm=b)", "invalid_evaluator"),
        ("e = GroundednessEvaluator(judge_llm=llm)", "invalid_evaluator"),
        ("a = OutputReadyEvaluator()\nb = OutputReadyEvaluator()", "duplicate_score_name"),
    ],
)
def test_a_mistake_that_the_runtime_would_refuse_is_reported(text, problem):
    assert codes(catalog(text).diagnostics) == [problem]
