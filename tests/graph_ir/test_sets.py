"""A set of strings has another order in each process, and holds each name once."""

import pytest

from tests.graph_ir.projects import arrows, ids, wired

NODES = "for name in names:\n    b.add_node(name, f)\n"
CHAIN = "\nfor x, y in zip(list(order), list(order)[1:]):\n    b.add_edge(x, y)"
IN_ORDER = [
    "last = None\nfor name in names:\n    last and b.add_edge(last, name)\n    last = name",
    "x, y = names\nb.add_edge(x, y)",
    "x, *rest = names\nb.add_edge(x, rest[0])",
    "b.add_edge(*names)",
    "b.add_edge(*'-'.join(names).split('-'))",
    "order = list(names)" + CHAIN,
    "order = [*names]" + CHAIN,
    "order = [name for name in names]" + CHAIN,
    "order = []\norder.extend(names)" + CHAIN,
    "order = []\norder += names" + CHAIN,
    "order = []\nfor name in names:\n    order.append(name)" + CHAIN,
    "order = []\nfor name in names:\n    order.insert(len(order), name)" + CHAIN,
    "order = []\n[order.append(name) for name in names]" + CHAIN,
    "def each():\n    yield from names\norder = list(each())" + CHAIN,
    "def each():\n    for name in names:\n        yield name\norder = list(each())" + CHAIN,
    "order = {name: f for name in names}" + CHAIN,
    "order = {name: f for name in names}.copy().keys()" + CHAIN,
    "order = {**{name: f for name in names}}" + CHAIN,
    "order = {name: f for name in names} | {}" + CHAIN,
    "order = dict({name: f for name in names})" + CHAIN,
    "order = {}\nfor name in names:\n    order[name] = f" + CHAIN,
    "order = {}\nfor name in names:\n    order.setdefault(name, f)" + CHAIN,
    "order = {}\nfor name in names:\n    order.update({name: f})" + CHAIN,
    "b.add_edge('a', ['a', 'b'][list(names).index('b')])",
]


@pytest.mark.parametrize("text", IN_ORDER)
def test_no_edge_rests_on_the_order_of_a_set(text):
    graph = wired(f"names = {{'a', 'b'}}\n{NODES}{text}")
    certain = [edge for edge in graph.edges if edge.origin == "declared" and not edge.uncertain]
    assert (ids(graph), certain) == (["a", "b"], [])
    assert graph.partial or any(edge.uncertain for edge in graph.edges)


@pytest.mark.parametrize("text", IN_ORDER)
def test_the_same_code_draws_the_edge_from_a_list(text):
    graph = wired(f"names = ['a', 'b']\n{NODES}{text}")
    assert (arrows(graph), graph.diagnostics) == ({"a>b"}, ())


def test_a_sequence_is_not_joined_in_the_order_of_a_set():
    graph = wired("b.add_sequence([(name, f) for name in {'a', 'b'}])")
    assert (arrows(graph), graph.partial) == (set(), True)


def test_a_loop_that_stops_early_may_have_met_any_member():
    graph = wired("for name in {'a', 'b'}:\n    b.add_edge(START, name)\n    break")
    assert {(edge.target, edge.uncertain) for edge in graph.edges} == {("a", True), ("b", True)}


def test_sorting_gives_a_set_an_order():
    assert arrows(wired("b.add_edge(*sorted({'b', 'a'}))")) == {"a>b"}


@pytest.mark.parametrize(
    "text",
    [
        "names = {'a', 'b', 'a'}",
        "names = {*['a', 'b'], *['b']}",
        "names = set(['a', 'b', 'a'])",
        "names = {name[:1] for name in ['a1', 'b1', 'a2']}",
        "names = {'a'}\nnames.update(['a', 'b'])",
        "names = {'a'}\nif x():\n    names.add('b')\nnames.add('b')",
        "names = [*{'a', 'b'}]",
        "names = {name: f for name in {'a', 'b'}}",
    ],
)
def test_each_member_is_met_once(text):
    graph = wired(f"{text}\n{NODES}")
    assert (ids(graph), graph.diagnostics) == (["a", "b"], ())


def test_unknown_members_may_or_may_not_be_the_same():
    graph = wired("if len(set([x(), y()])) == 1:\n    b.add_node('a', f)")
    assert [node.uncertain for node in graph.nodes] == [True]
