"""Turns whose worker is gone, and workers whose database is."""

import asyncio
import math
from enum import StrEnum
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph

from studio.runtime.serving import agent_card
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.parts import Content
from studio.runtime.serving.tasks import ledger, service, worker
from studio.runtime.serving.turns import Completed
from tests.runtime.serving.calling import counting_flow, remark, state, text, until
from tests.support.postgres import cut_connections, outage, query


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(service, "GRACE_SECONDS", 0.001)
    monkeypatch.setattr(service, "UPKEEP_SECONDS", 0.02)
    monkeypatch.setattr(service, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.02)


class Patient(Agent):
    has_threads = recovers = True

    def __init__(self):
        self.requests, self.stopped, self.opened = [], [], asyncio.Event()

    async def take_turn(self, request, on_token=None):
        self.requests.append(request)
        try:
            await self.opened.wait()
        except asyncio.CancelledError:
            self.stopped.append(request)
            raise
        return Completed(Content("done"), "done")


@pytest.fixture
def agent():
    return Patient()


def running(caller):
    return caller.app.router.lifespan_context(caller.app)


async def test_a_turn_stopped_at_shutdown_goes_on_at_one_other_replica_on_its_trace(
    serve, agent, database, spy, recorder
):
    first, *others = [await serve(agent, database=database, evaluators=[spy]) for _ in range(3)]
    async with running(others[0]), running(others[1]):
        async with running(first):
            task = await first.send(wait=False, messageId="m", contextId="c")
            await until(lambda: agent.requests)
            waiting = asyncio.gather(*(each.send(messageId="m") for each in others))
        await until(lambda: len(agent.requests) == 2)
        assert "still working" in (await others[0].send(contextId="c"))["message"]
        agent.opened.set()
        assert [text(each) for each in await waiting] == ["done", "done"]
    assert (agent.requests, len(spy.seen)) == ([agent.requests[0]] * 2, 1)
    turns = [each for each in recorder.observations if each.kind == "trace"]
    assert {each.trace_id for each in turns} == {task["metadata"]["traceId"]}
    assert [each.metadata.get("recovered") for each in turns] == [None, True]


@pytest.mark.parametrize("how", ["poll", "subscribe", "repeat", "list", "go on"])
async def test_with_no_upkeep_any_caller_brings_the_turn_back(serve, agent, how):
    first, other = await serve(agent), await serve(agent)
    await other.rpc("ListTasks")
    async with running(first):
        task = await first.send(wait=False, messageId="m", contextId="c")
        await until(lambda: agent.requests)
    ask = {
        "poll": lambda: other.get(task),
        "subscribe": lambda: other.rpc("SubscribeToTask", id=task["id"]),
        "repeat": lambda: other.send(messageId="m"),
        "list": lambda: other.rpc("ListTasks"),
        "go on": lambda: other.send(contextId="c"),
    }[how]
    asking = asyncio.create_task(ask())
    await until(lambda: len(agent.requests) == 2)
    agent.opened.set()
    assert ("TASK_STATE_COMPLETED" in str(await asking)) or how in ("poll", "list", "go on")
    assert (text(await other.send(messageId="m")), len(agent.requests)) == ("done", 2)


async def test_a_turn_that_is_always_cut_off_is_given_up_and_last_chances_come_one_by_one(
    serve, agent
):
    caller, started = await serve(agent), 0
    for turns in [*[2] * ledger.MAX_RECOVERIES, 1, 1]:
        async with running(caller):
            tasks = [await caller.send(wait=False, messageId=name) for name in "ab"]
            started += turns
            await until(lambda: len(agent.requests) >= started)  # noqa: B023
        assert len(agent.requests) == started
    assert [remark(await caller.get(task))[1] for task in tasks] == ["TURN_INTERRUPTED"] * 2
    assert len(agent.requests) == started


async def test_an_adopted_turn_is_cancelled_from_another_replica(serve, agent, database):
    first, adopter, third = [await serve(agent, database=database) for _ in range(3)]
    async with running(first):
        task = await first.send(wait=False, contextId="c")
        await until(lambda: agent.requests)
    async with running(adopter):
        await until(lambda: len(agent.requests) == 2)
        assert state(await third.rpc("CancelTask", id=task["id"])) == "canceled"
        await until(lambda: len(agent.stopped) == 2)
    agent.opened.set()
    assert (text(await third.send(contextId="c")), len(agent.requests)) == ("done", 3)


async def test_a_worker_that_loses_its_database_stops_its_turns_and_comes_back(
    serve, agent, gate, postgres, version, caplog
):
    url = postgres.replace("studio@", "studio:hunter2@")
    caller = await serve(agent, version, database=url)
    plain = await serve(gate, version, database=url, card=agent_card("plain"))
    async with running(caller), running(plain):
        waiting = asyncio.gather(caller.send(), plain.send())
        await until(lambda: agent.requests and gate.requests)
        with outage(postgres):
            await until(lambda: agent.stopped)
            refused = await caller.request(json=caller.body("GetTask", id="any"))
        assert refused.status_code == 503
        assert "reach its database" in refused.json()["error"]["message"]
        agent.opened.set()
        resumed, cut_off = await waiting
    assert (text(resumed), len(agent.requests)) == ("done", 2)
    assert (remark(cut_off)[1], len(gate.requests)) == ("TURN_INTERRUPTED", 1)
    assert "was lost" in caplog.text
    assert "hunter2" not in caplog.text


async def test_an_idle_worker_whose_connection_was_cut_serves_the_next_call(serve, postgres):
    caller = await serve(counting_flow(), database=postgres)
    assert text(await caller.send(contextId="c")) == "1"
    cut_connections(postgres)
    assert text(await caller.send(contextId="c")) == "3"


async def test_a_caller_waits_only_so_long_for_the_database(serve, gate, postgres, monkeypatch):
    monkeypatch.setattr(service, "OUTAGE_SECONDS", 0.01)
    caller = await serve(gate, database=postgres)
    waiting = asyncio.create_task(caller.stream())
    await gate.entered.wait()
    with outage(postgres):
        gate.opened.set()
        assert "reach its database" in (await waiting)[-1]["message"]


async def test_pruning_empties_a_shared_database(serve, postgres):
    await (await serve(counting_flow(), database=postgres)).send()
    query(postgres, "UPDATE flow_eval_studio.tasks SET updated_at = 1")
    await (await serve(counting_flow(), database=postgres)).rpc("ListTasks")
    for table in ("tasks", "receipts", "checkpoints", "checkpoint_blobs", "checkpoint_writes"):
        assert query(postgres, f"SELECT * FROM flow_eval_studio.{table}") == []


class Mood(StrEnum):
    CALM = "calm"


class Odd(TypedDict, total=False):
    said: str
    kept: str
    mood: Mood
    large: float
    endless: float
    answer: str


async def test_odd_ids_and_values_come_back_as_they_were(serve, database):
    def keep(odd):
        before = [odd.get(name) for name in ("kept", "mood", "large", "endless")]
        new = {"kept": odd["said"], "mood": Mood.CALM, "large": 1e20, "endless": math.inf}
        return {**new, "answer": repr(before)}

    flow = StateGraph(Odd).add_node(keep).add_edge(START, "keep").compile()
    caller = await serve(flow, database=database, card=agent_card("a\0b"))
    ids = ["\0", "\1\3", "\1", "\1\2", "😀" * 256]
    for each in ids:
        task = await caller.send(f"말{each}", messageId=each, contextId=each)
        assert (text(task), task["contextId"]) == (repr([None] * 4), each)
    for each in ids:
        assert text(await caller.send(contextId=each)) == repr(
            [f"말{each}", Mood.CALM, 1e20, math.inf]
        )
    page = await caller.rpc("ListTasks", contextId="\0", pageSize=1)
    rest = await caller.rpc("ListTasks", contextId="\0", pageToken=page["nextPageToken"])
    assert (page["totalSize"], len(rest["tasks"])) == (2, 1)
    assert (await caller.get({"id": "\0"}))["code"] == -32001
