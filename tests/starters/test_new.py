import ast
import errno
import tomllib
from pathlib import Path

import pytest
from dotenv import dotenv_values

from studio.starters import rendering
from studio.starters.choices import Starter
from studio.workspace.installation import Origin


@pytest.fixture
def new(studio, root, monkeypatch):
    monkeypatch.chdir(root)
    return lambda *arguments, **expected: studio("new", *arguments, **expected)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("studio.cli.new._has_terminal", lambda: True)


def toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def everything_in(folder):
    return sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*"))


def test_with_no_terminal_the_defaults_are_taken_and_there_is_no_example(new, root):
    made = new("flow", "desk", "--json")
    files = made.pop("files")
    assert made == {
        "project": str(root / "desk"),
        "name": "desk",
        "kind": "flow",
        "template": "flow-seq",
        "workflow": None,
        "example": None,
        "runtime_source": "local",
        "agents": [],
        "port": 8102,
    }
    assert files == [each for each in everything_in(root / "desk") if Path("desk", each).is_file()]
    assert {".gitignore", ".env.example", "app/graph.py", "main.py"} <= set(files)
    assert {"app/evaluation.py", "registry.toml", ".env"}.isdisjoint(files)
    assert ".env" in (root / "desk/.gitignore").read_text().split()
    assert "TRACE_BACKEND=none" in (root / "desk/.env.example").read_text().split()


def test_children_are_ports_urls_or_registry_ids(new, root):
    typed = ["primary = 8100", "a.b=https://agents.example/a", "결제=Registry:pay.v2"]
    made = new("ORCH", "lead", *(f"--agent={each}" for each in typed), "--json")
    assert toml(root / "lead/orchestrator.toml")["agents"] == {
        "primary": "http://127.0.0.1:8100",
        "a.b": "https://agents.example/a",
        "결제": "registry:pay.v2",
    }
    assert toml(root / "lead/registry.toml") == {"version": 1, "agents": {"pay.v2": {"url": ""}}}
    assert (made["workflow"], made["port"]) == ("deterministic", 8101)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "agent|flow|orch NAME"),
        (["agent"], "studio new agent NAME"),
        (["bot", "x"], "Choose from: agent, flow, orch."),
        (["agent", "x", "--template", "flow-seq"], "Choose from: agent-general"),
        (["flow", "x", "--template", ""], "Choose from: flow-seq, flow-route"),
        (["flow", "x", "--template=flow-harness", "--example=groundedness"], "takes no --example"),
        (["flow", "x", "--workflow", "deterministic"], "--workflow is for orch"),
        (["agent", "x", "--agent", "a=1"], "--agent is for orch"),
        (["orch", "x", "--template", "flow-seq"], "--workflow from: deterministic"),
        (["orch", "x", "--workflow", "random"], "Choose from: deterministic"),
        (["flow", "x", "--example", "all"], "none, observability, rubric-judge, groundedness"),
        (["flow", "x", "--runtime-source", "cloud"], "Choose from: local, registry."),
        (["orch", "x", "--agent", "8101"], "ALIAS=PORT"),
        (["orch", "x", "--agent", 'a"b=8101'], "An alias is"),
        (["orch", "x", "--agent", "a=0"], "from 1 to 65535"),
        (["orch", "x", "--agent", "a=65536"], "from 1 to 65535"),
        (["orch", "x", "--agent", "a=localhost:8101"], "is a URL such as"),
        (["orch", "x", "--agent", "a=http://me:secret@agents.example"], "can't hold a user"),
        (["orch", "x", "--agent", "a=http://agents.example/a\nb"], "no space or control"),
        (["orch", "x", "--agent", "a=registry:b c"], "a registry id is"),
        (["orch", "x", "--agent", "a=1", "--agent", "A=2"], "twice"),
        (["agent", "x", "--template=outcome-evaluator", "--example=groundedness"], "no --example"),
        (["agent", "x", "--template=outcome-evaluator", "--memory=on"], "can only be off"),
        (["agent", "x", "--template=outcome-evaluator", "--configure-env"], "nobody to ask"),
        (["agent", "x", "--configure-env"], "is for agent --template outcome-evaluator"),
        (["flow", "x", "--memory=off"], "--memory is for agent"),
        (["orch", "x", "--workflow=agentic", "--agent=file_ticket=1"], "a tool has that name"),
        (["agent", " "], "NAME is empty"),
        (["agent", "a\nb"], "no line break"),
        (["agent", "x" * 65], "1 to 64 characters"),
    ],
)
def test_wrong_usage_gets_the_choices_and_writes_nothing(new, root, arguments, message):
    said = new(*arguments, status=2)
    assert message in said
    assert "secret" not in said
    assert everything_in(root) == []


@pytest.mark.parametrize(
    ("name", "heading", "distribution"),
    [
        ("고객 지원", "고객 지원", "my-agent"),
        ("openai", "openai", "openai-agent"),
        ('"""\\n it\'s {{ 7*7 }}', '"""\\\\n it\'s \\{\\{ 7\\*7 \\}\\}', "n-it-s-7-7-agent"),
        ('<b>"[a](b)" 🙂', '\\<b\\>"\\[a\\](b)" 🙂', "b-a-b-agent"),
    ],
)
def test_a_name_stays_text(new, root, name, heading, distribution):
    new("agent", f"apps/{name}/", "--project", root / "not yet")
    folder = root / "not yet/apps" / name
    config = ast.parse((folder / "app/config.py").read_bytes())
    texts = [node.value for node in ast.walk(config) if isinstance(node, ast.Constant)]
    assert name in texts
    assert toml(folder / "pyproject.toml")["project"]["name"] == distribution
    assert (folder / "README.md").read_text(encoding="utf-8").startswith(f"# {heading}\n")


@pytest.mark.parametrize("name", ["folder", "folder/notes", "dangling", ".", "missing/../folder"])
def test_what_exists_is_never_overwritten(new, root, name):
    (root / "folder").mkdir()
    (root / "folder/notes").write_text("mine")
    (root / "dangling").symlink_to("nowhere")
    assert new("agent", name, "--json", status=1)["error"]["code"] == "name_conflict"
    assert everything_in(root) == ["dangling", "folder", "folder/notes"]


def test_a_folder_with_only_a_repository_in_it_is_filled(new, root):
    (root / ".git").mkdir()
    assert new("agent", ".", "--json")["name"] == root.name
    assert {".git", "main.py"} <= set(everything_in(root))


@pytest.mark.parametrize(("name", "step"), [("a/b", "write_bytes"), (".", "rename")])
def test_a_failure_leaves_nothing_behind(new, root, monkeypatch, name, step):
    original = getattr(Path, step)

    def fail_midway(path, argument):
        if path.name == "main.py":
            raise OSError(errno.ENOSPC, "No space left on device")
        return original(path, argument)

    monkeypatch.setattr(Path, step, fail_midway)
    assert "No space left on device" in new("agent", name, status=1)
    assert everything_in(root) == []


def test_a_terminal_is_asked_for_what_is_missing_until_the_answer_fits(new, root, terminal):
    answers = ["orch", "lead", "", "rubric", "rubric-judge", "nonsense", "a=8101, b=8102"]
    said = new("--runtime-source", "registry", stdin="\n".join(answers) + "\n")
    assert "Example can't be 'rubric'" in said
    assert "Runtime source" not in said
    assert list(toml(root / "lead/orchestrator.toml")["agents"]) == ["a", "b"]
    assert "answer_quality" in (root / "lead/main.py").read_text()


def test_the_evaluator_is_in_no_menu_and_is_asked_for_no_memory_example_or_id(new, root, terminal):
    assert "outcome-evaluator" not in new("agent", "plain", stdin="\n\n")
    said = new("agent", "judge", "--template", "outcome-evaluator", stdin="registry\n")
    assert [word for word in ("Memory", "Example", "_ID") if word in said] == []
    assert not (root / "judge/.env").exists()


def test_configure_env_writes_the_ids_that_are_typed_or_set(new, root, terminal, monkeypatch):
    flags = ["--template=outcome-evaluator", "--runtime-source=registry", "--configure-env"]
    monkeypatch.setenv("OUTCOME_EVALUATOR_MODEL_ID", "small")
    monkeypatch.setenv("OUTCOME_EVALUATOR_API_KEY", "secret")
    assert "PROMPT_ID is up to 64" in new("agent", "asked", *flags, stdin="\n$(a b)\np-7\n")
    new("agent", "unasked", *flags, "--memory=Off", "--yes")
    for name, prompt in (("asked", "p-7"), ("unasked", "")):
        written = dotenv_values(root / name / ".env")
        settings = [written[f"OUTCOME_EVALUATOR_{n}"] for n in ("MODEL_ID", "PROMPT_ID", "API_KEY")]
        assert settings == ["small", prompt, ""]
        assert list(toml(root / name / "registry.toml")["models"]) == ["small"]


def test_yes_asks_nothing_and_a_question_left_unanswered_writes_nothing(new, root, terminal):
    new("flow", "unanswered", stdin="", status=1)
    new("flow", "desk", "--yes", stdin="")
    assert [each.name for each in root.iterdir()] == ["desk"]


@pytest.mark.parametrize(
    ("url", "installed"),
    [
        ("file:///my%20code/studio", "'/my code/studio[serve]'"),
        (
            "git+https://git.example/s@1a",
            "'flow-eval-studio[serve] @ git+https://git.example/s@1a'",
        ),
        (None, "'/path/to/flow-eval-studio[serve]'"),
    ],
)
def test_no_index_is_asked_for_studio(url, installed):
    files = rendering.render_starter(Starter("x", "agent", "agent-general"), url and Origin(url))
    assert f"\npython -m pip install {installed} pytest\n" in files["README.md"]
    dependencies = tomllib.loads(files["pyproject.toml"])["project"]["dependencies"]
    assert dependencies == ([f"flow-eval-studio[serve] @ {url}"] if url else [])
