import asyncio
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from studio.runtime.evaluation import evaluator
from studio.runtime.serving import AgentClient, AgentFailedError
from studio.runtime.serving.tasks import courier, outbox, service
from studio.runtime.tracing import JsonlBackend, Score, use_trace_backend
from studio.runtime.tracing.lines import from_line
from tests.runtime.conftest import ROOT
from tests.runtime.serving.calling import Caller, remark, state, text, until
from tests.runtime.serving.crashing import make_app

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It forks, and sends signals.")

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT)}

FLOW = """
import asyncio, pathlib, time
from concurrent.futures import ThreadPoolExecutor
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from studio.runtime import create_server
from studio.runtime.evaluation import OutputReadyEvaluator
from studio.runtime.serving import agent_card

def work(state):
    if state["messages"][-1].content == "hang":
        pathlib.Path("hanging").touch()
        time.sleep(60)
    return {"messages": [("ai", interrupt("Sure?"))]}

flow = StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
making = create_server(
    card=agent_card("flow"),
    agent=flow,
    evaluators=[OutputReadyEvaluator()],
    evaluator_background=True,
)
app = ThreadPoolExecutor().submit(asyncio.run, making).result()
"""


def scores_in(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [record for record in map(from_line, lines) if isinstance(record, Score)]


def owed(path=".studio/durable.db"):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT count(*) FROM outbox").fetchone()[0]


async def test_killed_at_any_step_a_turn_runs_at_most_once_and_an_answer_has_one_score(tmp_path):
    command = [sys.executable, "-m", "tests.runtime.serving.crashing", tmp_path]
    killed = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    seen = set()
    for folder in map(Path, killed.stdout.splitlines()):
        background, step = folder.name.startswith("True"), (folder / "step").read_text()
        with use_trace_backend(backend := JsonlBackend(folder / "traces.jsonl")):
            app = await make_app(folder, background)
            async with app.router.lifespan_context(app):
                task = await Caller(app).send(messageId="m")
        runs = (folder / "runs").read_text() if (folder / "runs").exists() else ""
        scores = [(each.value, each.target.trace_id) for each in scores_in(backend.path)]
        if state(task) == "completed":
            assert (text(task), runs) == ("an answer", "x"), folder
            assert scores == [(1.0, task["metadata"]["traceId"])], folder
        else:
            assert (remark(task)[1], scores) == ("TURN_INTERRUPTED", []), folder
            assert runs in ("", "x")
        assert owed(folder / "durable.db") == 0, folder
        seen.add((background, step, state(task)))
    for background in (False, True):
        assert (background, "agent", "failed") in seen
        for step in ("evaluator", "uncommitted", "score not sent", "score queued", "score written"):
            assert (background, step, "completed") in seen


async def test_a_flow_under_uvicorn_is_killed_and_another_process_carries_on(tmp_path):
    (tmp_path / "main.py").write_text(FLOW)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [sys.executable, "-m", "uvicorn", "main:app", "--fd", str(listener.fileno())]
        with subprocess.Popen(command, env=ENVIRONMENT, pass_fds=[listener.fileno()]) as server:
            try:
                asked = await AgentClient(url).call("ask")
                caller = Caller(None)
                body = caller.body(
                    "SendMessage",
                    message=caller.message("hang", messageId="m", contextId="c"),
                    configuration={"returnImmediately": True},
                )
                hung = httpx.post(url, json=body, headers=caller.headers).json()["result"]["task"]
                await until((tmp_path / "hanging").exists)
                program = {}
                await asyncio.to_thread(exec, FLOW, program)
                other = Caller(program["app"])
                assert state(await other.get(hung)) == "working"
                assert "still working" in (await other.send("more", contextId="c"))["message"]
            finally:
                server.send_signal(signal.SIGKILL)
    client = AgentClient("http://flow", transport=httpx.ASGITransport(other.app))
    assert (await client.call("yes", task_id=asked.task_id)).text == "yes"
    assert (await client.call("ask", context_id="c")).input_required
    with pytest.raises(AgentFailedError) as failure:
        await client.call("hang", message_id="m")
    assert failure.value.code == "TURN_INTERRUPTED"


@pytest.mark.parametrize(("arrives_at", "offers"), [(2, 2), (100, 3)])
async def test_scores_that_the_backend_lost_are_offered_again_a_few_times(
    serve, spy, recorder, monkeypatch, arrives_at, offers
):
    monkeypatch.setattr(service, "UPKEEP_SECONDS", 0.01)
    monkeypatch.setattr(courier, "LINGER_SECONDS", 0)
    monkeypatch.setattr(courier, "RETRY_SECONDS", (0, 0))
    recorder.flush = lambda timeout_seconds: len(recorder.scores) >= arrives_at
    caller = await serve(lambda request: "fine", evaluators=[spy])
    async with caller.app.router.lifespan_context(caller.app):
        await caller.send()
        await until(lambda: owed() == 0)
    assert (recorder.scores, len(spy.seen)) == ([recorder.scores[0]] * offers, 1)


async def test_a_backlog_is_delivered_in_batches_that_the_backend_can_take(
    serve, spy, recorder, monkeypatch
):
    monkeypatch.setattr(outbox, "REDELIVERED_AT_ONCE", 2)
    monkeypatch.setattr(courier, "LINGER_SECONDS", 60)
    sizes = []
    for flush in (
        lambda seconds: False,
        lambda seconds: sizes.append(len(recorder.scores)) or True,
    ):
        recorder.flush = flush
        recorder.scores.clear()
        caller = await serve(lambda request: "fine", evaluators=[spy])
        async with caller.app.router.lifespan_context(caller.app):
            for _ in range(5 - len(spy.seen)):
                await caller.send()
    assert (sorted(set(sizes)), owed(), len(spy.seen)) == ([2, 4, 5], 0, 5)


async def test_an_answer_whose_scoring_keeps_killing_the_process_is_given_up(
    serve, spy, recorder, caplog
):
    app = (await serve(lambda request: "fine", evaluators=[spy])).app
    with closing(sqlite3.connect(".studio/durable.db")) as connection, connection:
        connection.execute(
            "INSERT INTO outbox VALUES ('t', 'helper', 'dead', '', 9e15, 3, x'', NULL)"
        )
    async with app.router.lifespan_context(app):
        pass
    assert (owed(), spy.seen) == (0, [])
    assert "Task t stays unscored" in caplog.text


async def test_shutdown_fails_a_turn_that_outlasts_it_and_keeps_an_answer_that_is_being_scored(
    serve, gate, recorder, release, monkeypatch
):
    monkeypatch.setattr(service, "GRACE_SECONDS", 0.05)
    began = []
    slow = evaluator("slow")(lambda context: began.append(1) or release.wait())

    async def agent(request):
        return "fine" if request.text == "quick" else await gate.opened.wait()

    caller = await serve(agent, evaluators=[slow])
    async with caller.app.router.lifespan_context(caller.app):
        cut, scoring = [await caller.send(how, wait=False) for how in ("slow", "quick")]
        await until(lambda: began)
    release.set()
    later = await serve(agent, evaluators=[slow])
    assert remark(await later.get(cut))[1] == "TURN_INTERRUPTED"
    assert text(await later.get(scoring)) == "fine"
    await until(lambda: recorder.scores)
    assert [each.target.trace_id for each in recorder.scores] == [scoring["metadata"]["traceId"]]
