import gc
import subprocess
import sys
import weakref

import pytest

import graph_ir
from graph_ir import SourceError, Sources
from tests.graph_ir.projects import GRAPH, arrows, ids, project, read, wired


def failure(text):
    with pytest.raises(SourceError) as caught:
        graph_ir.read_graphs(project(text), GRAPH)
    return caught.value.diagnostic


def test_a_syntax_error_names_its_line():
    problem = failure("x = 1\ndef f(:\n")
    assert (problem.code, problem.file, problem.line) == ("syntax_error", GRAPH, 2)


def test_a_missing_file_is_an_error():
    assert failure(None).code == "file_not_found"


@pytest.mark.parametrize(
    "text",
    [
        "x = '\0'",
        "x = '\ud800'",
        "x = " + "(" * 500 + ")" * 500,
        "x = " + "-" * 50_000 + "1",
        "x = a" + ".b" * 2_000,
        "#" * 3_000_000,
    ],
    ids=["null", "surrogate", "parentheses", "operators", "attributes", "size"],
)
def test_source_past_a_limit_gives_a_diagnostic(text):
    assert failure(text).code in ("syntax_error", "too_complex")


def test_work_that_doubles_with_each_call_is_stopped():
    calls = "".join(f"def f{i}():\n    f{i + 1}(); f{i + 1}(); f{i + 1}()\n" for i in range(20))
    assert failure(f"from langgraph.graph import StateGraph\n{calls}f0()").code == "too_complex"


@pytest.mark.parametrize(
    "text",
    [
        "while True:\n    pass",
        "for i in range(10**12):\n    pass",
        "for i in range(999):\n    for j in range(999):\n        x = i + j",
        "x = 'ab'\nfor i in range(99):\n    x = x + x",
        "x = [1]\nfor i in range(30):\n    x = [*x, *x]",
        "x = 9\nfor i in range(99):\n    x = x * x",
        "x = f'{1:999999999}' + '{:999999999}'.format(1) + '%999999999d' % 1 + 'a' * 10**10",
        pytest.param(f"f(**{{0x{'f' * 5000}: 1}})", id="huge number"),
        "def again():\n    return again()\nagain()",
        "x = '\\d'",
    ],
)
def test_runaway_code_beside_the_flow_does_not_hide_it(text):
    assert ids(wired(f"b.add_node('a', f)\n{text}")) == ["a"]


def test_a_loop_too_long_to_unroll_is_drawn_in_part():
    assert wired("for i in range(1_000_000):\n    b.add_node(f'n{i}', f)").partial


def test_heavy_set_up_in_another_module_is_given_up_quietly():
    slow = "def load():\n    for i in range(999):\n        for j in range(999):\n            x = i"
    text = "from app.slow import load\n" + "load()\n" * 20 + "b.add_node('a', f)"
    assert ids(wired(text, {"app/slow.py": slow})) == ["a"]


def test_a_long_chain_and_a_long_router_are_read():
    links = "".join(f".add_node('n{i}', f)" for i in range(300))
    arms = "".join(f"    elif s.x == {i}:\n        return 'n{i}'\n" for i in range(1, 200))
    graph = read(
        f"def route(s):\n    if s.x == 0:\n        return 'n0'\n{arms}"
        f"graph = StateGraph(State){links}.add_conditional_edges(START, route).compile()"
    )
    assert (len(graph.nodes), len(arrows(graph, "inferred"))) == (300, 200)


def test_subgraphs_that_multiply_are_stopped():
    text = (
        "from langgraph.graph import StateGraph\ng = StateGraph(dict).compile()\n"
        "for i in range(40):\n    g = StateGraph(dict).add_node('a', g).add_node('b', g).compile()"
    )
    assert failure(text).code == "too_complex"


def test_no_path_outside_the_project_is_asked_for():
    asked = []
    text = "from .....secrets import key\nfrom ... import more\nx = key, more"
    graph_ir.read_graphs(Sources(lambda path: asked.append(path) or {GRAPH: text}.get(path)), GRAPH)
    assert asked == [GRAPH]


def test_a_text_is_parsed_once_across_views_of_a_project():
    assert project("x = 1").parse(GRAPH) is project("x = 1").parse(GRAPH)


def test_reading_loads_no_heavy_library():
    script = (
        "import sys, graph_ir as g\n"
        "s = g.Sources({'g.py': 'x = 1'}.get)\n"
        "g.read_graphs(s, 'g.py'), g.read_catalog(s), g.check_graph, g.to_mermaid\n"
        "assert not {'libcst', 'langgraph', 'studio'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_exported_name_exists():
    assert all(hasattr(graph_ir, name) for name in graph_ir.__all__)
    assert not hasattr(graph_ir, "Machine")


def test_the_trees_of_a_files_earlier_versions_are_let_go():
    sources = project("x = 0\n")
    held = sources.parse(GRAPH)
    versions = [weakref.ref(project(f"x = {n}  # once\n").parse(GRAPH)) for n in range(10)]
    assert [version() is not None for version in versions] == [False] * 7 + [True] * 3
    assert sources.parse(GRAPH) is held


@pytest.mark.parametrize("was_on", [True, False])
def test_the_garbage_collector_is_left_as_it_was_found(was_on):
    (gc.enable if was_on else gc.disable)()
    try:
        failure("def f(:\n")
        assert graph_ir.read_graphs(project("x = 1\n"), GRAPH) == ()
        assert gc.isenabled() is was_on
    finally:
        gc.enable()
