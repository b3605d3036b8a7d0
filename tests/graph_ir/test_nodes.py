import pytest

from tests.graph_ir.projects import arrows, codes, ids, read, wired

DEFINITIONS = """
import functools
from enum import Enum, StrEnum, auto
from langchain_core.runnables import RunnableLambda
from app import names
from app.names import FAR
class Step(str, Enum):
    PLAN = "plan"
class Auto(StrEnum):
    DRAFT = auto()
class Names:
    REVIEW = "review"
class Worker:
    def __call__(self, state): ...
    def run(self, state): ...
def traced(function):
    @functools.wraps(function)
    def wrapper(state):
        return function(state)
    return wrapper
def careless(function):
    def wrapper(state):
        return function(state)
    return wrapper
@traced
def kept(state): ...
@careless
def lost(state): ...
"""


@pytest.mark.parametrize(
    ("arguments", "name", "kind"),
    [
        ("f", "f", "function"),
        ("kept", "kept", "function"),
        ("lost", "wrapper", "function"),
        ("Worker()", "Worker", "function"),
        ("Worker().run", "run", "function"),
        ("lambda state: {}", "<lambda>", "function"),
        ("partial(f)", "partial", "function"),
        ("RunnableLambda(f)", "f", "function"),
        ("RunnableLambda(f, name='x')", "x", "function"),
        ("ToolNode([f])", "tools", "tools"),
        ("ToolNode([f], name='act')", "act", "tools"),
        ("'chain', prompt | model", "chain", "other"),
        ("Step.PLAN, f", "plan", "function"),
        ("Step.PLAN.value, f", "plan", "function"),
        ("Step.PLAN.name.lower(), f", "plan", "function"),
        ("f'{Step.PLAN}', f", "Step.PLAN", "function"),
        ("f'{Auto.DRAFT}_{1:02d}', f", "draft_01", "function"),
        ("Names.REVIEW, f", "review", "function"),
        ("FAR, f", "far", "function"),
        ("names.FAR + '_%s' % 2, f", "far_2", "function"),
        ("'{}_x'.format(f.__name__), f", "f_x", "function"),
    ],
)
def test_a_node_gets_the_name_that_langgraph_gives_it(arguments, name, kind):
    graph = wired(f"{DEFINITIONS}b.add_node({arguments})", {"app/names.py": "FAR = 'far'"})
    assert [(node.id, node.kind) for node in graph.nodes] == [(name, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "for name in ('a', 'b'):\n    b.add_node(name, f)",
        "for name, action in {'a': f, 'b': f}.items():\n    b.add_node(name, action)",
        "[b.add_node(name, f) for name in 'a b c'.split() if name != 'c']",
        "pairs = [('a', f)]\npairs += [('b', f)]\nfor pair in pairs:\n    b.add_node(*pair)",
        "for name in ['a', 'x', 'b', 'y', 'z']:\n    if name == 'x':\n        continue\n"
        "    if name == 'y':\n        break\n    b.add_node(name, f)",
        "i = 0\nwhile i < 2:\n    b.add_node(['a', 'b'][i], f)\n    i += 1",
        "from dataclasses import dataclass\n@dataclass\nclass Spec:\n    name: str = 'b'\n"
        "for spec in [Spec('a'), Spec()]:\n    b.add_node(spec.name, f)",
        "def node(action):\n    b.add_node(action)\n    return action\n"
        "@node\ndef a(state): ...\nb.add_node('b', f)",
    ],
)
def test_a_loop_over_what_is_known_is_unrolled(text):
    graph = wired(text)
    assert (ids(graph), graph.diagnostics) == (["a", "b"], ())


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("1 == True", True),
        ("flag is True", False),
        ("flag is not True", True),
        ("Step.PLAN == 'plan'", True),
        ("Step.PLAN is plan", False),
        ("Step.PLAN is Step('plan')", True),
    ],
)
def test_equal_values_need_not_be_one_object(test, holds):
    graph = wired(f"{DEFINITIONS}flag, plan = 1, 'plan'\nif {test}:\n    b.add_node('a', f)")
    assert (ids(graph), graph.diagnostics) == (["a"] * holds, ())


def test_a_sequence_joins_its_nodes():
    graph = wired("b.add_sequence([f, ('b', f), ('c', f)])")
    assert (ids(graph), arrows(graph)) == (["f", "b", "c"], {"f>b", "b>c"})


def test_a_sequence_is_not_joined_across_what_is_unknown():
    graph = wired("b.add_sequence([('a', f), *more(), ('c', f)])")
    assert (ids(graph), arrows(graph), graph.partial) == (["a", "c"], {"a>?"}, True)


@pytest.mark.parametrize(
    "text",
    [
        "b.add_node(choose(), f)",
        "for name in load():\n    b.add_node(name, f)",
        "import plugins\nplugins.extend(b)",
        "import plugins\nfound = {}\nplugins.fill(found)\nfor n in found:\n    b.add_node(n, f)",
        "names = ['x']\nnames.remove(choose())\nfor name in names:\n    b.add_node(name, f)",
        "from pydantic_settings import BaseSettings\nclass Env(BaseSettings):\n"
        "    name: str = 'x'\nb.add_node(Env().name, f)",
    ],
)
def test_nodes_chosen_at_run_time_make_the_drawing_partial(text):
    graph = wired(f"b.add_node('a', f)\n{text}")
    assert (ids(graph), graph.partial) == (["a"], True)
    assert codes(graph.diagnostics) == ["partial_graph"]


def test_an_unread_import_names_its_node_only_if_an_edge_agrees():
    text = "from vendor import search\nb.add_node(search)\n"
    assert ids(wired(text)) == []
    assert ids(wired(f"{text}b.add_edge(START, 'search')")) == ["search"]


def test_a_node_under_an_undecided_condition_is_uncertain():
    graph = wired("""
        OFF = False
        last = "a"
        b.add_node("a", f)
        if OFF:
            b.add_node("never", f)
        if enabled():
            b.add_node("b", f).add_edge(last, "b")
            last = "b"
        b.add_edge(last, END)
    """)
    assert [(node.id, node.uncertain) for node in graph.nodes] == [("a", False), ("b", True)]
    assert arrows(graph) == {"a>b", "a>END", "b>END"}
    assert all(edge.uncertain for edge in graph.edges)
    assert codes(graph.diagnostics) == ["conditional_wiring"]


def test_what_follows_an_undecided_return_is_uncertain():
    graph = read("""
        def build(short):
            b = StateGraph(State).add_node("a", f)
            if short:
                return b.compile()
            return b.add_node("b", f).compile()
    """)
    assert [node.uncertain for node in graph.nodes] == [False, True]


def test_one_name_in_two_branches_is_no_duplicate():
    graph = wired("if fast():\n    b.add_node('a', f)\nelse:\n    b.add_node('a', f)")
    assert "duplicate_node" not in codes(graph.diagnostics)
    assert graph.nodes[0].locked


def test_a_definition_in_another_module_is_linked():
    graph = wired("from .nodes import a\nb.add_node(a)", {"app/nodes.py": "x = 1\ndef a(s): ..."})
    assert (graph.nodes[0].definition.file, graph.nodes[0].definition.line) == ("app/nodes.py", 2)
