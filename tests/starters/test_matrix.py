"""Every starter: generated, checked, linted, and run by its own tests."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path

from studio.runtime.testing import ScriptedJudge
from studio.starters.choices import EXAMPLES, RUNTIME_SOURCES, TEMPLATES

BASELINE = ["output_completeness", "output_ready"]
EVALUATORS = {
    "none": [],
    "observability": BASELINE,
    "rubric-judge": [*BASELINE, "answer_quality"],
    "groundedness": [*BASELINE, "groundedness"],
}
RULES = {"flow-harness": ["cites_source"]}
SCORED = {
    "agent-general": {"agent"},
    "flow-seq": {"answer"},
    "flow-route": {"answer", "summarise"},
    "flow-harness": set(),
    "deterministic": {"orchestrator"},
    "agentic": {"orchestrator"},
    "outcome-evaluator": set(),
}


def every_starter(children):
    for kind, templates in TEMPLATES.items():
        for template, example, source in product(templates, EXAMPLES, RUNTIME_SOURCES):
            if template in ("outcome-evaluator", "flow-harness") and example != "none":
                continue
            flags = ["--example", example, "--runtime-source", source]
            flags += ["--workflow" if kind == "orch" else "--template", template]
            # Each example and each source meets an orchestrator with children, and one without.
            has_children = (source == "local") == (example in ("none", "groundedness"))
            flags += children if kind == "orch" and has_children else []
            yield template, example, [kind, f"{template} {example} {source}", *flags]


def give_real_settings(folder, url):
    """As a deployed project has them. Its tests must use none."""
    settings = {
        f"{role}_{name}": value
        for role in ("AGENT", "CONTROLLER", "JUDGE", "OUTCOME_EVALUATOR")
        for name, value in {"MODEL": "real", "BASE_URL": url, "API_KEY": "key"}.items()
    }
    settings |= {"TRACE_BACKEND": "jsonl", "STUDIO_AGENT_TOKEN": "token"}
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    if (registry := folder / "registry.toml").exists():
        filled = registry.read_text().replace('model = ""', 'model = "real"')
        registry.write_text(filled.replace('url = ""', f'url = "{url}"'))


def test_every_starter_passes_check_ruff_and_its_own_tests(studio, tmp_path, monkeypatch):
    folders = []
    with ScriptedJudge(1.0) as real:
        children = ["--agent", f"primary={real.base_url}", "--agent", "결제=registry:pay.v2"]
        for template, example, arguments in every_starter(children):
            folder = Path(studio("new", *arguments, "--project", tmp_path, "--json")["project"])
            folders.append(str(folder))
            assert studio("check", "--project", folder, "--json")["diagnostics"] == [], folder
            if arguments[1].endswith("local"):
                evaluators = RULES.get(template, EVALUATORS[example])
                assert_wired(studio, folder, SCORED[template], evaluators)
            elif example != "none":
                # The runtime source changes nothing in these, and the local twin runs them.
                for name in ("answers", "routes", "scripts"):
                    (folder / f"tests/test_{name}.py").unlink(missing_ok=True)
            if example in ("observability", "rubric-judge"):
                # An example changes nothing in it, and the other two run it.
                (folder / "tests/test_workflow.py").unlink(missing_ok=True)
            give_real_settings(folder, real.base_url)

        for check in (["check"], ["format", "--diff"]):
            ruff = run("-m", "ruff", *check, "--no-cache", *folders)
            assert ruff.returncode == 0, ruff.stdout + ruff.stderr

        monkeypatch.setenv("TRACE_BACKEND", "jsonl")
        tested = run(Path(__file__).with_name("own_tests.py"), *folders)

    assert tested.returncode == 0, tested.stderr
    results = json.loads(tested.stdout)
    assert len(results) == 44
    assert {folder: printed for folder, (status, printed) in results.items() if status} == {}
    assert real.requests == []
    assert [*tmp_path.glob("*/.studio/*.jsonl"), *tmp_path.glob("*/.studio/durable.db")] == []


def assert_wired(studio, folder, nodes, evaluators):
    catalog = studio("catalog", "--project", folder, "--json")["evaluators"]
    assert [(each["name"], each["unknown"]) for each in catalog] == [(n, []) for n in evaluators]
    graphs = studio("graph", "--project", folder, "--json")["graphs"]
    wired = {n["id"]: n["evaluators"] for each in graphs for n in each["nodes"] if n["evaluators"]}
    assert wired == (dict.fromkeys(nodes, evaluators) if evaluators else {})


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
