"""Real processes, killed, on both databases."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.runtime.durable.desk import ANSWER, DRAFT, desks
from tests.runtime.durable.replicas import ENVIRONMENT, done, two_replicas
from tests.runtime.serving.calling import Caller, remark, state, text, until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It forks, and sends signals.")

WRITES = {"uncommitted", "committed", "checkpoint", "writes"}
SIDE_EFFECTS = {"refund", "clerk"}
PARTS = {
    "revised": "controller lookup controller evaluator controller evaluator guardrail",
    "acting": "controller refund controller clerk controller evaluator guardrail",
}


@pytest.fixture(autouse=True)
def project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parts_in(steps):
    return [step for step in steps if step not in WRITES]


@pytest.fixture
def resumed(database):
    """What a caller hears who sends the message again, its task, and the parts that then ran."""
    parts = []

    async def did(what):
        parts.append(what)

    async def resume(name, request):
        parts.clear()
        caller = Caller(await make_app(name))
        async with caller.app.router.lifespan_context(caller.app):
            heard = await caller.stream(request, messageId="m")
            task = await caller.get(heard[0]["task"])
        return str(heard), task, parts

    make_app = desks(database, did)
    return resume


async def test_killed_at_any_step_a_workflow_ends_right_and_repeats_no_side_effect(
    database, resumed
):
    command = [sys.executable, "-m", "tests.runtime.durable.killing", database]
    subprocess.run(command, env=ENVIRONMENT, check=True)
    for request, parts in PARTS.items():
        lives = [Path(f"{request}-{n + 1}") for n, _ in enumerate(Path().glob(f"{request}-*"))]
        whole = lives.pop().read_text().split()
        assert (parts_in(whole), len(lives)) == (parts.split(), len(whole))
        assert set(whole) > WRITES
        for life in lives:
            before = life.read_text().split()
            assert before == whole[: len(before)], life
            heard, task, after = await resumed(life.name, request)
            # A call is in doubt from the checkpoint that announces it until its result is stored.
            if in_doubt := SIDE_EFFECTS & set(whole[len(before) - 1 : len(before) + 1]):
                message, code = remark(task)
                assert (code, after) == ("SIDE_EFFECT_UNCONFIRMED", []), life
                assert (in_doubt.pop() in message, ANSWER in heard) == (True, False), life
            else:
                # Only a part that was killed in its course runs again.
                assert parts_in(before[:-1]) + after == parts.split(), life
                assert (text(task), heard.count(ANSWER)) == (ANSWER, 1), life
            assert DRAFT not in heard, life


@pytest.fixture
def replicas(database):
    """Their URLs."""
    with two_replicas("desk", database) as (urls, _):
        yield urls


async def test_two_replicas_run_a_conversation_once_and_one_finishes_for_the_other(replicas):
    caller = Caller(None)

    async def send(url, message_id, wait):
        message = caller.message("acting", messageId=message_id, contextId="c")
        body = caller.body(
            "SendMessage", message=message, configuration={"returnImmediately": not wait}
        )
        reply = (await http.post(url, json=body)).json()
        return reply["result"]["task"] if "result" in reply else reply["error"]

    async with httpx.AsyncClient(headers=caller.headers, timeout=60) as http:
        for url in replicas:
            await http.get(f"{url}/.well-known/agent-card.json")
        entrants = [(url, f"m{n}") for n, url in enumerate(replicas * 4)]
        replies = await asyncio.gather(*(send(*each, wait=False) for each in entrants))
        (won,) = [n for n, reply in enumerate(replies) if "status" in reply]
        assert sum("still working" in reply.get("message", "") for reply in replies) == 7
        await until(lambda: "evaluator" in dict(done()))
        (runner,) = {pid for _, pid in done()}
        other = replicas[(won + 1) % 2]
        assert state(await send(other, f"m{won}", wait=False)) == "working"
        os.kill(runner, signal.SIGKILL)
        await until(lambda: done()[-1][1] != runner)
        Path("go").touch()
        task = await send(other, f"m{won}", wait=True)
    assert (task["id"], text(task)) == (replies[won]["id"], ANSWER)
    assert [what for what, pid in done() if pid == runner] == PARTS["acting"].split()[:-1]
    assert [what for what, pid in done() if pid != runner] == ["evaluator", "guardrail"]
