"""Starters as their READMEs run them: served by `python main.py`, and called over loopback."""

import json
import os
import re
import runpy
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from unittest import mock

import pytest

from studio.runtime.serving import AgentCallError
from studio.runtime.testing import ScriptedJudge


@contextmanager
def serving(folder):
    """Yields the port. The log is read to its end, so all has been traced afterwards."""
    command = [sys.executable, "main.py"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = ""
            while not (found := re.search(r"running on http://127.0.0.1:(\d+)", log)):
                line = server.stderr.readline()
                assert line, log
                log += line
            yield found[1]
        finally:
            server.terminate()
            server.communicate()


def repeat_calls(folder, *arguments):
    with mock.patch.dict(os.environ), mock.patch.object(sys, "argv", ["script", *arguments]):
        runpy.run_path(str(folder / "scripts/repeat_calls.py"), run_name="__main__")


def outcomes(run):
    return {each["name"]: each["outcome"] for each in run["scores"]}


def test_an_agent_serves_a_script_and_an_orchestrator_and_its_scores_are_imported(
    studio, tmp_path, monkeypatch, capsys
):
    monkeypatch.delenv("PORT", raising=False)
    agent, lead = tmp_path / "agent", tmp_path / "lead"
    studio("new", "agent", agent, "--example", "rubric-judge")
    with ScriptedJudge(0.9) as judge:
        settings = judge.environment() | {"TRACE_BACKEND": "jsonl", "PORT": "0"}
        # As Notepad saves it.
        lines = "".join(f"{name}={value}\r\n" for name, value in settings.items())
        (agent / ".env").write_bytes(lines.encode("utf-8-sig"))
        with serving(agent) as port:
            monkeypatch.setenv("PORT", port)
            repeat_calls(agent, "--count", "2")
            printed = capsys.readouterr().out
            assert printed.count("Lockers are emptied every Friday at 18:00. [notice]") == 2

            studio("new", "orch", lead, "--agent", f"primary={port}", "--example", "groundedness")
            run = studio("run", "--project", lead, "--input", "회의실 예약은요?", "--json")
    assert run["output"]["output_text"].endswith("[회의실]")
    assert outcomes(run) == {
        "output_completeness": "passed",
        "output_ready": "passed",
        "groundedness": "errored",
    }
    assert "JUDGE_MODEL" in run["scores"][-1]["reason"]

    studio("scores", "import", agent / ".studio/traces.jsonl", "--project", agent)
    imported = studio("scores", "--source", "production", "--project", agent, "--json")
    assert {each["name"]: (each["samples"], each["latest"]) for each in imported["evaluators"]} == {
        "output_completeness": (3, 1.0),
        "output_ready": (3, 1.0),
        "answer_quality": (3, 0.9),
    }


def test_a_flow_takes_its_judge_from_the_registry_and_its_first_sample_is_judged(studio, root):
    flags = ["--template=flow-route", "--example=groundedness", "--runtime-source=registry"]
    studio("new", "flow", root, *flags)
    sample = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["studio"]["samples"][0]
    with ScriptedJudge(0.5) as judge, (root / "registry.toml").open("a") as registry:
        print(
            f'[models.mine]\nmodel = "m"\nbase_url = "{judge.base_url}"', file=registry, flush=True
        )
        (root / ".env").write_text("JUDGE_MODEL_ID=mine\n")
        run = studio("run", "--project", root, "--input", sample, "--json")
    assert [(each["node"], each["score"]) for each in run["scores"]] == [
        ("answer", 1.0),
        ("answer", 1.0),
        ("answer", 0.5),
    ]
    assert judge.requests[0].material["evidence"] == json.loads(sample)["documents"]


def test_the_script_sends_the_projects_token_to_no_other_server(studio, root, monkeypatch):
    studio("new", "agent", root, "--example", "observability")
    (root / ".env").write_text("STUDIO_AGENT_TOKEN=ours\nOTHER_TOKEN=theirs\n")
    client = mock.Mock(return_value=mock.Mock(call=mock.AsyncMock(side_effect=AgentCallError())))
    monkeypatch.setattr("studio.runtime.serving.AgentClient", client)
    other = ["--url", "https://agents.example"]
    for arguments in ([], other, [*other, "--token-env", "OTHER_TOKEN"]):
        with pytest.raises(SystemExit, match="5 of 5 calls failed"):
            repeat_calls(root, *arguments)
    assert [call.kwargs["token"] for call in client.call_args_list] == ["ours", None, "theirs"]
