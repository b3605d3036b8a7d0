"""Generated files are read, then run against LangGraph's own builder."""

import sys
from contextlib import suppress
from random import Random
from types import ModuleType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graph_ir
from graph_ir import END, EditRefused, Wiring, wire
from tests.graph_ir.computations import computing
from tests.graph_ir.programs import programs, seeded
from tests.graph_ir.projects import GRAPH, POLICY, edit, project
from tests.support.effort import effort
from tests.support.mutations import laid_out_oddly

wirings = st.builds(
    Wiring,
    st.lists(
        st.sampled_from(["cited", "brief", "ready", "stays_polite_under_pressure"]),
        min_size=1,
        unique=True,
    ).map(tuple),
    st.sampled_from([90.0, 2.5, None]),
    st.sampled_from(["always", "final"]),
    st.sampled_from([None, "text"]),
)


def read(text):
    (graph,) = graph_ir.read_graphs(project(text), GRAPH)
    return graph


def recorded(text):
    """The nodes and edges that LangGraph's builder holds once the file has run."""
    policy, module = ModuleType("app.evaluation"), ModuleType("generated")
    exec(POLICY, vars(policy))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "app.evaluation", policy)
        exec(text, vars(module))
    builder = module.graph
    edges = {(source, target, True) for source, target in builder.edges}
    edges |= {
        (source, target, True) for sources, target in builder.waiting_edges for source in sources
    }
    edges |= {(name, target, False) for name, spec in builder.nodes.items() for target in spec.ends}
    for source, branches in builder.branches.items():
        edges |= {(source, target, False) for b in branches.values() for target in b.ends.values()}
    return set(builder.nodes), edges


def drawn(graph):
    edges = {(edge.source, edge.target, edge.kind == "direct") for edge in graph.edges}
    return {node.id for node in graph.nodes}, edges


@seeded
@given(programs())
def test_the_ir_is_what_langgraph_records(text):
    graph = read(text)
    assert drawn(graph) == recorded(text)
    assert {edge.origin for edge in graph.edges} == {"declared"}
    assert graph.diagnostics == ()


@seeded
@given(programs(), wirings, wirings)
def test_attaching_changing_and_detaching_restores_the_text(text, first, second):
    for node in read(text).nodes:
        if not node.locked:
            attached = edit(wire, text, node.id, first)
            assert edit(wire, attached, node.id, Wiring()) == text
            changed = edit(wire, attached, node.id, second)
            assert edit(wire, changed, node.id, Wiring()) == text
            assert recorded(changed) == drawn(read(text))


@seeded
@given(programs())
def test_a_structural_edit_gives_the_graph_asked_for_or_is_refused(text):
    nodes, edges = recorded(text)
    added = edit(graph_ir.add_node, text, "new step", None)
    joined = edit(graph_ir.add_edge, added, "new step", END)
    assert recorded(joined) == (nodes | {"new step"}, edges | {("new step", END, True)})
    for name in nodes:
        with suppress(EditRefused):
            left = {edge for edge in edges if name not in edge[:2]}
            assert recorded(edit(graph_ir.delete_node, text, name)) == (nodes - {name}, left)
    for edge in read(text).edges:
        with suppress(EditRefused):
            left = edges - {(edge.source, edge.target, True)}
            assert recorded(edit(graph_ir.remove_edge, text, edge)) == (nodes, left)


@settings(seeded, max_examples=effort(8, 200))
@given(programs(), wirings, st.integers())
def test_an_edit_of_an_odd_layout_gives_the_graph_asked_for_or_is_refused(text, wiring, seed):
    random = Random(seed)
    nodes, edges = recorded(text := laid_out_oddly(text, random))
    name = random.choice(sorted(nodes))
    with suppress(EditRefused):
        assert recorded(edit(wire, text, name, wiring)) == (nodes, edges)
    with suppress(EditRefused):
        assert recorded(edit(graph_ir.add_node, text, "new", None)) == (nodes | {"new"}, edges)
    with suppress(EditRefused):
        left = {edge for edge in edges if name not in edge[:2]}
        assert recorded(edit(graph_ir.delete_node, text, name)) == (nodes - {name}, left)


def test_a_computed_name_is_the_one_that_python_computes_or_is_unknown(monkeypatch):
    seeds, known = range(effort(60, 5_000)), 0
    for text in (computing(Random(seed)) for seed in seeds):
        graph = graph_ir.read_graph(project(text), GRAPH, "graph")
        monkeypatch.setitem(sys.modules, "computed", module := ModuleType("computed"))
        try:
            exec(text.rpartition("graph =")[0], vars(module))
        except Exception:  # Random code may raise, and then names no node.
            continue
        names = [node.id for node in graph.nodes if not node.uncertain]
        assert names in ([], [module.wanted]), text
        known += len(names)
    assert known > len(seeds) / 3
