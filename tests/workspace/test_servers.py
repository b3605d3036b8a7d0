import pytest

from studio.workspace.survey import survey_project
from studio.workspace.writing.editing import FlowEdit, apply
from tests.support.commands import run_studio
from tests.support.projects import GRAPH, PLAIN, SERVER, served

AGENT = served("def agent(request):\n    return 'Hi'\n")
OF_FLOW = PLAIN | {"main.py": SERVER.replace("app.agent import", "app.graph import graph as")}


def studio(project, *arguments, status=0):
    return run_studio(*arguments, "--json", "--project", project.root, status=status)


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (AGENT, ["agent"]),
        (AGENT | {"tests/test_it.py": SERVER + GRAPH, "conftest.py": SERVER}, ["agent"]),
        (AGENT | {"pyproject.toml": '[tool.studio]\ngraph = "main.py:build_app"'}, ["agent"]),
        (AGENT | {"other.py": SERVER}, ["main.py:agent", "other.py:agent"]),
        (OF_FLOW, ["graph", "agent"]),
        (
            OF_FLOW | {"langgraph.json": '{"graphs": {"agent": "./app/graph.py:graph"}}'},
            ["agent", "main.py:agent"],
        ),
        (PLAIN | {"net.py": "import socket\nsocket.create_server(("}, ["graph"]),
    ],
)
def test_servers_are_listed_after_the_flows_and_take_no_flows_name(make_project, files, names):
    survey = survey_project(make_project(files))
    assert ([flow.name for flow in survey.flows], survey.diagnostics) == (names, ())


def test_a_project_that_serves_its_flow_is_still_about_that_flow(make_project, root):
    project = make_project(OF_FLOW)
    assert studio(project, "wire", "answer", "ready")["file"] == "app/graph.py"
    assert studio(project, "wire", "agent", "short", "--timeout", "5")["file"] == "main.py"
    document = studio(project, "graph")
    (graph,), (server,) = document["graphs"], document["servers"]
    assert (graph["name"], graph["kind"], server["kind"]) == ("graph", "flow", "agent")
    (final,) = server["nodes"]
    assert (final["evaluators"], final["evaluator_timeout_seconds"]) == (["short"], 5)
    assert (final["evaluator_background"], final["evaluator_sample_rate"]) == (False, 1)
    assert final["subgraph"]["nodes"][0]["evaluators"] == ["ready"]

    (root / "app/graph.py").write_text(GRAPH + "(")
    assert studio(project, "graph", status=1)["graphs"] == []
    assert "syntax_error" in str(studio(project, "run", "--input", "Hi", status=1))


def test_a_first_evaluator_brings_a_policy_beside_the_agent_and_is_undone(make_project, root):
    saved = b"\xef\xbb\xbf" + SERVER.replace("\n", "\r\n").encode()
    files = {path: text for path, text in AGENT.items() if path != "app/evaluation.py"}
    project = make_project(files | {"main.py": saved})
    assert studio(project, "wire", "agent", "output_ready")["saved"]
    assert (root / "main.py").read_bytes() == saved.replace(
        b"agent\r\n", b"agent\r\nfrom app.evaluation import output_ready\r\n"
    ).replace(b"=agent)", b"=agent, evaluators=[output_ready])")
    assert not studio(project, "wire", "agent", "output_ready")["changed"]
    assert studio(project, "catalog")["file"] == "app/evaluation.py"
    assert studio(project, "check") == {"diagnostics": []}
    apply(project, FlowEdit(project, None).step("undo"))
    assert (root / "main.py").read_bytes() == saved
