"""What an open project does again after a change. These count work, and time none."""

import builtins
import json
from uuid import uuid4

import pytest

from studio.workspace.files import Files
from studio.workspace.live import LiveSurvey
from tests.support.large_flows import among_modules
from tests.support.projects import POLICY, SERVER

FLOW = """\
from langgraph.graph import START, MessagesState, StateGraph

from app.{0}_names import NODE

graph = StateGraph(MessagesState).add_node(NODE, print).add_edge(START, NODE).compile()
"""
FLOWS = {
    "app/__init__.py": "",
    "app/evaluation.py": POLICY,
    **{f"app/{name}.py": FLOW.format(name) for name in ("one", "two")},
    **{f"app/{name}_names.py": 'NODE = "first"\n' for name in ("one", "two")},
}
MANIFEST = {"graphs": {name: f"./app/{name}.py:graph" for name in ("one", "two")}}


@pytest.fixture(params=[{}, {"langgraph.json": json.dumps(MANIFEST)}], ids=["searched", "listed"])
def live(request, make_project):
    live = LiveSurvey(make_project(among_modules(FLOWS | request.param, 200)))
    assert nodes(live) == ["first", "first"]
    return live


@pytest.fixture
def work(live, monkeypatch):
    """The texts that Python parses, the files that are opened, and each walk of the folders."""
    done = {"parsed": set(), "opened": set(), "walks": set()}

    def note(kind, owner, name, index):
        real = getattr(owner, name)

        def noted(*given, **named):
            done[kind].add(given[index])
            return real(*given, **named)

        monkeypatch.setattr(owner, name, noted)

    note("parsed", builtins, "compile", 0)  # `ast.parse` calls it too.
    note("opened", Files, "find", 1)
    note("opened", Files, "peek", 1)
    note("walks", Files, "list", 0)
    return done


def nodes(live):
    return [node.id for flow in live.current().flows for node in flow.graph.nodes]


def change(live, root, path, text):
    """With a line that no other test has, as parses are remembered by their text."""
    (root / path).write_text(text := f"{text}# {uuid4()}\n")
    live.changed(frozenset({path}))
    return text


def test_only_a_changed_file_is_parsed_and_only_its_dependants_are_read_again(live, root, work):
    other = live.current().flows[1].graph
    text = change(live, root, "app/one_names.py", 'NODE = "renamed"\n')
    assert nodes(live) == ["renamed", "first"]
    assert work == {"parsed": {text}, "opened": {"app/one_names.py"}, "walks": set()}
    assert live.current().flows[1].graph.nodes is other.nodes


def test_a_file_that_no_flow_imports_is_not_parsed_when_it_changes(live, root, work):
    before = live.current().flows
    change(live, root, "shop/part_3/module_7.py", "PRICE = 1\n")
    pairs = zip(before, live.current().flows, strict=True)
    assert [old.graph.nodes is new.graph.nodes for old, new in pairs] == [True, True]
    assert work == {"parsed": set(), "opened": {"shop/part_3/module_7.py"}, "walks": set()}


def test_a_new_file_that_takes_over_an_import_is_noticed(live, root):
    (root / "app/two_names").mkdir()
    change(live, root, "app/two_names/__init__.py", 'NODE = "packaged"\n')
    assert nodes(live) == ["first", "packaged"]


def test_a_file_that_comes_to_serve_an_agent_is_noticed_under_a_link_too(make_project, root):
    project = make_project(FLOWS | {"tests/real.py": "", "other.py": ""})
    (root / "serve.py").symlink_to("tests/real.py")
    live = LiveSurvey(project)
    assert live.current().servers == ()
    for path in ("other.py", "tests/real.py"):
        change(live, root, path, SERVER)
    files = [server.graph.location.file for server in live.current().servers]
    assert files == ["other.py", "serve.py"]
