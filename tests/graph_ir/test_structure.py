import pytest

import graph_ir
from graph_ir import END, START, FunctionRef, add_edge, add_node, delete_node
from tests.graph_ir.projects import GRAPH, PRELUDE, code, edit, line_of, project, refused

FLOW = code("""
    from langgraph.graph import START, StateGraph

    from app.state import State


    def plan(state: State) -> dict:
        return {}


    # The flow.
    b = StateGraph(State)
    b.add_node('plan', plan)
    b.add_node('act', plan)  # for now
    b.add_edge(START, 'plan')
    graph = b.compile()
""")
CHAIN = code("""
    from studio.runtime.flow import END, START, GraphBuilder

    graph = (
        GraphBuilder(State)
        .node("a", a)
        .node("b", b)
        .edge(START, "a")  # in
        .edge("b", END)
        .compile()
    )
""")
FILES = {
    "app/state.py": "class State: ...",
    "app/nodes.py": """
        from langgraph.types import Command
        def review(state, config):
            return Command(goto="plan")
        def route(state) -> str: ...
        def add(a, b): ...
    """,
}
NODES = 'b = StateGraph(State)\nb.add_node("a", f)\nb.add_node("b", f)\nb.add_node("c", f)\n'


def remove_edge(sources, graph, source, target):
    edge = next(edge for edge in graph.edges if (edge.source, edge.target) == (source, target))
    return graph_ir.remove_edge(sources, graph, edge)


def edge_round_trip(before, source, target, after):
    assert edit(add_edge, before, source, target, files=FILES) == after
    assert refused(add_edge, after, source, target, files=FILES).code == "duplicate_edge"
    assert edit(remove_edge, after, source, target, files=FILES) == before


def test_an_edge_is_added_after_the_last_and_removed_again():
    edge_round_trip(
        FLOW, "plan", "act", FLOW.replace("graph =", "b.add_edge('plan', 'act')\ngraph =")
    )


def test_an_edge_to_end_brings_its_import():
    after = FLOW.replace("graph =", "b.add_edge('act', END)\ngraph =").replace(
        "import START", "import END, START"
    )
    edge_round_trip(FLOW, "act", END, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (CHAIN, CHAIN.replace("    .compile", '    .edge("a", "b")\n    .compile')),
        (
            'g = StateGraph(S).add_node("a", f).add_node("b", f)',
            'g = StateGraph(S).add_node("a", f).add_node("b", f).add_edge("a", "b")',
        ),
        (
            'g = StateGraph(S) \\\n  .add_node("a", f) \\\n  .add_node("b", f)\n',
            'g = StateGraph(S) \\\n  .add_node("a", f) \\\n'
            '  .add_node("b", f) \\\n  .add_edge("a", "b")\n',
        ),
        (
            'g = StateGraph(S)\nfor n in "a b".split():\n\tg.add_node(n, f)\napp = g.compile()',
            'g = StateGraph(S)\nfor n in "a b".split():\n'
            '\tg.add_node(n, f)\ng.add_edge("a", "b")\napp = g.compile()',
        ),
        (
            'A = "a"\ng = StateGraph(S)\ng.add_node(A, f)\n'
            'g.add_node("b", f)\nif x():\n    g.add_edge("b", END)',
            'A = "a"\ng = StateGraph(S)\ng.add_node(A, f)\ng.add_node("b", f)\n'
            'g.add_edge(A, "b")\nif x():\n    g.add_edge("b", END)',
        ),
    ],
)
def test_an_edge_is_written_as_its_neighbours_are(before, after):
    edge_round_trip(PRELUDE + before, "a", "b", PRELUDE + after)


def test_a_file_that_sets_points_gets_a_point():
    before = f'from langgraph.graph import StateGraph\n{NODES}b.set_entry_point("a")\n'
    edge_round_trip(before, START, "b", f'{before}b.set_entry_point("b")\n')


def test_one_source_is_taken_out_of_a_join():
    before = f'{PRELUDE}{NODES}b.add_edge(["a", "b"], "c")\n'
    assert edit(remove_edge, before, "a", "c") == before.replace('["a", "b"]', '["b"]')


def test_the_only_statement_of_a_block_leaves_pass():
    before = f'{PRELUDE}{NODES}if x():\n    b.add_edge("a", "b")\n'
    assert edit(remove_edge, before, "a", "b") == f"{PRELUDE}{NODES}if x():\n    pass\n"


def test_a_new_function_is_written_above_the_builder_in_the_files_style():
    stub = "def fact_check(state: State) -> dict:\n    return {}\n\n\n# The flow."
    after = FLOW.replace("# The flow.", stub).replace(
        "b.add_edge", "b.add_node('Fact check', fact_check)\nb.add_edge"
    )
    assert edit(add_node, FLOW, "Fact check", None, files=FILES) == after
    assert refused(add_node, after, "Fact check", None, files=FILES).code == "duplicate_node"


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("graph", "graph_node"),
        ("class", "class_node"),
        ("filter", "filter_node"),
        ("2nd", "node_2nd"),
        ("검토", "검토"),
        ("it's \\", "it_s"),
    ],
)
def test_a_new_function_takes_a_name_that_is_free(name, function):
    assert f"\ndef {function}(state" in edit(add_node, FLOW, name, None, files=FILES)


def test_an_existing_function_is_imported_and_the_node_deleted_again():
    after = FLOW.replace("from app.state", "from app.nodes import review\nfrom app.state")
    after = after.replace("b.add_edge", "b.add_node('review', review)\nb.add_edge")
    assert (
        edit(add_node, FLOW, "review", FunctionRef("app/nodes.py", "review"), files=FILES) == after
    )
    assert edit(delete_node, after, "review", files=FILES) == FLOW


def test_a_function_between_the_wiring_is_used_only_after_its_definition():
    before = FLOW.replace("graph =", "def late(state): ...\ngraph =")
    after = before.replace("graph =", "b.add_node('late', late)\ngraph =")
    assert edit(add_node, before, "late", FunctionRef(GRAPH, "late"), files=FILES) == after


def test_a_deleted_node_takes_its_edges_and_leaves_the_comments_above():
    wiring = (
        '# in\nb.add_edge(START, "a")\nb.add_edge(["a", "b"], "c")\n'
        'b.add_conditional_edges("a", f, ["b"])\n'
    )
    after = edit(delete_node, f"{PRELUDE}{NODES}{wiring}", "a")
    left = NODES.replace('b.add_node("a", f)\n', "")
    assert after == f'{PRELUDE.replace(" START,", "")}{left}# in\nb.add_edge(["b"], "c")\n'


def test_a_node_is_deleted_from_a_chain():
    after = (
        CHAIN.replace('    .node("b", b)\n', "")
        .replace('    .edge("b", END)\n', "")
        .replace("END, ", "")
    )
    assert edit(delete_node, CHAIN, "b") == after


def test_a_subgraph_is_edited_through_its_own_graph():
    text = f'{PRELUDE}{NODES}graph = StateGraph(State).add_node("team", b.compile()).compile()\n'
    sources = project(text)
    inner = graph_ir.read_graph(sources, GRAPH, "graph").node("team").subgraph
    assert add_edge(sources, inner, "a", "b").after == text.replace(
        "graph =", 'b.add_edge("a", "b")\ngraph ='
    )


def test_node_functions_are_those_that_take_a_state_and_come_in_time():
    text = (
        FLOW.replace("from app.state", "from app import nodes\nfrom app.state")
        + "def late(state): ..."
    )
    sources = project(text, FILES)
    found = graph_ir.node_functions(sources, graph_ir.read_graph(sources, GRAPH, "graph"))
    assert found == (FunctionRef(GRAPH, "plan"), FunctionRef("app/nodes.py", "review"))


COMMAND = 'def go(s) -> Command[Literal["b"]]: ...\nb.add_node(go)'
ROUTER = 'def route(s):\n    return "b"\nb.add_conditional_edges("a", route)'


@pytest.mark.parametrize(
    ("wiring", "action", "arguments", "fragment"),
    [
        (ROUTER, delete_node, ["b"], 'return "b"'),
        (COMMAND, delete_node, ["b"], "def go"),
        ('b.add_conditional_edges("a", choose)', delete_node, ["b"], "choose"),
        ('for n in ["x"]:\n    b.add_node(n, f)', delete_node, ["x"], "add_node(n"),
        ('for n in ["a", "b"]:\n    b.add_edge(n, "c")', delete_node, ["a"], "add_edge(n"),
        ('b.add_sequence([("x", f), ("y", f)])', delete_node, ["x"], "add_sequence"),
        ('graph = b.compile(interrupt_before=["a"])', delete_node, ["a"], "interrupt"),
        (ROUTER, add_edge, ["a", "c"], 'return "b"'),
        (COMMAND, add_edge, ["go", "c"], "def go"),
        ('if x():\n    b.add_node("x", f)', add_edge, ["a", "x"], 'add_node("x"'),
        (ROUTER, remove_edge, ["a", "b"], 'return "b"'),
        ('b.add_edge("a", "b"); x = 1', remove_edge, ["a", "b"], "x = 1"),
        ("def late(s): ...\nrun(b.compile())", add_node, ["x", FunctionRef(GRAPH, "late")], "late"),
        ('print(b.add_edge("a", "b"))', remove_edge, ["a", "b"], "print"),
        (
            "graph = b.compile()\ndef late(s): ...",
            add_node,
            ["x", FunctionRef(GRAPH, "late")],
            "late",
        ),
    ],
)
def test_an_unsafe_edit_is_refused_with_a_link_to_the_cause(wiring, action, arguments, fragment):
    text = PRELUDE + NODES + wiring
    found = refused(action, text, *arguments)
    assert (found.code, found.line) == ("unsafe_edit", line_of(text, fragment))


@pytest.mark.parametrize(
    ("action", "arguments", "problem"),
    [
        *(
            (add_node, [name, None], "invalid_node_name")
            for name in ("", " x", "a:b", "a/b", "a\nb", END)
        ),
        (add_node, ["x", FunctionRef("app/nodes.py", "add")], "no_such_function"),
        (add_node, ["x", FunctionRef("app/gone.py", "x")], "no_such_function"),
        (add_edge, [END, "plan"], "invalid_edge"),
        (add_edge, ["plan", "plan"], "invalid_edge"),
        (add_edge, ["plan", "x"], "no_such_node"),
        (delete_node, [START], "no_such_node"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(action, arguments, problem):
    assert refused(action, FLOW, *arguments, files=FILES).code == problem


def test_an_edge_that_closes_a_loop_of_plain_edges_is_refused():
    text = (
        "from langgraph.graph import START, StateGraph\n"
        "b = StateGraph(dict).add_sequence([(name, print) for name in ('a', 'b', 'c')])\n"
        "b.add_edge(START, 'a')\n"
    )
    assert "never ends" in refused(graph_ir.add_edge, text, "c", "a").message


@pytest.mark.parametrize(
    "wiring",
    [
        'if ON:\n    b.add_edge("a", "c")  # here',
        'b.add_edge("a", "c" if ON else END)  # here',
        'if ON:\n    b.add_conditional_edges("c", f, ["a"])  # here',
        'def more(g):\n    g.add_edge("a", "c")  # here\nif ON:\n    more(b)',
        'for name in ["a", "b"]:\n    if ON:\n        b.add_edge(name, "c")  # here',
    ],
)
def test_a_node_that_switched_off_code_names_is_not_deleted(wiring):
    text = f"{PRELUDE}ON = False\n{NODES}{wiring}\ngraph = b.compile()\n"
    found = refused(delete_node, text, "c")
    assert (found.code, found.line) == ("unsafe_edit", line_of(text, "# here"))


def test_switched_off_code_about_other_nodes_blocks_nothing():
    wiring = (
        'if ON:\n    b.add_edge("a", "b")\n'
        'for name in ["a", "c"]:\n    if name != "c":\n        b.add_edge(name, "b")\n'
    )
    text = f"{PRELUDE}ON = False\n{NODES}{wiring}"
    assert edit(delete_node, text, "c") == text.replace('b.add_node("c", f)\n', "")


def test_one_call_of_a_factory_cannot_be_edited_so_that_another_breaks():
    text = f"""{PRELUDE}def build(careful=False):
    b = StateGraph(State)
    b.add_node("review", f)
    if careful:
        b.add_node("check", f)
        b.add_edge("check", "review")
    return b.compile()
fast, slow = build(), build(careful=True)
"""
    sources = project(text)
    for fast in (
        graph_ir.read_graph(sources, GRAPH, "fast"),
        graph_ir.read_graphs(sources, GRAPH)[0],
    ):
        with pytest.raises(graph_ir.EditRefused, match="skips names 'review'"):
            delete_node(sources, fast, "review")
        with pytest.raises(graph_ir.EditRefused, match="skips adds a node 'check'"):
            add_node(sources, fast, "check", None)
