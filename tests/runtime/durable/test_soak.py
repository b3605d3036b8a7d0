"""Many callers, two replicas on PostgreSQL, and a kill. `-s` shows the counts."""

import asyncio
import os
import signal
import ssl
import time
from collections import Counter

import httpx

from tests.runtime.durable.replicas import done, two_replicas
from tests.runtime.serving.calling import Caller, remark, state, text
from tests.support.effort import effort
from tests.support.postgres import query

CALLERS = 50
HALF_SECONDS = effort(0.5, 30)
RPC = Caller(None)
# On a slow machine, a server closes an idle connection just as a caller uses it again.
HEADERS = RPC.headers | {"Connection": "close"}


class Crowd:
    """Each caller has one conversation, and sends to each replica in turn, as a balancer would."""

    def __init__(self, urls):
        self.urls, self.tasks, self.cut_off, self.goes_on = urls, {}, set(), True
        self.sent_to = {}
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Or each client loads certificates.

    def client(self):
        return httpx.AsyncClient(headers=HEADERS, timeout=120, trust_env=False, verify=self._tls)

    def is_busy_at(self, url):
        return len(self.tasks) >= 10 and list(self.sent_to.values()).count(url) >= 10

    async def send(self, http, url, asked):
        message = RPC.message(asked, messageId=asked, contextId=asked.partition(".")[0])
        reply = (await http.post(url, json=RPC.body("SendMessage", message=message))).json()
        assert "result" in reply, reply
        return reply["result"]["task"]

    async def converse(self, caller):
        async with self.client() as http:
            turn, is_last = 0, False
            while not is_last:
                turn, is_last = turn + 1, not self.goes_on
                asked, url = f"{caller}.{turn}", self.urls[(caller + turn) % len(self.urls)]
                self.sent_to[caller] = url
                try:
                    self.tasks[asked] = await self.send(http, url, asked)
                except httpx.TransportError:
                    assert url not in self.urls, "a living replica dropped a call"
                    self.cut_off.add(asked)
                    self.tasks[asked] = await self.send(http, self.urls[0], asked)


def has_worked(pid):
    return any(by == pid for _, by in done())


async def test_a_replica_killed_under_load_loses_and_doubles_no_finished_task(
    postgres, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with two_replicas("recital", postgres) as ((doomed, survivor), pid):
        crowd = Crowd([doomed, survivor])
        async with crowd.client() as http, asyncio.TaskGroup() as callers:
            for url in crowd.urls:
                await http.get(f"{url}/.well-known/agent-card.json")
            half = time.monotonic() + HALF_SECONDS
            for caller in range(CALLERS):
                callers.create_task(crowd.converse(caller))
            # On a busy machine, it may have taken many calls and begun none.
            while time.monotonic() < half or not (crowd.is_busy_at(doomed) and has_worked(pid)):
                await asyncio.sleep(0.02)
            os.kill(pid, signal.SIGKILL)
            crowd.urls, early = [survivor], dict(crowd.tasks)
            await asyncio.sleep(HALF_SECONDS)
            crowd.goes_on = False
        # Whichever replica finished it, the same message now gets the same task, and runs nothing.
        async with crowd.client() as http:
            for asked, task in effort(early, crowd.tasks).items():
                assert await crowd.send(http, survivor, asked) == task
    stored = query(postgres, "SELECT id, state FROM flow_eval_studio.tasks")
    assert sorted(stored) == sorted((task["id"], state(task)) for task in crowd.tasks.values())
    steps = Counter(what for what, _ in done())
    assert (set(steps.values()), len({pid for _, pid in done()})) == ({1}, 2)
    completed = [asked for asked, task in crowd.tasks.items() if state(task) == "completed"]
    failed = crowd.tasks.keys() - completed
    assert crowd.cut_off, "the kill hit no call"
    assert failed <= crowd.cut_off
    assert all(remark(crowd.tasks[asked])[1] == "TURN_INTERRUPTED" for asked in failed)
    recited = {}
    for asked in completed:
        assert {f"begin:{asked}", f"answer:{asked}"} <= steps.keys()
        so_far = recited.setdefault(asked.partition(".")[0], [])
        so_far.append(asked)
        assert [each for each in text(crowd.tasks[asked]).split() if each not in failed] == so_far
    assert len(recited) == CALLERS
    print(
        f"{len(crowd.tasks)} messages, {len(early)} before the kill, {len(crowd.cut_off)} cut off "
        f"and sent again, {len(completed)} completed, {len(failed)} interrupted"
    )
