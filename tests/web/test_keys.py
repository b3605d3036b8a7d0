"""No key reaches a page, a trace, a log or a stored run.

Every key here has the word `canary` in it, and all that Studio shows or writes is searched for it.
"""

import base64
import json
import logging
import pickle
import zlib
from urllib.parse import quote

import pytest

from studio.runtime.testing import ScriptedJudge
from studio.web.app import create_app
from studio.web.workbench import Workbench
from tests.experiments.datasets import case, says
from tests.support.browsing import Ask, Walk, serving
from tests.support.canaries import contents_of, leaks_in, refusing
from tests.support.commands import run_studio
from tests.support.effort import effort
from tests.support.waiting import eventually

TOKEN = "canary-token-1"
PASSWORD = 'canary/"pass@word1'
BASIC = base64.b64encode(f"me:{PASSWORD}".encode()).decode()

GRAPH = """\
import logging, os, subprocess, sys

import openai
from dotenv import dotenv_values
from langgraph.graph import MessagesState

from app.evaluation import by_address, by_config, by_registry, by_variables, careless
from studio.runtime.flow import START, Criterion, GraphBuilder, harnessed


def own_client(state):
    print(dict(os.environ), dotenv_values(".env"))
    subprocess.run(["env"], stdout=sys.stderr)
    client = openai.OpenAI(base_url=os.environ["JUDGE_BASE_URL"], max_retries=0)
    try:
        client.chat.completions.create(model="m", messages=[])
    except openai.AuthenticationError:
        logging.exception("The call failed.")
        if state["messages"][0].text == "raise":
            raise
    return {"messages": [("ai", "Soon.")]}


def write(state):
    return {"messages": [("ai", "On Friday.")]}


builder = GraphBuilder(MessagesState)
evaluators = [by_address, by_config, by_registry, by_variables, careless]
builder.node("own", own_client, evaluators=evaluators)
builder.node("write", harnessed(write, criteria=[Criterion("clear", "It is clear.")]))
builder.edge(START, "own")
builder.edge("own", "write")
graph = builder.compile()
"""

POLICY = """\
import os
from pathlib import Path

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import RubricEvaluator, evaluator

RUBRIC = {"clear": "It is clear."}
URL = os.environ["JUDGE_BASE_URL"]
# Known to nothing but this config.
own = LLMConfig(model="m", base_url=URL, api_key=Path(".vault").read_text())

by_variables = RubricEvaluator("by_variables", RUBRIC, judge_llm=LLMConfig.from_env())
by_address = RubricEvaluator("by_address", RUBRIC, judge_llm=LLMConfig.from_env("OTHER"))
by_registry = RubricEvaluator("by_registry", RUBRIC, judge_llm=LLMConfig(id="listed"))
by_config = RubricEvaluator("by_config", RUBRIC, judge_llm=own)


@evaluator("careless")
def careless(context):
    raise ValueError("." * 1_970 + os.environ["OPENAI_API_KEY"])
"""


def accepting(request):
    return 1.0 if request.body["messages"] else "Hello."


@pytest.fixture
def judge():
    with ScriptedJudge() as scripted:
        yield scripted


@pytest.fixture
def project(make_project, root, judge, monkeypatch):
    login = judge.base_url.replace("//", f"//me:{quote(PASSWORD, safe='')}@")
    shell = {
        "OPENAI_API_KEY": "sk-canary-of-the-shell-0123456789",
        "STUDIO_TOKEN": TOKEN,
        "LANGFUSE_SECRET_KEY": "sk-lf-canary-1",
        "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20canary-otlp-1",
    }
    saved = judge.environment() | {
        "JUDGE_API_KEY": "sk-canary-of-the-judge-1",
        "OPENAI_API_KEY": "sk-canary-that-the-shell-overrides",
        "OTHER_MODEL": "m",
        "OTHER_BASE_URL": f"{login}?api-key=canary-query-1",
        "LISTED_KEY": "sk-canary-of-the-registry",
        # A socket in the test's own folder, where nothing listens.
        "STUDIO_DATABASE_URL": f"postgresql://me:canary-database-1@/db?host={root}",
    }
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    listed = f'model = "m"\nbase_url = "{judge.base_url}"\napi_key_env = "LISTED_KEY"'
    files = {
        ".env": "".join(f"{name}={value}\n" for name, value in saved.items()),
        ".vault": "sk-canary-of-the-config",
        "registry.toml": f"[models.listed]\n{listed}\n",
        "app/__init__.py": "",
        "app/graph.py": GRAPH,
        "app/evaluation.py": POLICY,
    }
    return make_project(files | case("go", expected=says("Friday")) | case("raise"))


def test_the_search_finds_a_key_in_a_journal(tmp_path):
    packed = pickle.dumps(("Wrote", zlib.compress(b"sk-canary" * 9, 1)))
    (tmp_path / "journal").write_bytes(b"flow-eval-studio journal 1\n" + packed)
    assert list(map(leaks_in, contents_of(tmp_path / "journal")))[-1]


def test_no_key_is_shown_or_kept_whether_its_endpoint_accepts_it_or_quotes_it(
    project, root, judge, tmp_path, caplog, capfd
):
    caplog.set_level(logging.DEBUG, "studio")
    found = {}

    def studio(*arguments, status=0):
        found[arguments, len(found)] = said = run_studio(
            *arguments, "--project", root, status=status
        )
        return said

    judge.script(accepting)
    studio("eval", "run", "--name", "accepted")
    judge.script(refusing)
    studio("eval", "run", "--name", "refused")
    assert "provided: [key]" in studio("run", "--input", "raise", status=1)
    studio("run", "--input", "go", status=3)
    sent = {request.headers["authorization"] for request in judge.requests}
    assert len(sent) == 5
    assert all(leaks_in(each, BASIC) for each in sent)

    reports = ("--junit", tmp_path / "junit.xml", "--markdown", tmp_path / "report.md")
    studio("eval", "gate", "refused", "--baseline", "accepted", *reports, status=1)
    studio("eval", "export", "refused")
    studio("review", "list", status=1)
    for command in ("graph", "catalog", "check", "scores"):
        studio(command, "--json")

    with serving(create_app(Workbench(project), TOKEN)) as client:
        welcome = client.get("/", params={"token": TOKEN})
        found["welcome"] = str(welcome.headers.multi_items())
        client.post("/_ui/judge/test").raise_for_status()
        judges = {"page": {"kind": "judge"}}
        eventually(lambda: "status 401" in Ask("GET", "/_ui/page", judges).send(client).text)
        views = [place["go"] for place in client.get("/_ui/palette").json()]
        for run in client.get("/_ui/palette/runs").json():
            views += [run["go"], run["go"] | {"visit": ["own", 1]}]
        for ask, reply in Walk(client, [judges, *views], alike=effort(1, 10)).replies:
            found[repr(ask)] = f"{reply.headers.multi_items()} {reply.text}"
        for name in (".env", ".vault", ".studio/studio.db"):
            assert client.get(f"/api/files/{name}").status_code == 403

    for file in (*tmp_path.glob("*.*"), *(root / ".studio").rglob("*")):
        if file.is_file():
            found |= {(file, part): data for part, data in enumerate(contents_of(file))}
    found |= {"log": caplog.text, "streams": "".join(capfd.readouterr())}
    texts = {at: json.dumps(it) if isinstance(it, dict) else it for at, it in found.items()}
    assert {at: leaks[:3] for at, text in texts.items() if (leaks := leaks_in(text, BASIC))} == {}
    output = next(text for at, text in texts.items() if "/_ui/output" in str(at))
    assert "OPENAI_API_KEY=[key]" in output
