import os
import signal
import subprocess
import sys

from studio.runtime.testing import ScriptedJudge, ScriptedReply
from tests.experiments.datasets import case, says
from tests.experiments.test_dataset_runs import WAITING
from tests.support.commands import run_studio
from tests.support.projects import one_node, write_files
from tests.support.waiting import eventually

ECHO = 'def work(state):\n    return {"messages": [("ai", state["messages"][0].text)]}\n'
JUDGED = """\
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import evaluator


@evaluator("helpful", threshold=0.5, judge_llm=LLMConfig.from_env())
async def helpful(context, *, judge):
    return await judge.score(criteria="It helps.", input={"answer": context.output_text})
"""
BESIDE_A_FILE = """\
from pathlib import Path

from studio.runtime.evaluation import evaluator


def listed_in(words):
    return evaluator("listed", threshold=0.5)(lambda context: float(words.exists()))


listed = listed_in(Path(__file__).with_name("nodes.py"))
"""


def cases(count):
    files = (case(f"c{number}", expected=says(f"c{number}")) for number in range(count))
    return {path: text for each in files for path, text in each.items()}


def test_a_gate_with_half_of_its_judges_calls_failing_fails_and_says_why(root, monkeypatch):
    files = one_node(ECHO, "evaluators=[helpful]") | {"app/evaluation.py": JUDGED} | cases(10)
    monkeypatch.chdir(write_files(root, files))

    def half_down(request):
        return ScriptedReply("Down.", 400) if int(request.material["answer"][1]) % 2 else 1.0

    with ScriptedJudge(half_down) as judge:
        monkeypatch.setenv("JUDGE_BASE_URL", judge.base_url)
        monkeypatch.setenv("JUDGE_MODEL", "scripted")
        said = run_studio("eval", "run", "--min-pass-rate", "0.9", "--junit", "gate.xml", status=1)
    assert "10 discovered: 10 valid, 0 invalid." in said
    assert "helpful has a verdict on 5 of 10 runs (50%), and needs 90%. Errors: judge_" in said
    assert "<failure" in (root / "gate.xml").read_text()
    shown = run_studio("eval", "show", "run-1", "--json")
    assert [each["result"] for each in shown["repeats"]] == ["passed", "errored"] * 5
    assert [len(each["policy_ids"]) for each in shown["checks"]] == [1, 1, 0]


def test_an_exported_run_is_a_baseline_in_another_checkout(tmp_path):
    files = one_node(ECHO, "evaluators=[listed]") | {"app/evaluation.py": BESIDE_A_FILE} | cases(8)
    here, there = (write_files(tmp_path / name, files | {"pyproject.toml": ""}) for name in "ab")
    for file in there.glob("app/*.py"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    baseline = tmp_path / "baseline.json"
    first = run_studio("eval", "run", "--name", "main", "--project", here, "--json")
    run_studio("eval", "export", "main", "--output", baseline, "--project", here)

    def studio(*arguments, status=0):
        return run_studio("eval", *arguments, "--project", there, "--json", status=status)

    same = studio("run", "--name", "main", "--baseline", baseline)
    assert (same["digests"], same["comparison"]["verdict"]) == (first["digests"], "inconclusive")

    (there / "app/nodes.py").write_text(ECHO.replace(".text", ".type"))
    worse = studio("run", "--name", "main")
    assert (worse["failed"], worse["digests"]["policies"]) == (8, first["digests"]["policies"])
    compared = studio("compare", baseline, "main", status=1)
    assert (compared["verdict"], compared["changed_files"]) == ("worse", ["app/nodes.py"])
    assert studio("delete", "main")["id"] == worse["id"]
    assert [each["id"] for each in studio("list")["runs"]] == [same["id"]]


def test_nothing_runs_after_a_wrong_flag_baseline_or_preflight(root, monkeypatch):
    monkeypatch.chdir(write_files(root, one_node(ECHO) | cases(1)))
    run_studio("eval", "run", "--timeout", "nan", status=2)
    assert "no dataset run 'gone'" in run_studio("eval", "run", "--baseline", "gone", status=1)
    assert "printable" in run_studio("eval", "run", "--name", " ", status=1)
    (root / "cases/en/broken.json").write_text("{")
    said = run_studio("eval", "run", status=1)
    assert "1 valid, 1 invalid" in said
    assert "[too_few_valid]" in said
    (root / "cases/en/broken.json").unlink()
    (root / "pyproject.toml").write_text("[tool.studio]\n[tool.studio]\n")
    assert "pyproject.toml:2: error: Not valid TOML" in run_studio("eval", "run", status=1)
    assert not (root / ".studio").exists()


def test_a_flow_that_does_not_load_fails_the_run(root, monkeypatch):
    monkeypatch.chdir(write_files(root, one_node("import missing\n" + ECHO) | cases(1)))
    failed = run_studio("eval", "run", "--json", status=1)
    assert failed["status"] == "failed"
    assert failed["failure"].startswith("app/nodes.py:1: ModuleNotFoundError")


def test_a_killed_run_resumes_without_repeating_its_results(root, monkeypatch):
    monkeypatch.chdir(write_files(root, one_node(WAITING) | case("a") | case("b")))
    command = [sys.executable, "-m", "studio", "eval", "run", "--concurrency", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as studio:
        try:
            eventually(lambda: (root / "ran").exists() and (root / "ran").read_text() == "ab")
            eventually(lambda: run_studio("eval", "show", "run-1", "--json")["repeats"])
        finally:
            os.kill(studio.pid, signal.SIGKILL)
    assert "interrupted  1 of 2" in run_studio("eval", "list")
    (root / "go").touch()
    assert "completed, with 2 of 2 results" in run_studio("eval", "resume", "run-1")
    assert (root / "ran").read_text() == "abb"
