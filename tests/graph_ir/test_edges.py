import sys

import pytest

from tests.graph_ir.projects import arrows, codes, read, wired


def routed(definitions, arguments="route", files=None):
    return wired(f"{definitions}\nb.add_conditional_edges('a', {arguments})", files)


def test_points_and_list_sources_are_plain_edges():
    graph = wired("b.set_entry_point('a').add_edge(['a', 'b'], 'c').set_finish_point('c')")
    assert arrows(graph, "declared") == {"START>a", "a>c", "b>c", "c>END"}
    assert {edge.kind for edge in graph.edges} == {"direct"}


def test_a_map_labels_its_edges_and_merges_keys_with_one_target():
    graph = routed("", "f, {'yes': 'b', 'sure': 'b', False: END, 'c': 'c'}")
    assert [(e.target, e.label) for e in graph.edges] == [
        ("b", "yes, sure"),
        ("__end__", "False"),
        ("c", ""),
    ]


def test_a_conditional_entry_point_starts_at_start():
    assert arrows(wired("b.set_conditional_entry_point(f, ['a', 'b'])")) == {"START>a", "START>b"}


@pytest.mark.parametrize(
    "annotation",
    [
        "Literal['b', '__end__']",
        "Literal['b', END]",
        "Literal['b'] | Literal[END]",
        "Union[Literal['b'], Literal['__end__']]",
        "\"Literal['b', END]\"",
        "Next",
        "'Next'",
        "Literal[Literal['b'], END]",
        "list[Next]",
        "Annotated[Next, 'where to']",
    ],
)
def test_a_literal_annotation_declares_edges(annotation):
    graph = routed(f"Next = Literal['b', END]\ndef route(s) -> {annotation}:\n    return s['x']")
    assert arrows(graph) == arrows(graph, "declared") == {"a>b", "a>END"}


@pytest.mark.parametrize(
    "definitions",
    [
        "def route(s):\n    if s['x']:\n        return 'b'\n    return END",
        "route = lambda s: 'b' if s['x'] else END",
        "def route(s) -> str:\n    to = END\n    if s:\n        to = 'b'\n    return to",
        "def route(s):\n    return {1: 'b'}.get(s['x'], END)",
        "def route(s):\n    return ['b', END]",
        "def route(s):\n    match s:\n        case 1:\n            return 'b'\n    return END",
        "def route(s):\n    try:\n        check()\n        return 'b'\n"
        "    except OSError:\n        return END",
        "def pick(s, to):\n    return to if s else END\nroute = partial(pick, to='b')",
        "def make(to, skip=False):\n    def route(s):\n        if skip:\n            return 'x'\n"
        "        return to if s else END\n    return route\nroute = make('b')",
        "class Router:\n    def __init__(self):\n        self.turns = 0\n"
        "    def __call__(self, s):\n"
        "        return END if self.turns > 3 else 'b'\nroute = Router()",
        "def route(s):\n    to = 'b'\n    for m in s:\n        if m:\n            return to\n"
        "        to = END\n    raise ValueError",
        "from app.routing import route",
    ],
)
def test_return_statements_give_inferred_edges(definitions):
    files = {
        "app/routing.py": (
            "def stop():\n    return '__end__'\ndef route(s):\n    return s.x and 'b' or stop()"
        )
    }
    graph = routed(definitions, files=files)
    assert arrows(graph) == arrows(graph, "inferred") == {"a>b", "a>END"}


@pytest.mark.parametrize(
    ("definitions", "arguments"),
    [
        ("def route(s):\n    return s['next']", "route"),
        ("def route(s):\n    if s:\n        return s.a\n    return f'do_{s.b}'", "route"),
        ("from vendor import route", "route"),
        ("def route(s) -> Literal['yes', 'no']: ...", "route, load_map()"),
        ("def route(s):\n    return route(s)", "route"),
    ],
)
def test_what_is_unknown_is_one_stub(definitions, arguments):
    graph = routed(definitions, arguments)
    assert [(edge.target, edge.origin) for edge in graph.edges] == [("__unknown__", "unknown")]
    assert graph.partial
    assert codes(graph.diagnostics) == ["unknown_destination"]


def test_known_returns_are_drawn_beside_the_stub():
    assert arrows(routed("def route(s):\n    return s['next'] or END")) == {"a>?", "a>END"}


@pytest.mark.parametrize(
    "definitions",
    [
        "to = 'b'\ndef node(s):\n    global to\n    to = s.x\ndef route(s):\n    return to",
        "class R:\n    to = 'b'\n    def node(self, s):\n        self.to = s.x\n"
        "    def route(self, s):\n        return self.to\nroute = R().route",
    ],
)
def test_a_value_that_a_node_may_change_is_not_taken_as_fixed(definitions):
    assert arrows(routed(definitions)) == {"a>b", "a>?"}


def test_a_map_with_an_unknown_part_keeps_what_is_known():
    assert arrows(routed("", "f, {'x': 'b', key(): 'c', **more()}")) == {"a>b", "a>c", "a>?"}


def test_a_tuple_is_no_map_just_as_in_langgraph():
    assert arrows(routed("route = lambda s: 'b'", "route, ('b', 'c')")) == {"a>b"}


def test_tools_condition_leads_to_tools_and_end_unless_mapped():
    assert arrows(routed("", "tools_condition"), "declared") == {"a>tools", "a>END"}
    assert arrows(routed("", "tools_condition, {'tools': 'act', END: 'b'}")) == {"a>act", "a>b"}


def test_routers_made_in_a_loop_keep_their_own_defaults():
    graph = wired("""
        for source, target in [("a", "b"), ("b", "c")]:
            b.add_conditional_edges(source, lambda state, to=target: to)
    """)
    assert arrows(graph) == {"a>b", "b>c"}


def test_two_ends_that_vary_together_are_not_paired_every_way():
    graph = wired("""
        source, target = ("a", "b") if flag() else ("c", "d")
        b.add_edge(source, target)
    """)
    assert arrows(graph) == {"a>?", "c>?"}


@pytest.mark.parametrize(
    ("arguments", "origin"), [("route", "inferred"), ("route, ['b']", "declared")]
)
def test_a_send_is_an_edge_of_its_own_kind(arguments, origin):
    graph = routed("def route(s):\n    return [Send('b', x) for x in s['xs']]", arguments)
    assert [(e.target, e.kind, e.origin) for e in graph.edges] == [("b", "send", origin)]


@pytest.mark.parametrize(
    ("definition", "options", "declared", "inferred"),
    [
        (
            "def a(s) -> Command[Literal['b', END]]:\n    return Command(goto=s.x)",
            "",
            {"a>b", "a>END"},
            set(),
        ),
        ("def a(s) -> Union[dict, Command[Literal['b']]]: ...", "", {"a>b"}, set()),
        ("def a(s) -> Command[Literal['b']]:\n    return Command(goto='c')", "", {"a>b"}, {"a>c"}),
        ("def a(s) -> Command[Literal['x']]: ...", ", destinations=('b',)", {"a>b"}, set()),
        ("def a(s):\n    return Command(goto=['b', Send('c', s)])", "", set(), {"a>b", "a>c"}),
        (
            "def go(to):\n    return Command(goto=to)\ndef a(s):\n    x = go('b')\n    return x",
            "",
            set(),
            {"a>b"},
        ),
        ("def a(s):\n    return Command(update={})", "", set(), set()),
        ("def a(s):\n    unused = Command(goto='b')\n    return model(s)", "", set(), set()),
        (
            "def hand_off(x):\n    return Command(goto='b')\na = ToolNode([hand_off])",
            "",
            set(),
            {"a>b"},
        ),
    ],
)
def test_a_command_gives_edges(definition, options, declared, inferred):
    graph = wired(f"{definition}\nb.add_node('a', a{options})")
    assert (arrows(graph, "declared"), arrows(graph, "inferred")) == (declared, inferred)
    assert not graph.partial


def test_an_annotation_counts_through_a_partial_though_langgraph_overlooks_it():
    graph = wired("def a(s, n) -> Command[Literal['b']]: ...\nb.add_node('a', partial(a, n=1))")
    assert arrows(graph, "declared") == {"a>b"}


def test_a_command_to_an_unknown_place_is_a_stub():
    assert arrows(wired("def a(s):\n    return Command(goto=s.x)\nb.add_node(a)")) == {"a>?"}


def test_a_command_to_the_parent_is_an_edge_of_the_parent():
    graph = read("""
        def leave(state):
            return Command(goto="after", graph=Command.PARENT)
        inner = StateGraph(State).add_node(leave).add_edge(START, "leave").compile()
        graph = StateGraph(State).add_node("team", inner).add_node("after", f).compile()
    """)
    assert arrows(graph, "inferred") == {"team>after"}
    assert arrows(graph.node("team").subgraph) == {"START>leave"}


def test_an_inferred_edge_links_to_its_return_statement():
    files = {"app/routing.py": "def route(s):\n    if s:\n        return 'b'\n    return 'c'"}
    graph = routed("from app.routing import route", files=files)
    assert [(e.location.file, e.location.line) for e in graph.edges] == [
        ("app/routing.py", 3),
        ("app/routing.py", 4),
    ]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the type statement")
def test_a_type_statement_is_an_alias_like_any_other():
    graph = routed("type Next = Literal['b']\ndef route(s) -> Next: ...")
    assert arrows(graph, "declared") == {"a>b"}
