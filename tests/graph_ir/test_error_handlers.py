import pytest

import graph_ir
from graph_ir import Catalog
from tests.graph_ir.projects import PRELUDE, arrows, edit, read, refused

FLOW = """\
def recover(state):
    return Command(goto="apologise")

b = StateGraph(State)
b.add_node("answer", f, error_handler=recover)
b.add_node("apologise", f)
b.add_node("log", f)
b.add_edge(START, "answer")
b.add_edge("apologise", "log")
graph = b.compile()
"""


@pytest.mark.parametrize(
    "text",
    [
        FLOW,
        FLOW.replace(", error_handler=recover", "").replace(
            "b.compile", "b.set_node_defaults(error_handler=recover).compile"
        ),
    ],
)
def test_where_an_error_handler_leads_is_an_edge(text):
    graph = read(text)
    assert "answer>apologise" in arrows(graph, "inferred")
    assert {edge.label for edge in graph.edges if edge.origin == "inferred"} == {"on error"}
    assert graph_ir.check_graph(graph, Catalog("")) == ()


def test_the_node_that_it_leads_to_cannot_be_deleted():
    assert refused(graph_ir.delete_node, PRELUDE + FLOW, "apologise").code == "unsafe_edit"


@pytest.mark.parametrize("target", ["log", "apologise"])
def test_the_node_that_has_it_may_still_get_a_plain_edge(target):
    after = edit(graph_ir.add_edge, PRELUDE + FLOW, "answer", target)
    assert f'b.add_edge("answer", "{target}")' in after
