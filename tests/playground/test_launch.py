import json
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from studio.playground.interpreter import named_interpreter, project_interpreter
from studio.playground.launch import read_input
from studio.playground.starts import next_turn
from studio.workspace.errors import InvalidInput, NotFound, TooLarge
from tests.support.projects import GRAPH, one_node

BUILDER = """\
import contextlib, dataclasses, os, sys
from typing import TypedDict

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

class State(TypedDict):
    count: int
    text: str

@dataclasses.dataclass
class Context:
    suffix: str = "!"

def work(state, runtime: Runtime[Context]):
    runtime.store.put(("notes",), "key", {})
    return {"text": state["text"] + runtime.context.suffix}

builder = StateGraph(State, context_schema=Context).add_node(work).add_edge(START, "work")
"""


def entry(source, file="agent.py"):
    manifest = json.dumps({"graphs": {"agent": f"./{file}:entry"}})
    return {"langgraph.json": manifest, file: BUILDER + source}


@pytest.mark.parametrize(
    "files",
    [
        entry("entry = builder"),
        entry("entry = builder.compile(checkpointer=BaseCheckpointSaver())"),
        entry(
            "def entry(config): return builder.compile(name=config['configurable']['thread_id'])"
        ),
        entry("async def entry(checkpointer): return builder.compile(checkpointer)"),
        entry("@contextlib.asynccontextmanager\nasync def entry(): yield builder.compile()"),
        entry("entry = builder.compile()", "queue.py"),
        entry("entry = builder.compile()", "step-1.0/my flow.py"),
    ],
)
def test_graphs_builders_and_factories_all_run(make_project, run, files):
    record = run(make_project(files))
    assert (record.failure, record.output) == (None, {"text": "Hi!"})


@pytest.mark.parametrize(
    ("source", "typed", "code"),
    [
        ("def entry(model): return builder.compile()", "Hi", "factory_needs_arguments"),
        ("entry = 3", "Hi", "not_a_flow"),
        ("entry = builder", '{"txet": "Hi"}', "invalid_input"),
    ],
)
def test_what_cannot_be_run_is_explained(make_project, run, source, typed, code):
    assert run(make_project(entry(source)), typed).failure.code == code


@pytest.mark.usefixtures("cold_workers")
def test_the_worker_gets_the_projects_variables_and_not_studios(make_project, run, monkeypatch):
    names = ["GREETING", "FROM_SHELL", "STUDIO_TOKEN", "LANGSMITH_TRACING"]
    source = f"import os\ndef work(state): print([os.environ.get(name) for name in {names}])\n"
    dotenv = '\ufeffexport GREETING="안녕"\r\nFROM_SHELL=file\r\nLANGSMITH_TRACING=true\r\n'
    monkeypatch.setenv("FROM_SHELL", "shell")
    monkeypatch.setenv("STUDIO_TOKEN", "secret")
    record = run(make_project(one_node(source) | {".env": dotenv.encode()}))
    assert record.log.endswith("['안녕', 'shell', None, 'false']\n")


def test_a_project_below_the_root_runs_from_its_own_folder(make_project, run):
    imports = (
        "import os\nfrom app.core import A\nfrom neighbour import B\nprint(A, B, os.environ['C'])\n"
    )
    files = {
        "backend/pyproject.toml": "",
        "backend/.env": "C=3",
        "backend/app/core.py": "A = 1",
        "backend/app/flows/__init__.py": "",
        "backend/app/flows/neighbour.py": "B = 2",
        "backend/app/flows/chat.py": imports + GRAPH,
    }
    assert run(make_project(files)).log.endswith("1 2 3\n")


def test_the_projects_environment_is_used_and_told_what_it_lacks(make_project, run, root):
    project = make_project(one_node("import sys\ndef work(state): print(sys.prefix)\n"))
    venv.create(root / ".venv", symlinks=True)
    failure = run(project).failure
    assert failure.code == "runtime_missing"
    assert f"{root}/.venv/bin/python -m pip install {Path(__file__).parents[2]}" in failure.message
    assert run(project, python=named_interpreter(sys.executable)).log.endswith(f"{sys.prefix}\n")

    (packages,) = root.glob(".venv/lib/python*/site-packages")
    ours = sysconfig.get_path("purelib")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
    assert run(project).log.endswith(f"{root}/.venv\n")


def test_a_worker_of_the_first_release_runs_flows_and_is_not_asked_to_chat(make_project, run, root):
    project = make_project(one_node("work = print"))
    (root / "old").write_text(
        "#!/bin/sh\n"
        """echo '{"kind": "hello", "version": 1}'; read request\n"""
        """echo '{"kind": "visited", "node": "work", "visit": 1, """
        """ "status": "running", "time": 1}'\n"""
        """echo '{"kind": "ended", "status": "completed", "answer": "Hello"}'\n"""
    )
    (root / "old").chmod(0o755)
    python = named_interpreter(str(root / "old"))
    record = run(project, python=python)
    assert (record.answer, [visit.step for visit in record.visits]) == ("Hello", [None])
    assert run(project, "Hi", next_turn, None, python=python).failure.code == "runtime_missing"


def test_an_environment_is_described_without_running_it(make_project, root):
    project = make_project({"api/.venv/pyvenv.cfg": "uv = 0.9\nversion_info = 3.13.2\n"})
    python = project_interpreter(project.root, "api/bots")
    assert python.label == "Python 3.13.2 (.venv)"
    assert python.install_command().startswith(
        f"uv pip install --python {root}/api/.venv/bin/python "
    )


def test_a_python_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(NotFound):
        named_interpreter(str(tmp_path))


@pytest.mark.parametrize(
    ("typed", "value"),
    [(" Hi\n", "Hi"), ("42", "42"), ("[1]", "[1]"), ('\ufeff{"a": 1}\r\n', {"a": 1})],
)
def test_input_is_a_json_object_or_text(typed, value):
    assert read_input(typed) == value


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        (" ", InvalidInput),
        ("{'a': 1}", InvalidInput),
        ('{"a": NaN}', InvalidInput),
        ("\udcff", InvalidInput),
        pytest.param("x" * (2**20 + 1), TooLarge, id="long"),
        pytest.param('{"a":' * 65 + "1" + "}" * 65, TooLarge, id="deep"),
        pytest.param('{"a":' * 100_000, TooLarge, id="very deep"),
    ],
)
def test_other_input_is_refused(typed, error):
    with pytest.raises(error):
        read_input(typed)
