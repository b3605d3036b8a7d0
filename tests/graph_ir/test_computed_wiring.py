"""Wiring that is worked out from known values is drawn as LangGraph builds it."""

import pytest

from tests.graph_ir.projects import PRELUDE, arrows, codes, ids, wired

DEFINITIONS = """\
from enum import StrEnum
def a(state): ...
def c(state): ...
def d(state): ...
class Step(StrEnum):
    C = 'c'
    A = 'a'
class Spec:
    def __init__(self, name, rank):
        self.name, self.rank = name, rank
"""
CHAIN = """
last = START
for name in order:
    b.add_node(name, f).add_edge(last, name)
    last = name
b.add_edge(last, END)
"""
FAN = "\nfor name in names:\n    b.add_node(name, f).add_edge(START, name)"


def assert_drawn_as_built(text):
    names = {}
    exec(f"{PRELUDE}b = StateGraph(State)\n{DEFINITIONS}{text}", names)
    graph = wired(DEFINITIONS + text)
    assert set(ids(graph)) == set(names["b"].nodes) != set()
    assert {(edge.source, edge.target) for edge in graph.edges} == names["b"].edges
    assert graph.diagnostics == ()


@pytest.mark.parametrize(
    "text",
    [
        "order = [name for _, name in sorted({2: 'c', 10: 'a', 1: 'd'}.items())]",
        "order = [name for name, _ in sorted({'c': c, 'a': a}.items())]",
        "order = sorted({'a', 'd', 'c'}, reverse=True)",
        "order = sorted(Step)",
        "ranks = {'a': 2, 'c': 1, 'd': 2}\norder = sorted(ranks, key=ranks.get, reverse=True)",
        "order = [s.name for s in sorted([Spec('a', 2), Spec('c', 1)], key=lambda s: s.rank)]",
        "order = ['d', 'a', 'x', 'c']\norder.remove('x')\norder.sort()\norder.reverse()",
        "order = dict.fromkeys(['c', 'a', 'c', 'x'])\ndel order['x']",
    ],
)
def test_an_order_that_is_worked_out(text):
    assert_drawn_as_built(text + CHAIN)


@pytest.mark.parametrize(
    "text",
    [
        "names = {'a', 'c', 'x'} - {'x'} | {'d'}",
        "names = {'a': 1, 'c': 2}.keys() & {'c', 'x'}",
        "names = {'a', 'x'}\nnames.discard('x')\nnames.discard('y')",
        "names = [name for _, name in enumerate({'a', 'c'})]",
        "names = dict((name, f) for name in {'a', 'c'})",
        "names = []\nfor name in {'a', 'c'}:\n    names += [name]",
        "names = {}\nfor name in {'a', 'c'}:\n    names |= {name: f}",
        "names = sorted(['c', 'a'], key=hash)",
    ],
)
def test_members_that_are_worked_out(text):
    assert_drawn_as_built(text + FAN)


@pytest.mark.parametrize(
    "body",
    [
        "b = b.add_node(name, f)",
        "def node(state):\n        return {}\n    b.add_node(name, node)",
        "for _ in range(2):\n        break\n    b.add_node(name, f)",
    ],
)
def test_a_loop_over_a_set_that_does_not_depend_on_its_order(body):
    assert_drawn_as_built(f"for name in {{'a', 'c'}}:\n    {body}\n    b.add_edge(START, name)")


@pytest.mark.parametrize(
    "test",
    [
        "a is a",
        "a != c",
        "[a, c][-1] is c",
        "a in (c, d)",
        "(lambda unset: (lambda x=unset: x is not unset)())(object())",
        "object() is None",
        "isinstance({}, dict)",
        "isinstance('a', (list, tuple))",
        "isinstance(['a'], list | tuple)",
        "isinstance(a, str)",
        "isinstance(Spec('a', 1), Spec)",
        "callable(a)",
        "callable('a')",
        "'a' in b.nodes",
        "'c' not in b.nodes",
    ],
)
def test_a_condition_on_known_values_is_decided(test):
    assert_drawn_as_built(f"b.add_node(a)\nb.add_node(c if {test} else d)")


def test_a_loop_over_the_nodes_so_far():
    assert_drawn_as_built("b.add_node(a).add_node(c)\nfor n in b.nodes:\n    b.add_edge(n, END)")


@pytest.mark.parametrize(
    "text",
    [
        "order = sorted(['a', 'c'], key=priority)",
        "order = sorted(['a', 'c'], reverse=backwards())",
        "order = sorted({'a', 'c'}, key=lambda name: 0)",
        "order = list(['a', 'c'] if long() else ['c'])",
    ],
)
def test_an_unknown_order_keeps_the_nodes_and_draws_no_edge_between_them(text):
    graph = wired(text + CHAIN)
    assert (set(ids(graph)), arrows(graph), graph.partial) == ({"a", "c"}, set(), True)


def test_a_loop_over_one_of_two_lists_has_the_edges_of_each():
    graph = wired(f"order = ['a', 'c', 'd'] if long() else ['a', 'd']{CHAIN}")
    assert arrows(graph) == {"START>a", "a>c", "c>d", "a>d", "d>END"}
    assert codes(graph.diagnostics) == ["conditional_wiring"]


def test_a_member_removed_on_some_runs_is_uncertain():
    graph = wired(f"names = ['a', 'c']\nif short():\n    names.remove('c'){FAN}")
    assert [(node.id, node.uncertain) for node in graph.nodes] == [("a", False), ("c", True)]


@pytest.mark.parametrize(
    ("text", "severities"),
    [
        ("try:\n    b.add_node('a', load())\nexcept ImportError:\n    b.add_node('a', f)", []),
        ("b.add_node('a', f)\nif 'a' not in b.nodes:\n    b.add_node('a', f)", []),
        ("b.add_node('a', f)\nif again():\n    b.add_node('a', f)", ["warning"]),
        ("try:\n    x()\nexcept E:\n    b.add_node('a', f).add_node('a', f)", ["error"]),
    ],
)
def test_a_second_node_of_one_name_is_an_error_only_if_both_are_added(text, severities):
    found = wired(text).diagnostics
    assert [each.severity for each in found if each.code == "duplicate_node"] == severities
