"""The card, who may call, and what bad requests and broken servers say."""

import asyncio
import json
import tomllib

import pytest
import uvicorn
from a2a.compat.v0_3 import types as old
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from a2a.utils.errors import InvalidParamsError

from studio.runtime import create_server, serving
from studio.runtime.evaluation import RuntimeOutput
from studio.runtime.serving import agent_card, sdk
from studio.runtime.serving.tasks.ledger import Ledger
from tests.runtime.conftest import ROOT
from tests.runtime.serving.calling import Caller, parts, remark, state

CARD = "/.well-known/agent-card.json"


def echo(request):
    return RuntimeOutput(request.text, request.data, request.files)


def nested(levels):
    return {"in": nested(levels - 1)} if levels else 1


async def test_a_card_with_only_a_name_is_completed_for_both_versions(serve):
    given = AgentCard(name="parcels")
    card = (await (await serve(echo, card=given, token="sesame")).request("GET", CARD)).json()
    assert [(each["url"], each["protocolVersion"]) for each in card["supportedInterfaces"]] == [
        ("http://agent/", "1.0"),
        ("http://agent/", "0.3"),
    ]
    read = old.AgentCard.model_validate(card)
    assert (read.url, read.capabilities.streaming) == ("http://agent/", True)
    assert (read.skills[0].id, read.security) == ("parcels", [{"bearer": []}])
    assert read.security_schemes["bearer"].root.scheme == "Bearer"
    assert "sesame" not in str(card)
    assert given == AgentCard(name="parcels")


@pytest.mark.parametrize(
    ("card", "complaint"),
    [
        ({"name": "a", "colour": "red"}, "colour"),
        (agent_card("a", url="localhost:80"), "http://"),
        (AgentCard(name="a", capabilities=AgentCapabilities(push_notifications=True)), "push"),
        (
            AgentCard(name="a", supported_interfaces=[AgentInterface(protocol_binding="GRPC")]),
            "RPC",
        ),
    ],
)
async def test_a_card_that_cannot_be_kept_to_is_refused(serve, card, complaint):
    with pytest.raises(ValueError, match=complaint):
        await serve(echo, card=card)


async def test_a_token_from_the_environment_is_required_of_every_call(serve, monkeypatch):
    monkeypatch.setenv("STUDIO_AGENT_TOKEN", " sesame\n")
    caller = await serve(echo)
    body = caller.body("SendMessage", message=caller.message())
    given = ["", "Bearer", "Bearer sesam", "Basic sesame", "Bearer é".encode(), "bearer sesame"]
    replies = [await caller.request(json=body, headers={"Authorization": each}) for each in given]
    assert [reply.status_code for reply in replies] == [401] * 5 + [200]
    assert replies[0].headers["www-authenticate"] == "Bearer"


async def test_a_web_page_cannot_drive_an_agent_that_has_no_token(serve):
    app = (await serve(echo, card=agent_card("a", url="https://agents.example/a"))).app
    caller = Caller(app, url="http://127.0.0.1:8000")
    body = caller.body("GetTask", id="x")
    expected = [
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "page.example:8000"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Host": "LocalHost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "agents.example"}, 200),
    ]
    for headers, status in expected:
        assert (await caller.request(json=body, headers=headers)).status_code == status, headers
        assert (await caller.request("GET", CARD, headers=headers)).status_code == status, headers
    assert (await caller.request(path="/a", json=body)).status_code == 200


async def test_size_and_nesting_are_limited(serve, version):
    async def endless():
        while True:
            yield b" " * 1000

    caller = await serve(echo, version, max_request_bytes=50_000)
    for content in (b" " * 50_001, endless()):
        assert (await caller.request(content=content)).status_code == 413
    deepest = await caller.send(data=nested(24))
    assert parts(deepest)[1]["data"] == parts(await caller.get(deepest))[1]["data"] == nested(24)
    assert "levels deep" in (await caller.send(data=nested(25)))["message"]
    assert "levels deep" in (await caller.send(metadata=nested(25)))["message"]
    assert "levels deep" in (await caller.request(content=b"[" * 40_000)).text


async def test_files_pass_through(serve):
    caller = await serve(echo)
    files = [
        {"raw": "YQ==", "filename": "a.txt"},
        {"url": "https://x.example/a", "mediaType": "a/b"},
    ]
    task = await caller.rpc("SendMessage", message=caller.message(parts=files))
    assert parts(task["task"]) == files


async def test_no_exception_text_reaches_a_caller_and_the_log_has_it(
    serve, version, caplog, monkeypatch
):
    def raises(request):
        yield "half"
        raise (InvalidParamsError if request.text == "a2a" else RuntimeError)("hunter2")

    def broken(*arguments, **options):
        raise OSError("hunter2")

    caller = await serve(raises, version)
    task = await caller.send()
    assert (state(task), remark(task)[1]) == ("failed", "AGENT_FAILED")
    assert task["id"] in remark(task)[0]
    assert task["id"] in caplog.text
    assert "hunter2" in caplog.text
    replies = [task, await caller.stream(), await caller.send("a2a"), await caller.get(task)]
    for method in ("end", "look", "cancel", "admit"):
        monkeypatch.setattr(Ledger, method, broken)
        replies.append(await caller.rpc("CancelTask", id=task["id"]))
        if method != "end":
            replies += [await caller.send(), await caller.stream(), await caller.get(task)]
            assert replies[-1]["code"] == replies[-3]["code"] == -32603
    assert "hunter2" not in str(replies)


async def test_a_malformed_request_gets_an_error_in_our_words(serve, version):
    caller = await serve(echo, version)
    good = caller.message()
    messages = [
        5,
        good | {"parts": 5},
        good | {"parts": []},
        good | {"parts": [{"text": " "}]},
        good | {"parts": [{"text": "\ud800"}]},
        good | {"parts": [{"raw": 5, "file": {"bytes": "a"}}]},
        good | {"parts": [{"data": {"n": 10**400}}]},
        good | {"messageId": ""},
        good | {"contextId": "c" * 257},
        good | {"taskId": "unknown"},
    ]
    bodies = [
        *(caller.body("SendMessage", message=message) for message in messages),
        caller.body("GetTask", id="x") | {"id": "\ud800"},
        {"jsonrpc": "2.0", "id": 1, "method": "Dance"},
        {"jsonrpc": "2.0", "id": 1, "method": 5},
        [],
    ]
    for content in (*map(json.dumps, bodies), "", "{", '{"n": NaN}', '{"n": 1e999}', b"\xff"):
        reply = await caller.request(content=content)
        assert (reply.status_code, "error" in reply.json()) == (200, True), content
        for word in ("Error(", "pydantic", "codec", "padding", "Failed to", "line 1", "parseError"):
            assert word not in reply.text, content


async def test_tasks_are_listed_in_pages_latest_first(serve):
    caller = await serve(echo)
    ids = [(await caller.send(contextId=context))["id"] for context in "aaab"]
    first = await caller.rpc("ListTasks", contextId="a", pageSize=2)
    rest = await caller.rpc("ListTasks", contextId="a", pageToken=first["nextPageToken"])
    assert [task["id"] for task in first["tasks"] + rest["tasks"]] == ids[2::-1]
    assert (first["totalSize"], rest["nextPageToken"]) == (3, "")
    assert (await caller.rpc("ListTasks", status="TASK_STATE_FAILED"))["tasks"] == []
    assert (await caller.rpc("ListTasks", pageToken="x"))["code"] == -32602


def test_serve_binds_to_loopback_unless_told_and_warns_of_an_open_agent(monkeypatch, caplog):
    hosts = []

    async def note_host(server):
        hosts.append(server.config.host)

    monkeypatch.setattr(uvicorn.Server, "serve", note_host)
    monkeypatch.setattr(uvicorn.Config, "configure_logging", lambda config: None)
    serving.serve(lambda: create_server(card=agent_card("a"), agent=echo))
    assert "no token" not in caplog.text
    serving.serve(asyncio.run(create_server(card=agent_card("a"), agent=echo)), host="0.0.0.0")
    assert "no token" in caplog.text
    assert hosts == ["127.0.0.1", "0.0.0.0"]


def test_the_install_command_names_what_the_extra_holds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert list(sdk.REQUIREMENTS) == project["optional-dependencies"]["serve"]


def test_without_the_extra_an_agent_can_be_captured_and_serving_says_what_to_install(python):
    printed = python("""
        import sys
        sys.modules["a2a"] = None
        from studio.runtime.orchestrator.server import build_orchestrator_app
        from studio.runtime.serving import agent_card, serve
        from studio.runtime.serving.definition import Captured, capturing

        def build():
            return build_orchestrator_app(card=agent_card("a"), run_turn=lambda turn: "")

        try:
            with capturing():
                serve(build)
        except Captured:
            heavy = {"filelock", "httpx", "langgraph", "sqlalchemy", "starlette", "uvicorn"}
            print(heavy & set(sys.modules))
        try:
            serve(build)
        except ImportError as error:
            print(error)
    """)
    assert printed.startswith("set()\nA2A needs")
    assert 'pip install "a2a-sdk>=' in printed
