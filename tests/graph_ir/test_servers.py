import pytest

import graph_ir
from graph_ir import EditRefused, Location, Wiring
from tests.graph_ir.projects import GRAPH, PRELUDE, code, codes, edit, project, read, wired

IMPORT = "from studio.runtime import create_server\n"
FILES = {
    "app/agent.py": """
        def answer(request):
            return "Hi"

        class Bot:
            def stream(self, request): ...
            def invoke(self, request): ...
        """,
    "app/kit.py": f"{IMPORT}async def make(a):\n    return await create_server(card=c, agent=a)",
}
MAIN = """\
from studio.runtime import create_server

from app.agent import answer


async def build_app():
    return await create_server(card=card, agent=answer)  # ours
"""
FLOW = (
    f"{PRELUDE}b = StateGraph(State)\nb.add_node('a', f)\nb.add_edge(START, 'a')\ng = b.compile()\n"
)


def sources(text):
    return project(FLOW, FILES | {"main.py": text})


def servers(text):
    return graph_ir.read_servers(sources(text), "main.py")


def server(arguments):
    imports = "from app.agent import *\nfrom app.evaluation import cited\nfrom app.graph import g\n"
    (graph,) = servers(f"{IMPORT}{imports}create_server(card=c, {arguments})")
    return graph


def rewired(text, *refs, **settings):
    (graph,) = servers(text)
    return graph_ir.wire(sources(text), graph, graph.kind, Wiring(refs, **settings)).after


CALL = "create_server(card=c, agent=a)"


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        (f"async def build(): return await {CALL}\ndef main(): run(build())", ["build"]),
        (f"def main(): run(build())\nasync def build(): return await {CALL}", ["build"]),
        (f"app = asyncio.run({CALL})", [""]),
        (f"async def build(): await {CALL}\napp = asyncio.run(build())", [""]),
        (f"async def main(port): await {CALL}\nif __name__ == '__main__': main(1)", ["__main__"]),
        (f"async def build(port): await {CALL}", [None]),
        (f"class App:\n    async def start(self): await {CALL}", [None]),
        ("from app.kit import make\nasync def main(): await make(a)", ["main"]),
        (f"def main():\n    if x: return {CALL}\n    return {CALL}", ["main", "main"]),
        (f"def main():\n    {CALL}\n    {CALL}", ["main", None]),
        (f"from socket import create_server\n{CALL}", []),
        (f"def create_server(**given): ...\n{CALL}", []),
    ],
)
def test_a_server_is_found_with_the_way_to_reach_it(text, entries):
    assert [graph.entry and graph.entry.name for graph in servers(IMPORT + text)] == entries


@pytest.mark.parametrize("prefix", ["studio.runtime", "llamon_agent"])
def test_both_servers_are_drawn_as_one_node_under_either_prefix(prefix):
    agent, orchestrator = servers(
        code(f"""
        import {prefix}
        from {prefix}.orchestrator.server import build_orchestrator_app as build
        from app.agent import answer
        from app.evaluation import cited, ready as up

        async def one():
            return await {prefix}.create_server(card=c, agent=answer, evaluators=[up, cited])

        async def two():
            return await build(card=c, run_turn=answer, evaluator_timeout_seconds=None)
        """)
    )
    assert [(each.name, each.kind) for each in (agent, orchestrator)] == [
        ("agent", "agent"),
        ("orchestrator", "orchestrator"),
    ]
    assert [(e.source, e.target) for e in agent.edges] == [
        ("__start__", "agent"),
        ("agent", "__end__"),
    ]
    assert agent.nodes[0].wiring == Wiring(("ready", "cited"))
    assert orchestrator.nodes[0].wiring == Wiring(timeout_seconds=None)
    assert orchestrator.nodes[0].definition == Location("app/agent.py", 1)


def test_the_node_leads_to_what_takes_the_turn():
    assert server("agent=Bot()").nodes[0].definition == Location("app/agent.py", 6)
    assert server("agent=registry[name]").nodes[0].definition is None
    assert server("agent=g").node("agent/a").location.file == GRAPH


def test_what_cannot_be_read_is_unknown():
    node = server("agent=a, evaluators=[cited], evaluator_sample_rate=rate()").nodes[0]
    assert (node.unknown, node.locked) == (("sample_rate",), None)
    node = server("**settings").nodes[0]
    assert set(node.unknown) == {"evaluators", "timeout_seconds", "background", "sample_rate"}
    assert node.locked


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("evaluators=[cited]", "invalid_server"),
        ("agent=a, when='final'", "invalid_server"),
        ("agent=a, evaluator_sample_rate=10", "invalid_wiring"),
        ("agent=a, evaluator_background='yes'", "invalid_wiring"),
        ("agent=a, evaluators=[lost]", "unresolved_evaluator"),
        ("agent=a, evaluators=[cited, cited]", "duplicate_score_name"),
        ("agent=a, evaluators=[Ready()]", "evaluator_not_editable"),
    ],
)
def test_a_mistake_in_the_call_is_reported(arguments, problem):
    catalog = graph_ir.read_catalog(sources(""))
    assert codes(graph_ir.check_graph(server(arguments), catalog)) == [problem]


def test_final_output_evaluators_are_attached_ordered_and_detached_to_the_byte():
    imported = MAIN.replace("answer\n", "answer\nfrom app.evaluation import cited\n", 1)
    one = imported.replace("agent=answer)", "agent=answer, evaluators=[cited])")
    assert rewired(MAIN) == MAIN
    assert rewired(MAIN, "cited") == one == rewired(one, "cited")
    two = rewired(one, "ready", "cited", timeout_seconds=10)
    assert two == imported.replace("import cited", "import cited, ready").replace(
        "card=card, agent=answer)",
        "\n        card=card,\n        agent=answer,\n        evaluators=[ready, cited],\n"
        "        evaluator_timeout_seconds=10.0\n    )",
    )
    assert rewired(two, "cited") == one
    assert rewired(two) == MAIN


def test_what_makes_no_sense_for_a_server_is_refused():
    (graph,) = servers(MAIN)
    for action, *arguments in [
        (graph_ir.wire, "agent", Wiring(("cited",), when="final")),
        (graph_ir.wire, "agent", Wiring(("cited",), output_key="text")),
        (graph_ir.add_node, "next", None),
        (graph_ir.delete_node, "agent"),
        (graph_ir.add_edge, "agent", "agent"),
        (graph_ir.remove_edge, graph.edges[0]),
    ]:
        with pytest.raises(EditRefused, match="An agent"):
            action(sources(MAIN), graph, *arguments)
    with pytest.raises(EditRefused, match=r"\* or \*\*"):
        rewired(MAIN.replace("agent=answer", "agent=answer, **more"), "cited")


@pytest.mark.parametrize("pacing", ["evaluator_sample_rate=0.1", "evaluator_background=flag()"])
def test_pacing_stays_with_its_call_and_goes_with_its_wrapper(pacing):
    paced = MAIN.replace("agent=answer)  # ours", f"agent=f, {pacing})")
    assert pacing in rewired(paced, "cited")
    assert rewired(rewired(paced, "cited")) == paced

    imports = "from studio.runtime.flow import evaluated\nfrom app.evaluation import cited\n"
    wrapped = imports + FLOW.replace("'a', f", f"'a', evaluated(f, evaluators=[cited], {pacing})")
    assert pacing in edit(graph_ir.wire, wrapped, "a", Wiring(("cited",), timeout_seconds=5))
    assert edit(graph_ir.wire, wrapped, "a", Wiring()) == FLOW


def test_the_field_that_holds_a_served_flows_answer_is_not_ours_to_remove():
    keyed = MAIN.replace("agent=answer)  # ours", "agent=f, output_key='text')")
    assert rewired(rewired(keyed, "cited")) == keyed
    assert servers(keyed)[0].diagnostics == ()


def test_a_nodes_pacing_is_read_and_a_plain_graph_would_ignore_it():
    (node,) = read("""
        from studio.runtime.flow import GraphBuilder
        graph = GraphBuilder(State).node("a", f, evaluator_background=True, evaluator_sample_rate=0)
        """).nodes
    assert (node.background, node.sample_rate, node.unknown) == (True, 0.0, ())
    ignored = wired("b.add_node('a', f, evaluator_sample_rate=0.5)")
    assert codes(ignored.diagnostics) == ["ignored_evaluators"]
