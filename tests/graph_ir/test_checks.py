import pytest

import graph_ir
from tests.graph_ir.projects import project, wired

OPENING = """
from datetime import timedelta
from studio.runtime.flow import evaluated
from app.evaluation import cited, ready
b.add_edge(START, "a")
"""


def problems(text, files=None):
    catalog = graph_ir.read_catalog(project("", files))
    found = graph_ir.check_graph(wired(OPENING + text, files), catalog)
    return [(problem.severity, problem.code) for problem in found]


@pytest.mark.parametrize(
    ("text", "severity", "problem"),
    [
        ("b.add_node('a', f).add_node('b', f)", "warning", "unreachable_node"),
        ("b.add_node('a', f).add_edge('a', 'x')", "error", "missing_target"),
        (
            "b.add_node('a', f).add_conditional_edges('a', lambda s: 'x')",
            "warning",
            "missing_target",
        ),
        ("b.add_node('a', f).add_edge('x', 'a')", "error", "missing_source"),
        ("b.add_node('a', f).add_edge(END, 'a')", "error", "invalid_edge"),
        ("b.add_node('a', f).add_node('a', f)", "error", "duplicate_node"),
        (
            "b.add_node('a', f).add_node('x:y', f).add_edge('a', 'x:y')",
            "error",
            "invalid_node_name",
        ),
        ("b.add_node('a', f, evaluators=[cited])", "error", "ignored_evaluators"),
        (
            "b.add_node('a', evaluated(f, evaluators=[cited, cited]))",
            "error",
            "duplicate_score_name",
        ),
        ("b.add_node('a', evaluated(f, evaluators=[nowhere]))", "error", "unresolved_evaluator"),
        (
            "from app.evaluation import gone\nb.add_node('a', evaluated(f, evaluators=[gone]))",
            "error",
            "unresolved_evaluator",
        ),
        (
            "own = make()\nb.add_node('a', evaluated(f, evaluators=[own]))",
            "warning",
            "unresolved_evaluator",
        ),
        (
            "b.add_node('a', evaluated(f, evaluators=[ToneEvaluator()]))",
            "error",
            "evaluator_not_editable",
        ),
        (
            "b.add_node('a', evaluated(f, evaluators=[cited], when='never'))",
            "error",
            "invalid_wiring",
        ),
        (
            "b.add_node('a', evaluated(f, evaluators=[cited]), timeout=30)",
            "warning",
            "evaluator_timeout_too_long",
        ),
        (
            "b.set_node_defaults(timeout=timedelta(minutes=2))\n"
            "b.add_node('a', evaluated(f, evaluators=[cited], evaluator_timeout_seconds=None))",
            "warning",
            "evaluator_timeout_too_long",
        ),
    ],
)
def test_a_mistake_is_reported_once(text, severity, problem):
    assert problems(text) == [(severity, problem)]


@pytest.mark.parametrize(
    "text",
    [
        "b.add_node('a', evaluated(f, evaluators=[cited, ready]), timeout=120)",
        "b.add_node('a', f, timeout=1)",
        "b.add_node('a', vendor.agent()).add_node('b', f)",
    ],
)
def test_a_sound_flow_has_no_problems(text):
    assert problems(text) == []


def test_nothing_is_called_missing_or_unreachable_past_what_is_unknown():
    text = "b.add_node('a', f).add_node('b', f)"
    assert problems(f"{text}.add_conditional_edges('a', choose)") == [
        ("info", "unknown_destination")
    ]
    assert problems(f"{text}.add_node(name(), f).add_edge('a', 'x')") == [
        ("warning", "partial_graph")
    ]


def test_subgraphs_are_checked_too():
    assert problems("b.add_node('a', StateGraph(State).add_node(f).compile())") == [
        ("error", "no_entry")
    ]


def test_a_misspelt_target_gets_a_suggestion():
    graph = wired("b.add_node('answer', f).add_edge(START, 'anwser')")
    assert "Did you mean 'answer'?" in graph_ir.check_graph(graph, graph_ir.Catalog(""))[0].message
