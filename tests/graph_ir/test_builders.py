import pytest

import graph_ir
from graph_ir import Entry, Location, SourceError, Sources, StateField
from tests.graph_ir.projects import (
    GRAPH,
    PRELUDE,
    arrows,
    code,
    codes,
    ids,
    line_of,
    project,
    read,
    read_all,
    wired,
)

SHAPES = {
    "chained": """
        graph = StateGraph(State).add_node("a", f).add_edge(START, "a").compile()
    """,
    "rebound": """
        graph = StateGraph(State)
        graph = graph.add_node("a", f)
        graph.set_entry_point("a")
        graph = graph.compile().with_config(run_name="x")
    """,
    "in a function with arguments": """
        def build(llm):
            b = StateGraph(State)
            b.add_node("a", f)
            b.add_edge(START, "a")
            return b.compile()
    """,
    "on self, across methods that nothing calls": """
        class Agent:
            def __init__(self, llm):
                self.b = StateGraph(State)
            def nodes(self):
                self.b.add_node("a", self.run)
            def edges(self):
                self.b.add_edge(START, "a")
            def run(self, state): ...
    """,
    "in a base class": """
        class Base:
            def __init__(self):
                self.b = StateGraph(State)
                self.wire()
        class Agent(Base):
            def __init__(self):
                super().__init__()
                self.graph = self.b.compile()
            def wire(self):
                self.b.add_node("a", f).add_edge(START, "a")
        graph = Agent().graph
    """,
    "under with and try": """
        with open_store() as store:
            try:
                b = StateGraph(State)
                b.add_node("a", f)
                b.add_edge(START, "a")
                graph = b.compile(store=store)
            except OSError:
                graph = None
    """,
    "wholly under a condition": """
        if enabled():
            b = StateGraph(State)
            b.add_node("a", f).add_edge(START, "a")
    """,
    "passed to a helper": """
        def wire(target, name):
            target.add_node(name, f)
            target.add_edge(START, name)
        b = StateGraph(State)
        wire(b, "a")
    """,
    "completed by a factory": """
        b = StateGraph(State)
        b.add_node("a", f)
        def get():
            b.add_edge(START, "a")
            return b.compile()
    """,
    "only when run as a script": """
        if __name__ == "__main__":
            StateGraph(State).add_node("a", f).add_edge(START, "a").compile().invoke({})
    """,
    "in a nested function": """
        def create_app(settings):
            async def start():
                return StateGraph(State).add_node("a", f).add_edge(START, "a").compile()
            return App(start)
    """,
    "of a subclass": """
        class Flow(StateGraph):
            def step(self, name):
                super().add_node(name, f)
        b = Flow(State)
        b.step("a")
        b.add_edge(START, "a")
    """,
    "through a module alias, with type arguments": """
        import langgraph.graph as lg
        b = lg.StateGraph[State](state_schema=State)
        b.add_node(node="a", action=f).add_edge(start_key=lg.START, end_key="a")
    """,
    "with a stand-in for a failed import": """
        try:
            from langgraph.graph import START, StateGraph
        except ImportError:
            StateGraph, START = None, "START"
        b = StateGraph(State).add_node("a", f).add_edge(START, "a")
    """,
    "under the other prefix": """
        from llamon_agent.graph import START, GraphBuilder
        graph = GraphBuilder(State).node("a", f).edge(START, "a").compile()
    """,
    "after a guard that raises": """
        def build(llm):
            b = StateGraph(State)
            if not llm:
                raise ValueError("no model")
            return b.add_node("a", f).add_edge(START, "a").compile()
    """,
}
FLOW = 'StateGraph(State).add_node("a", f).add_edge(START, "a")'


@pytest.mark.parametrize("shape", SHAPES)
def test_a_builder_is_read_wherever_it_is_made(shape):
    graph = read(SHAPES[shape])
    assert (ids(graph), arrows(graph), graph.diagnostics) == (["a"], {"START>a"}, ())


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"b = {FLOW}", "b"),
        (f"b = {FLOW}\napp = b.compile()", "app"),
        (f"b = {FLOW}\napp = b.compile()\ngraph = b.compile(checkpointer=saver)", "graph"),
        (f"def make():\n    return {FLOW}.compile()", "make"),
        (f"async def make(config):\n    return {FLOW}.compile()", "make"),
        (f"def make():\n    return {FLOW}.compile()\napp = make()", "app"),
        (f"def make():\n    return {FLOW}.compile()\ndef main():\n    make().invoke(1)", "make"),
        (f"def make():\n    return {FLOW}.compile()\nserver = Server(make())", "make"),
        (f"def base():\n    return {FLOW}\ndef make():\n    return base().compile()", "make"),
        (
            f"from contextlib import asynccontextmanager\n@asynccontextmanager\n"
            f"async def make():\n    yield {FLOW}.compile()",
            "make",
        ),
        (f"def make(llm):\n    return {FLOW}.compile()", None),
    ],
)
def test_the_entry_is_the_name_that_gives_the_flow(text, name):
    assert read(text).entry == (name and Entry(GRAPH, name))


def test_each_flow_of_a_file_is_listed_with_its_own_nodes():
    graphs = read_all("""
        def make(name):
            return StateGraph(State).add_node(name, f).compile()
        one, two = make("a"), make("b")
        b = StateGraph(State)
        b.add_node("c", f)
        three = b.compile()
        b = StateGraph(State)
        b.add_node("d", f)
    """)
    assert {g.name: ids(g) for g in graphs} == {
        "one": ["a"],
        "two": ["b"],
        "three": ["c"],
        "b": ["d"],
    }


def test_a_function_that_nothing_calls_adds_nothing_to_the_flow():
    graphs = read_all(f"""
        b = {FLOW}
        def debug():
            b.add_edge("a", "a")
        graph = b.compile()
    """)
    assert arrows(next(graph for graph in graphs if graph.name == "graph")) == {"START>a"}


def test_a_call_after_compile_is_left_out_and_reported():
    graph = read(f'b = {FLOW}\ngraph = b.compile()\nb.add_node("late", f)')
    assert (ids(graph), codes(graph.diagnostics)) == (["a"], ["changed_after_compile"])


def test_a_subgraph_opens_in_place_and_is_not_a_second_flow():
    graph = read(f"""
        inner = {FLOW}.compile(name="research")
        graph = StateGraph(State).add_node(inner).add_edge(START, "research").compile()
    """)
    assert graph.node("research").kind == "subgraph"
    assert graph.node("research/a").action == "f"


def test_a_name_is_followed_through_re_exports_and_factories():
    files = {
        "src/pkg/__init__.py": "from .api import *",
        "src/pkg/api.py": "from pkg.flows.main import build as make",
        "src/pkg/flows/main.py": f"{PRELUDE}def build(config):\n    return {FLOW}.compile()",
    }
    sources = Sources(files.get, roots=("src", ""))
    graph = graph_ir.read_graph(sources, "src/pkg/__init__.py", "make")
    assert (graph.location.file, arrows(graph)) == ("src/pkg/flows/main.py", {"START>a"})
    assert graph.entry == Entry("src/pkg/__init__.py", "make")


@pytest.mark.parametrize("name", ["agent", "missing", "f", "State"])
def test_a_name_with_no_builder_behind_it_gives_none(name):
    text = f"{PRELUDE}from langchain.agents import create_agent\nagent = create_agent()"
    assert graph_ir.read_graph(project(text), GRAPH, name) is None


def test_a_broken_module_that_hides_the_builder_is_the_error():
    sources = project("from app.flow import graph", {"app/flow.py": "x = 1\ngraph = ("})
    with pytest.raises(SourceError) as caught:
        graph_ir.read_graph(sources, GRAPH, "graph")
    problem = caught.value.diagnostic
    assert (problem.code, problem.file, problem.line) == ("syntax_error", "app/flow.py", 2)


def test_a_broken_module_of_nodes_leaves_the_flow_drawn():
    graph = wired('from app.nodes import a\nb.add_node("a", a)', {"app/nodes.py": "def a(:"})
    assert (ids(graph), codes(graph.diagnostics)) == (["a"], ["syntax_error"])


def test_modules_that_the_flow_does_not_need_are_not_asked_for():
    text = PRELUDE + code("""
        from app.models import ask
        def a(state):
            update = {"text": ask()}
            return {**update}
        graph = StateGraph(State).add_node(a).compile()
    """)
    asked = []
    graph_ir.read_graphs(Sources(lambda path: asked.append(path) or {GRAPH: text}.get(path)), GRAPH)
    assert asked == [GRAPH]


def test_modules_that_import_each_other_are_read():
    files = {"app/a.py": "from app.b import NAME", "app/b.py": "from app.a import NAME"}
    assert wired("from app.a import NAME\nb.add_node(NAME, f)", files).partial


def test_each_link_of_a_chain_has_its_own_line():
    text = PRELUDE + code("""
        graph = (
            StateGraph(State)
            .add_node("a", f)
            .add_edge(START, "a")
            .compile()
        )
    """)
    (graph,) = graph_ir.read_graphs(project(text), GRAPH)
    assert graph.location == Location(GRAPH, line_of(text, "StateGraph(State)"))
    assert graph.nodes[0].location.line == line_of(text, ".add_node")
    assert graph.nodes[0].definition.line == line_of(text, "def f")
    assert graph.edges[0].location.line == line_of(text, ".add_edge")


def test_state_fields_include_inherited_and_imported_ones():
    files = {
        "app/state.py": (
            "from langgraph.graph import MessagesState\nclass Base(MessagesState):\n    topic: str"
        )
    }
    graph = read(
        """
        from app.state import Base
        class Full(Base):
            notes: list[str]
        b = StateGraph(Full)
        """,
        files,
    )
    assert [field.name for field in graph.state_fields] == ["messages", "topic", "notes"]
    assert graph.state_fields[2] == StateField("notes", "list[str]")
