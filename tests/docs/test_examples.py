"""Every block of the manual is run or read. A block of a new kind fails the first test."""

import json
import re
import runpy
import subprocess
import sys
import tomllib

import pytest

from studio.experiments.cases.relations import relation_faults
from studio.experiments.cases.shape import shape_faults
from studio.runtime.models import FileRegistry
from studio.runtime.orchestrator.config import parse_config
from studio.runtime.verification import VerificationDecision
from studio.workspace.settings import Settings, parse_settings
from tests.docs import typed
from tests.support.commands import run_studio
from tests.support.manual import CHECKOUT, PAGES, blocks, sides, spans, tree_of
from tests.support.projects import GRAPH, write_files

# `test_tutorial.py` has its Python, diffs and output.
TUTORIAL = "docs/tutorial.md"
# These change the environment or the trace backend, or leave threads behind.
IN_A_PROCESS_OF_THEIR_OWN = ("docs/evaluators.md", "docs/judges.md", "docs/tracing.md")
# What a page's fragment takes for granted, and what must hold after it.
AROUND = {
    "docs/code.md": (
        "from studio.runtime.evaluation import EvaluationContext, evaluator",
        "assert (new_evaluator.name, new_evaluator.threshold) == ('new_evaluator', 0.5)",
    ),
    "docs/dataset-runs.md": (
        "from langchain_core.runnables import RunnableLambda",
        "world = {'orders': {'7': {}}}\n"
        "RunnableLambda(cancel).invoke('7', {'configurable': {'world': world}})\n"
        "assert world == {'orders': {'7': {'status': 'cancelled'}}}",
    ),
    "docs/harness-editing.md": (
        "from types import SimpleNamespace\n"
        "from studio.runtime.flow import Criterion, GraphBuilder, NoPersonalData, harnessed\n"
        "builder, nodes = GraphBuilder(dict), SimpleNamespace(answer=lambda state: {})",
        "assert list(builder.nodes) == ['answer']",
    ),
}


def every(*languages):
    return [block for page in PAGES for block in blocks(page, *languages)]


@pytest.fixture(autouse=True)
def _project_folder(root, monkeypatch):
    monkeypatch.chdir(root)


def test_every_block_is_of_a_kind_that_is_checked():
    def is_checked(block):
        if block.language == "text":
            return bool(blocks(block.page, "python")) and block.page != TUTORIAL
        if block.language == "diff":
            return block.page in ("README.md", TUTORIAL)
        if block.language == "json":
            return block.page in JSON_READERS
        # With no language, only a sequence of steps, which nothing could run.
        is_steps = bool(re.fullmatch(r"\w+( [→|] [\w ]+)+\n", block.text))
        return block.language in ("python", "toml", "sh", "console") or is_steps

    assert [str(block) for block in every() if not is_checked(block)] == []


@pytest.mark.parametrize("markdown", sorted({block.page for block in every("python")} - {TUTORIAL}))
def test_the_python_runs_in_order_and_prints_what_the_page_shows(markdown, root, capsys):
    before, after = AROUND.get(markdown, ("", ""))
    program = root / "example.py"
    parts = [before, *(block.text for block in blocks(markdown, "python")), after]
    program.write_text("\n".join(parts), "utf-8")
    if markdown in IN_A_PROCESS_OF_THEIR_OWN:
        printed = subprocess.check_output([sys.executable, program], encoding="utf-8")
    else:
        runpy.run_path(str(program), run_name="example")
        printed = capsys.readouterr().out
    assert printed == "".join(block.text for block in blocks(markdown, "text"))


def test_the_readmes_evaluator_is_attached_by_the_change_that_it_shows(root):
    policy, change = blocks("README.md", "python", "diff")
    old, new = sides(change)
    graph = GRAPH.replace("  # the only step", "")
    assert old in graph
    write_files(root, {"app/graph.py": graph, "app/evaluation.py": policy.text})
    (wiring,) = [it for it in spans(tree_of("README.md")) if it.startswith("studio wire")]
    typed.run(wiring)
    assert (root / "app/graph.py").read_text().endswith(graph.replace(old, new).split("\n\n", 1)[1])
    (score,) = run_studio("run", "--input", "Hi", "--json")["scores"]
    assert (score["name"], score["outcome"]) == ("cites_a_source", "failed")


def test_the_new_evaluator_is_the_one_that_the_editor_starts():
    templates = (CHECKOUT / "static/src/editor/evaluator-templates.ts").read_text("utf-8")
    (block,) = blocks("docs/code.md", "python")
    assert [it for it in block.text.splitlines()[2:] if it.strip(' "') not in templates] == []


@pytest.mark.parametrize("block", every("toml"), ids=str)
def test_the_toml_is_loaded_by_its_reader(block, root, monkeypatch):
    document = tomllib.loads(block.text)
    if "tool" in document:
        assert parse_settings(block.text) != Settings()
    elif "models" in document:
        write_files(root, {"registry.toml": block.text})
        for name in re.findall(r'_env = "(\w+)"', block.text):
            monkeypatch.setenv(name, "a key")
        write_files(root, dict.fromkeys(re.findall(r'file = "(.+?)"', block.text), "A prompt."))
        registry = FileRegistry()
        for kind in ("model", "prompt", "agent"):
            assert all(map(getattr(registry, kind), document[f"{kind}s"]))
    else:
        assert parse_config(block.text).agents


def read_case(text):
    assert [*shape_faults(json.loads(text)), *relation_faults(json.loads(text))] == []


def read_decision(text):
    assert VerificationDecision.from_dict(json.loads(text)).to_dict() == json.loads(text)


def read_starters_input(text):
    run_studio("new", "agent", ".", "--yes")
    assert "Tea is free." in run_studio("run", "--input", text, "--json")["output"]["output_text"]


JSON_READERS = {
    "docs/cases.md": read_case,
    "docs/starters.md": read_starters_input,
    "docs/verification-contracts.md": read_decision,
}


@pytest.mark.parametrize("block", every("json"), ids=str)
def test_the_json_is_loaded_by_its_reader(block):
    JSON_READERS[block.page](block.text)
