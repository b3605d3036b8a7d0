"""Projects whose settings or orchestrator were changed at random are read, or their fault named."""

import tomllib
from contextlib import suppress
from difflib import SequenceMatcher
from random import Random

import pytest

from studio.runtime.models import RegistryError
from studio.runtime.models.file_registry import FileRegistry
from studio.runtime.orchestrator.checks import OrchestratorConfigError
from studio.runtime.orchestrator.config import load_config
from studio.runtime.orchestrator.policy import MODES
from studio.workspace.errors import Refused
from studio.workspace.orchestration.mode import plan_mode
from studio.workspace.project import Project
from studio.workspace.survey import survey_project
from tests.support.effort import effort
from tests.support.mutations import as_saved, mutated_python, mutated_settings, processor_limit
from tests.support.orchestrators import CODE_POLICY, RUNNABLE, TOML, WITHOUT_POLICY, orchestrator
from tests.support.projects import PLAIN, write_files

SEEDS = range(effort(30, 1_500))
INLINE_POLICY = 'evaluator = "judge", policy_id = "q", agentic_programs = ["support"]'
RULES = """\
rules=[Rule(keywords=["refund"], agentic="more"), Rule(agent="orders")],
    programs=[AgenticExecutor("more", tools=[lookup], read_only=["lookup"], max_steps=3)]"""
ORCHESTRATORS = [
    orchestrator(),
    orchestrator(TOML.replace('mode = "observe"  #', "max_revisions = 1  #")),
    orchestrator(f"verification = {{ work = {{ {INLINE_POLICY} }} }}\n{WITHOUT_POLICY}"),
    orchestrator(f"verification.work = {{ mode = 'off', {INLINE_POLICY} }}\n{WITHOUT_POLICY}"),
    orchestrator(WITHOUT_POLICY, CODE_POLICY),
    orchestrator(TOML, RULES),
    RUNNABLE,
]
SETTINGS = {
    "pyproject.toml": """\
[tool.studio]
graph = "app/graph.py:graph"
policy = "app/evaluation.py"
samples = ["Hi"]
run_timeout_seconds = 5
min_valid_share = 0.5
""",
    "langgraph.json": """\
{
  "dependencies": [".", "./lib"],
  "graphs": {"a": "./app/graph.py:graph", "b": {"path": "app.graph:graph"}},
  "env": ".env"
}
""",
}
REGISTRY = """\
version = 1
prompts.a.file = "registry.toml"
agents.a = { url = "http://127.0.0.1:8101", token_env = "PATH" }

[models.a]
model = "qwen3"
base_url = "http://localhost:11434/v1"
api_key_env = "PATH"
temperature = 0.2
max_tokens = 100
provider_extra = { top_k = 3 }
"""


def changed(files, path, random):
    mutated = mutated_python if path.endswith(".py") else mutated_settings
    return files | {path: as_saved(mutated(files[path], random), random)}


def require_only_the_mode_changed(patch, mode):
    before, after = (tomllib.loads(it, parse_float=str) for it in (patch.before, patch.after))
    if patch.before != patch.after:
        before["verification"]["work"]["mode"] = mode
    assert after == before
    lines = SequenceMatcher(None, patch.before.split("\n"), patch.after.split("\n"), autojunk=False)
    assert len([kind for kind, *_ in lines.get_opcodes() if kind != "equal"]) <= 1


def test_an_orchestrators_faults_are_named_and_its_mode_is_switched_or_refused(tmp_path):
    switched = 0
    for random in map(Random, SEEDS):
        files = random.choice(ORCHESTRATORS)
        path = random.choice([*filter(files.get, files), "orchestrator.toml"])
        root = write_files(tmp_path / str(random.random()), changed(files, path, random))
        with Project(root) as project, processor_limit(20):
            problems = survey_project(project).diagnostics
            try:
                load_config(root / "orchestrator.toml")
            except OrchestratorConfigError:
                assert ("error", "orchestrator.toml") in {(p.severity, p.file) for p in problems}
            with suppress(Refused):
                patch = plan_mode(project, None, mode := random.choice(MODES)).patch
                require_only_the_mode_changed(patch, mode)
                switched += 1
    assert switched > len(SEEDS) / 10


@pytest.mark.parametrize("path", SETTINGS)
def test_settings_give_a_flow_or_an_error(tmp_path, path):
    for random in map(Random, SEEDS):
        files = changed(PLAIN | {path: SETTINGS[path]}, path, random)
        with Project(write_files(tmp_path, files)) as project, processor_limit(20):
            survey = survey_project(project)
        assert survey.flows or "error" in {each.severity for each in survey.diagnostics}


def test_a_registry_gives_an_entry_or_says_what_is_wrong(tmp_path):
    registry, found = FileRegistry(tmp_path / "registry.toml"), []
    for random in map(Random, SEEDS):
        registry.path.write_bytes(as_saved(mutated_settings(REGISTRY, random), random))
        for entry in (registry.model, registry.prompt, registry.agent):
            with suppress(RegistryError):
                found.append(entry("a"))
    assert len(SEEDS) / 2 < len(found) < 3 * len(SEEDS)
