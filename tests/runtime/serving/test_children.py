"""The client, and an orchestrator that uses it."""

import asyncio
import json
import socket
from pathlib import Path

import httpx
import pytest

from studio.runtime.evaluation import RuntimeOutput, evaluate
from studio.runtime.models import FileRegistry, set_registry
from studio.runtime.orchestrator import OrchestratorConfigError, build_orchestrator_app
from studio.runtime.orchestrator.config import child_agents, load_config
from studio.runtime.serving import (
    AgentClient,
    AgentFailedError,
    AgentProtocolError,
    AgentTimeoutError,
    AgentUnavailableError,
    InputRequired,
    TurnFailed,
    agent_card,
)
from studio.runtime.serving.protocol import remote
from studio.runtime.tracing import ObservationRef
from tests.runtime.serving.calling import Caller, on_loopback, remark, state, text


def client_of(caller, **options):
    return AgentClient("http://child", transport=httpx.ASGITransport(caller.app), **options)


def old_server(*results, card_url="http://child/"):
    """A 0.3 server that gives these results or responses in turn, and the requests that it got."""
    requests, replies = [], iter(results)

    def handle(request):
        requests.append(request)
        if request.method == "GET":
            return httpx.Response(200, json={"name": "old", "url": card_url})
        if isinstance(reply := next(replies), httpx.Response):
            return reply
        call_id = json.loads(request.content)["id"]
        return httpx.Response(200, json={"jsonrpc": "2.0", "id": call_id, **reply})

    return httpx.MockTransport(handle), requests


def old_task(state, **fields):
    task = {"kind": "task", "id": "t", "contextId": "c", "status": {"state": state}}
    return {"result": task | fields}


async def test_parts_go_to_a_child_and_come_back(serve):
    child = await serve(lambda r: RuntimeOutput(r.metadata["for"], r.data, r.files), token="sesame")
    result = await client_of(child, token="sesame").call(
        data={"n": 3}, files={"bytes": b"a"}, context_id="c", metadata={"for": "me"}
    )
    assert (result.text, repr(result.data_parts)) == ("me", "({'n': 3},)")
    assert (result.files, result.context_id) == (({"base64": "YQ=="},), "c")
    with pytest.raises(AgentProtocolError, match=r"401\. Check its token"):
        await client_of(child, token="wrong").call("hi")
    with pytest.raises(AgentProtocolError, match="No task has this id"):
        await client_of(child, token="sesame").call("hi", task_id="unknown")


async def test_a_0_3_child_is_polled_until_it_answers(monkeypatch):
    monkeypatch.setattr(remote, "POLL_SECONDS", 0)
    chunks = [{"kind": "text", "text": each} for each in ("an ans", "wer")]
    done = old_task("completed", artifacts=[{"artifactId": "a", "parts": chunks}])
    said = {"result": {"kind": "message", "messageId": "m", "role": "agent", "parts": chunks[:1]}}
    transport, requests = old_server(old_task("working"), done, said)
    client = AgentClient("http://child", transport=transport)
    assert [(await client.call("hi")).text for _ in range(2)] == ["an answer", "an ans"]
    methods = [json.loads(each.content)["method"] for each in requests[1:]]
    assert methods == ["message/send", "tasks/get", "message/send"]


@pytest.mark.parametrize(
    ("named", "called"),
    [
        ("http://other.example/steal", "http://child/a"),
        ("http://child/b", "http://child/a"),
        ("http://child/a/%2e%2e/b", "http://child/a"),
        ("http://0.0.0.0:9/a/rpc", "http://child/a/rpc"),
    ],
)
async def test_a_token_stays_at_its_address_whatever_the_card_or_a_redirect_says(named, called):
    moved = httpx.Response(307, headers={"Location": "http://other.example/"})
    transport, requests = old_server(moved, card_url=named)
    with pytest.raises(AgentProtocolError, match="307"):
        await AgentClient("http://child/a", token="sesame", transport=transport).call("hi")
    assert [str(each.url) for each in requests] == [
        "http://child/a/.well-known/agent-card.json",
        called,
    ]
    assert requests[1].headers["authorization"] == "Bearer sesame"


@pytest.mark.parametrize(
    ("reply", "error", "retryable"),
    [
        (httpx.Response(503), AgentUnavailableError, True),
        (httpx.Response(504), AgentTimeoutError, True),
        (httpx.Response(200, text="<html>"), AgentProtocolError, False),
        ({"result": 5}, AgentProtocolError, False),
        ({"error": {"code": -32603, "message": "boom"}}, AgentFailedError, False),
        (old_task("rejected"), AgentFailedError, False),
    ],
)
async def test_each_way_of_going_wrong_has_its_name(reply, error, retryable):
    with pytest.raises(error) as raised:
        await AgentClient("http://child", transport=old_server(reply)[0]).call("hi")
    assert raised.value.retryable is retryable


async def test_a_closed_port_is_unavailable():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(AgentUnavailableError):
            await AgentClient(f"http://127.0.0.1:{reserved.getsockname()[1]}").call("hi")


async def test_an_oversized_reply_is_refused(serve, monkeypatch):
    monkeypatch.setattr(remote, "MAX_REPLY_BYTES", 5000)
    with pytest.raises(AgentProtocolError, match="over 5000 bytes"):
        await client_of(await serve(lambda request: "a" * 5000)).call("hi")


async def test_a_call_that_timed_out_is_retried_without_a_second_run(serve, gate):
    child = await serve(gate)
    with pytest.raises(AgentTimeoutError):
        await client_of(child, timeout_seconds=0.1).call("hi", message_id="m")
    gate.opened.set()
    assert (await client_of(child).call("hi", message_id="m")).text == "half and half"
    assert len(gate.requests) == 1


async def test_a_childs_question_goes_to_the_caller_and_its_reply_back_after_a_restart(
    serve, spy, recorder
):
    def child(request):
        return f"to {request.text}" if request.resumed else InputRequired("Where?")

    async def run_turn(turn):
        call = await turn.call("tickets")
        if not call.result.input_required:
            await evaluate(call, using=[spy])
        return call

    Path("orchestrator.toml").write_text('[agents]\ntickets = "registry:rail"')
    with on_loopback((await serve(child)).app) as url:
        Path("registry.toml").write_text(f'version = 1\n[agents.rail]\nurl = "{url}"')
        set_registry(FileRegistry("registry.toml"))
        try:
            options = {"card": agent_card("desk"), "run_turn": run_turn, "evaluators": [spy]}
            asked = await Caller(await build_orchestrator_app(**options)).send()
            assert (state(asked), remark(asked)[0], spy.seen) == ("input_required", "Where?", [])
            task = await Caller(await build_orchestrator_app(**options)).send(
                "Busan", taskId=asked["id"]
            )
        finally:
            set_registry(None)
    assert text(task) == "to Busan"
    trace_id = task["metadata"]["traceId"]
    call = [each for each in recorder.observations if each.name == "agent:tickets"][-1]
    assert [score.target for score in recorder.scores] == [
        ObservationRef(trace_id, call.id),
        ObservationRef(trace_id),
    ]


async def test_a_childs_failure_is_named_to_the_orchestrator_and_hidden_from_its_caller(serve):
    def child(request):
        raise TurnFailed("Internal words.", code="SOLD_OUT")

    async def run_turn(turn):
        (error,) = await asyncio.gather(turn.call("child", "hi"), return_exceptions=True)
        if turn.text == "catch":
            return error.code
        raise error

    agents = {"child": client_of(await serve(child))}
    caller = Caller(
        await build_orchestrator_app(card=agent_card("desk"), run_turn=run_turn, agents=agents)
    )
    assert text(await caller.send("catch")) == "SOLD_OUT"
    failed = await caller.send("raise")
    assert (state(failed), "Internal" in str(failed)) == ("failed", False)


def test_the_file_is_read_as_windows_saves_it_and_code_overrides_it():
    saved = '\ufeff[agents]\r\na = " Registry: x "\r\nb = "http://b"\r\n'
    Path("orchestrator.toml").write_bytes(saved.encode())
    agents = child_agents({"b": "http://c"}, load_config(None), 5)
    assert {alias: each.target for alias, each in agents.items()} == {
        "a": "registry:x",
        "b": "http://c",
    }


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("version = 2", "version 2"),
        ("[agents", "not valid TOML"),
        ("[Agents]", "`Agents`"),
        ("agents = 5", "is a table"),
        ("[agents]\na = 8101", r"\[agents\] a: .* not int"),
        ('[agents]\na = "localhost:8101"', "a URL such as"),
        ('[agents]\na = "http://me:hunter2@b"', "a password"),
    ],
)
def test_a_mistake_in_the_file_is_named(content, complaint):
    Path("orchestrator.toml").write_text(content)
    with pytest.raises(OrchestratorConfigError, match=complaint) as refusal:
        load_config(None)
    assert "hunter2" not in str(refusal.value)
