import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from studio.cli.app import app
from tests.support.commands import run_studio
from tests.support.projects import GRAPH, POLICY, one_node, write_files
from tests.support.records import record, score


@pytest.fixture
def studio(project):
    return lambda *arguments, **how: run_studio(*arguments, "--project", project.root, **how)


def some(document, *fields):
    return tuple(document[field] for field in fields)


def node(studio):
    return studio("graph", "--json")["graphs"][0]["nodes"][0]


def test_graph_gives_nodes_and_edges_with_their_lines(studio):
    document = studio("graph", "--json")
    (graph,) = document["graphs"]
    assert (some(graph, "name", "file"), document["diagnostics"]) == (("graph", "app/graph.py"), [])
    fields = ("id", "line", "evaluators", "evaluator_timeout_seconds")
    assert [some(each, *fields) for each in graph["nodes"]] == [("answer", 9, [], 90.0)]
    assert [
        some(edge, "source", "target", "kind", "origin", "line") for edge in graph["edges"]
    ] == [
        ("__start__", "answer", "direct", "declared", 10),
        ("answer", "__end__", "direct", "declared", 11),
    ]
    assert "answer\n    -> __end__" in studio("graph")
    assert studio("graph", "--mermaid").startswith("flowchart")


def test_graph_loads_no_heavy_library(project):
    script = (
        "import atexit, sys; from studio.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, "graph", "--json"]
    result = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
    heavy = {"langgraph", "langchain_core", "fastapi", "sqlalchemy", "libcst", "app"}
    assert heavy.isdisjoint(result.stderr.split())
    assert not any(name.startswith("studio.cli.experiments") for name in result.stderr.split())


def test_file_names_the_graph_file_outright(studio, root):
    write_files(root, {"other/flow.py": GRAPH})
    for path in ("other/flow.py", str(root / "other/flow.py")):
        assert studio("graph", "--file", path, "--json")["graphs"][0]["file"] == "other/flow.py"


def test_catalog_says_what_is_not_statically_known(studio, root):
    (root / "app/evaluation.py").write_text(POLICY.replace("0.8", "float(input())"))
    fields = ("ref", "kind", "name", "threshold", "version", "uses_judge", "line", "unknown")
    assert [some(entry, *fields) for entry in studio("catalog", "--json")["evaluators"]] == [
        ("short", "function", "short", None, "v1", False, 5, ["threshold"]),
        ("ready", "OutputReadyEvaluator", "output_ready", 1.0, "v1", False, 9, []),
    ]
    assert "Not statically known" in studio("catalog")


def test_check_fails_on_an_error(studio, root):
    assert studio("check") == "No problems.\n"
    (root / "app/graph.py").write_text(GRAPH.replace('"answer", END', '"answer", "nowhere"'))
    (problem,) = studio("check", "--json", status=1)["diagnostics"]
    assert some(problem, "severity", "file", "line") == ("error", "app/graph.py", 11)


def test_wire_sets_the_whole_list_and_keeps_what_is_left_out(studio, root):
    assert studio("wire", "answer", "short", "--dry-run", "--json")["saved"] is False
    assert (root / "app/graph.py").read_text() == GRAPH
    assert "+from app.evaluation import short" in studio(
        "wire", "answer", "short", "--timeout", "5"
    )
    studio("wire", "answer", "ready", "short", "--when", "final")
    fields = ("evaluators", "evaluator_timeout_seconds", "when")
    assert some(node(studio), *fields) == (["ready", "short"], 5.0, "final")
    studio("wire", "answer", "ready", "--timeout", "none")
    assert node(studio)["evaluator_timeout_seconds"] is None
    studio("wire", "answer", "ready", "--timeout", "90")
    assert "timeout" not in (root / "app/graph.py").read_text()
    studio("wire", "answer")
    assert (root / "app/graph.py").read_text() == GRAPH


@pytest.mark.parametrize(
    "arguments",
    [
        ("wire", "nowhere", "short"),
        ("wire", "answer", "unheard_of"),
        ("graph", "--graph", "other"),
        ("scores", "--graph", "other"),
        ("scores", "export", "--output", "/no/such/folder/scores.csv"),
        ("run", "--input", "{broken"),
        ("history", "restore", "7"),
        ("history", "show", str(10**30)),
    ],
)
def test_a_refusal_is_one_json_document_and_changes_nothing(studio, root, arguments):
    assert studio(*arguments, "--json", status=1)["error"]["message"]
    assert (root / "app/graph.py").read_text() == GRAPH


def test_wrong_usage_exits_with_two(studio):
    assert "positive number" in studio("wire", "answer", "short", "--timeout", "0", status=2)


def test_a_setting_without_evaluators_detaches_nothing(studio):
    assert "no field 'nosuch'" in studio("wire", "answer", "short", "--output-key", "nosuch")
    studio("wire", "answer", "--timeout", "5", status=2)
    assert node(studio)["evaluators"] == ["short"]


def test_run_then_scores(studio):
    assert studio("scores", "--json")["evaluators"] == []
    studio("wire", "answer", "short")
    run = studio("run", "--input", "-", "--json", stdin="Hi")
    (given,) = run["scores"]
    assert (run["status"], run["output"]["messages"][0]["content"]) == ("completed", "Hi")
    fields = ("name", "graph", "node", "visit", "score", "pass_status", "outcome", "error_code")
    assert some(given, *fields) == ("short", "graph", "answer", 1, 0.75, False, "failed", None)
    (row,) = studio("scores", "--json")["evaluators"]
    fields = ("policy_id", "samples", "mean", "latest", "passed", "failed", "no_verdict", "errors")
    assert some(row, *fields) == (given["policy_id"], 1, 0.75, 0.75, 0, 1, 0, 0)
    assert "short" in studio("scores")


def test_scores_export_writes_to_a_file_or_to_standard_output(studio, project, tmp_path):
    assert "Wrote 0 scores" in studio("scores", "export")
    assert not project.has_records
    record(project, "환불", score(0.5), score(1.0, "other"))
    target = tmp_path / "scores.jsonl"
    said = studio("scores", "export", "--output", str(target), "--evaluator", "short", "--json")
    assert said == {"file": str(target), "format": "jsonl", "scores": 1}
    assert some(json.loads(target.read_bytes()), "input", "score") == ("환불", 0.5)
    assert studio("scores", "export", "--format", "csv").startswith("\ufeffrun_id,time,")
    studio("scores", "export", "--graph", "misspelt", "--output", str(target), status=1)
    assert target.read_text().count("\n") == 1
    studio("scores", "export", "--format", "xlsx", status=2)
    early = ["scores", "--project", str(project.root), "export", "--format", "jsonl"]
    assert CliRunner().invoke(app, early).stdout.count("\n") == 2


def test_a_failed_run_exits_with_one_and_cannot_steer_the_terminal(studio, root):
    write_files(root, one_node("def work(state):\n    raise ValueError('\\x1b[2J')\n"))
    printed = studio("run", "--input", "Hi", status=1)
    assert "app/nodes.py:2: ValueError: \ufffd[2J" in printed


def test_history_lists_shows_and_restores(studio, root):
    studio("wire", "answer", "short")
    (version,) = studio("history", "list", "--json")["versions"]
    assert version["replaced_by"] == "attaching short to answer"
    assert "-from app.evaluation import short" in studio("history", "show", str(version["id"]))
    assert studio("history", "show", str(version["id"]), "--text") == GRAPH
    studio("history", "restore", str(version["id"]))
    assert (root / "app/graph.py").read_text() == GRAPH
    assert len(studio("history", "list", "app/graph.py", "--json")["versions"]) == 2


def test_a_state_without_messages_is_told_to_name_its_output(studio, root):
    graph = GRAPH.replace("(MessagesState)", "(State)").replace(
        'def answer(state):\n    return {"messages": [("ai", "Hello.")]}',
        "class State(TypedDict):\n    question: str\n    reply: str\n\n\n"
        'def answer(state):\n    return {"reply": "Hello."}',
    )
    write_files(root, {"app/graph.py": f"from typing import TypedDict\n{graph}"})
    assert "--output-key: question, reply." in studio("wire", "answer", "ready")
    assert "node 'answer', in which no text was found" in studio("run", "--input", "Hi")
    assert "Note" not in studio("wire", "answer", "ready", "short", "--output-key", "reply")
    assert "no text was found" not in studio("run", "--input", "Hi")


def test_a_missing_policy_file_is_said_to_be_missing(studio, root):
    (root / "app/evaluation.py").unlink()
    assert "app/evaluation.py, which does not exist yet" in studio("catalog")
    refusal = studio("wire", "answer", "mine", status=1)
    assert "There is no app/evaluation.py yet" in refusal
    assert "[unknown_evaluator]" in refusal
    assert not (root / "app/evaluation.py").exists()


def test_a_failed_run_gives_its_code_and_only_the_projects_frames_of_a_syntax_error(studio, root):
    studio("wire", "answer", "ready")
    write_files(root, {"app/evaluation.py": "def broken(:\n"})
    printed = studio("run", "--input", "Hi", status=1)
    assert "app/evaluation.py:1: SyntaxError: invalid syntax [import_error]" in printed
    assert printed.count('File "') == 2
