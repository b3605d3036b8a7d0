import json

import pytest

from studio.workspace.errors import InvalidInput, NotFound, UnsafeEdit
from studio.workspace.live import LiveSurvey
from studio.workspace.survey import survey_project
from tests.support.projects import GRAPH, PLAIN, POLICY

FACTORY = """\
from langgraph.graph import START, MessagesState, StateGraph

def make(config):
    return StateGraph(MessagesState).add_node("a", print).add_edge(START, "a").compile()
"""


def manifest(**graphs):
    return json.dumps({"dependencies": ["."], "graphs": graphs}, indent=2)


def found(project):
    return {flow.name: flow.graph.location.file for flow in survey_project(project).flows}


def codes(project):
    return [(d.code, d.file, d.line) for d in survey_project(project).diagnostics]


def test_looking_runs_nothing_and_writes_nothing(make_project, root):
    trap = f"open({str(root / 'ran')!r}, 'w')\n"
    project = make_project({path: trap + text for path, text in PLAIN.items()})
    assert found(project) == {"graph": "app/graph.py"}
    assert [entry.name for entry in root.iterdir()] == ["app"]


@pytest.mark.parametrize(
    "place",
    [
        "./src/bot/flow.py:graph",
        "src/bot/flow.py:graph",
        ".\\src\\bot\\flow.py:graph",
        "bot.flow:graph",
        "bot:graph",
        "./src/bot/__init__.py:graph",
        {"path": "./src/bot/flow.py:graph", "description": "A bot"},
    ],
)
def test_a_manifest_below_the_root_names_flows_relative_to_itself(make_project, place):
    files = {
        "backend/langgraph.json": manifest(bot=place),
        "backend/src/bot/__init__.py": "from .flow import graph\n",
        "backend/src/bot/flow.py": GRAPH,
        "app/graph.py": GRAPH,
    }
    (flow,) = survey_project(make_project(files)).flows
    assert (flow.name, flow.graph.location.file) == ("bot", "backend/src/bot/flow.py")
    assert (flow.home.folder, flow.catalog.file) == ("backend", "backend/src/bot/evaluation.py")


def test_a_dotted_path_is_found_in_a_workspace_package(make_project):
    files = {
        "langgraph.json": manifest(bot="bot.flow:graph"),
        "packages/core/bot/__init__.py": "",
        "packages/core/bot/flow.py": GRAPH,
    }
    assert found(make_project(files)) == {"bot": "packages/core/bot/flow.py"}


def test_a_flow_that_two_manifests_name_is_one_flow(make_project):
    files = {
        "langgraph.json": manifest(bot="./api/flow.py:graph"),
        "api/langgraph.json": manifest(bot="./flow.py:graph"),
        "api/flow.py": GRAPH,
    }
    flows = survey_project(make_project(files)).flows
    assert [(flow.name, flow.home.folder) for flow in flows] == [("bot", "api")]


def test_a_manifest_saved_on_windows_reads_the_same(make_project):
    saved = b"\xef\xbb\xbf" + manifest(made="./f.py:make").replace("\n", "\r\n").encode()
    assert found(make_project({"langgraph.json": saved, "f.py": FACTORY})) == {"made": "f.py"}


def test_without_a_manifest_or_app_graph_any_file_is_searched_but_tests(make_project):
    files = {"a.py": GRAPH, "lib/b.py": GRAPH, "tests/test_a.py": GRAPH, "other.py": "x = 1"}
    assert found(make_project(files)) == {"a.py:graph": "a.py", "lib/b.py:graph": "lib/b.py"}


def test_settings_override_the_flow_and_the_policy(make_project):
    settings = '[tool.studio]\ngraph = "./other.py"\npolicy = "quality/checks.py"\n'
    files = PLAIN | {"pyproject.toml": settings, "other.py": GRAPH, "quality/checks.py": POLICY}
    flow = survey_project(make_project(files)).flow()
    assert (flow.graph.location.file, flow.catalog.file) == ("other.py", "quality/checks.py")


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({}, ("no_flow", "", 1)),
        ({"langgraph.json": manifest(a="./a.py:graph")}, ("flow_not_found", "langgraph.json", 6)),
        ({"langgraph.json": '{\n"graphs": []}'}, ("bad_manifest", "langgraph.json", 2)),
        ({"langgraph.json": "{\n,}"}, ("syntax_error", "langgraph.json", 2)),
        ({"app/graph.py": GRAPH + "def (:\n"}, ("syntax_error", "app/graph.py", 13)),
        (PLAIN | {"app/evaluation.py": "\nreturn\n"}, ("syntax_error", "app/evaluation.py", 2)),
        (
            PLAIN | {"pyproject.toml": "[tool.studio]\ngrahp = 'a.py'"},
            ("bad_settings", "pyproject.toml", 2),
        ),
        (
            PLAIN | {"pyproject.toml": "[tool.studio]\ngraph = '/app/graph.py'"},
            ("flow_not_found", "pyproject.toml", 2),
        ),
        (
            PLAIN | {"pyproject.toml": f"[tool.studio]\nrun_timeout_seconds = {10**400}"},
            ("bad_settings", "pyproject.toml", 2),
        ),
        (PLAIN | {"studio/__init__.py": ""}, ("shadows_studio", "studio/__init__.py", 1)),
    ],
)
def test_each_problem_is_reported_once_with_its_place(make_project, files, problem):
    assert codes(make_project(files)) == [problem]


def test_choosing_a_flow_says_what_there_is_to_choose(make_project):
    files = {"langgraph.json": manifest(one="./a.py:graph", two="./a.py:graph"), "a.py": GRAPH}
    survey = survey_project(make_project(files))
    with pytest.raises(InvalidInput, match="one, two"):
        survey.flow()
    with pytest.raises(NotFound, match="one, two"):
        survey.flow("three")


def test_the_last_good_flow_stays_marked_stale_while_its_file_is_broken(project, root):
    live = LiveSurvey(project)
    good = live.current().flow()
    (root / "app/graph.py").write_text(GRAPH + "def (:\n")
    live.changed(frozenset({"app/graph.py"}))
    assert live.current().flow().graph == good.graph
    assert live.current().flow().stale.line == 13
    with pytest.raises(UnsafeEdit):
        survey_project(project).flow()

    (root / "app/graph.py").write_text(GRAPH.replace('"answer"', '"reply"'))
    live.changed(frozenset({"app/graph.py"}))
    assert live.current().flow().stale is None
    assert [node.id for node in live.current().flow().graph.nodes] == ["reply"]
