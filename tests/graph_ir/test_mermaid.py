import graph_ir
from tests.graph_ir.projects import code, wired


def test_subgraphs_are_nested_and_routes_are_dashed():
    graph = wired("""
        inner = StateGraph(State).add_node("look_up", f).add_edge(START, "look_up").compile()
        b.add_node("team", inner).add_node("end", f).add_edge(START, "team")
        b.add_conditional_edges("team", f, {"more": "end", "done": END})
        b.add_conditional_edges("end", choose)
    """)
    assert graph_ir.to_mermaid(graph) == code("""
        flowchart TD
            n0(["START"])
            subgraph n1 ["team"]
                n1_0(["START"])
                n1_1["look_up"]
                n1_0 --> n1_1
            end
            n2["end"]
            n3(["END"])
            n0 --> n1
            n1 -.->|"more"| n2
            n1 -.->|"done"| n3
            n2 -.-> n2x(("?"))
    """)


def test_markup_in_names_and_labels_stays_text():
    graph = wired(r"""
        b.add_node('"]<b>\n검토', f).add_conditional_edges(START, f, {'|#1;`': '"]<b>\n검토'})
    """)
    assert graph_ir.to_mermaid(graph).splitlines()[2:] == [
        '    n1["#34;#93;#60;b#62;#10;검토"]',
        '    n0 -.->|"#124;#35;1#59;#96;"| n1',
    ]
