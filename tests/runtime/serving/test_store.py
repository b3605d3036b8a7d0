import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from studio.runtime.durable import StoreError
from studio.runtime.durable.serialising import strict_serialiser
from studio.runtime.evaluation import RuntimeOutput
from studio.runtime.serving import agent_card
from tests.runtime.serving.calling import counting_flow, state, text

STORE = Path(".studio/durable.db")


def sql(statement, path=STORE):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


async def test_the_store_is_kept_out_of_git_and_can_be_moved(serve, monkeypatch, tmp_path):
    await serve(repr)
    assert (STORE.exists(), Path(".studio/.gitignore").read_text()) == (True, "*\n")
    monkeypatch.setenv("STUDIO_DATABASE_URL", f" sqlite:///{tmp_path}/my data/a.db ")
    await serve(repr)
    assert sql("SELECT version FROM durable_version", tmp_path / "my data/a.db") == [(2,)]


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("postgresql://me:a@hunter2@/app", "can't be read"),
        ("Postgres+psycopg://me:a/hunter2@/app", "can't be read"),
        ("postgres://me:%hunter2@/app", "can't be read"),
        ("postgres://me:hunter2/app", "can't be read"),
        ("postgres:///app?pasword=hunter2", "can't be read"),
        ("postgresql:/me:hunter2@db/app", "must name a file"),
        ("host=db password=hunter2", "must name a file"),
        ("host=db dbname=app password=hunter2", "must name a file"),
        ("mysql://me:hunter2@db/app", "must name a file"),
        ("sqlite:///:memory:", "must name a file"),
    ],
)
async def test_a_mistyped_or_unknown_database_is_refused_and_not_quoted(
    serve, monkeypatch, url, complaint
):
    monkeypatch.setenv("STUDIO_DATABASE_URL", url)
    with pytest.raises(StoreError, match=f"STUDIO_DATABASE_URL {complaint}") as refusal:
        await serve(repr)
    assert "hunter2" not in str(refusal.value)
    assert not STORE.exists()


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda: sql("UPDATE durable_version SET version = 9"), "version 9.*Upgrade"),
        (lambda: sql("DROP TABLE durable_version"), "another program's"),
        (lambda: STORE.write_bytes(b"words " * 1000), "not a database"),
    ],
)
async def test_a_newer_foreign_or_damaged_file_is_refused_and_left_alone(serve, spoil, complaint):
    await serve(repr)
    spoil()
    before = STORE.read_bytes()
    with pytest.raises(StoreError, match=complaint):
        await serve(repr)
    assert STORE.read_bytes() == before


async def test_agents_that_share_a_file_share_no_task_message_or_thread(serve):
    first, second = [await serve(counting_flow(), card=agent_card(name)) for name in "ab"]
    tasks = [await each.send(messageId="m", contextId="c") for each in (first, second)]
    assert [text(task) for task in tasks] == ["1", "1"]
    assert (await second.get(tasks[0]))["code"] == -32001


async def test_cancelling_a_question_frees_its_conversation(serve):
    caller = await serve(counting_flow())
    asked = await caller.send("ask", contextId="c")
    assert state(await caller.rpc("CancelTask", id=asked["id"])) == "canceled"
    task = await caller.send(contextId="c")
    assert (text(task), task["id"] == asked["id"]) == ("2", False)


async def test_old_finished_tasks_are_pruned_with_the_threads_that_only_they_used(serve):
    caller = await serve(counting_flow())
    old = await caller.send(contextId="gone", messageId="m")
    await caller.send(contextId="waits")
    waiting = await caller.send("ask", contextId="waits")
    sql("UPDATE tasks SET updated_at = 1")
    recent = await caller.send(contextId="recent")
    assert text(await (await serve(counting_flow(), task_retention_days=None)).get(old)) == "1"
    later = await serve(counting_flow())
    listed = await later.rpc("ListTasks")
    assert [task["id"] for task in listed["tasks"]] == [recent["id"], waiting["id"]]
    assert text(await later.send(contextId="gone", messageId="m")) == "1"
    assert text(await later.send("yes", contextId="waits")) == "3"


def test_stored_state_makes_only_the_classes_that_are_named():
    stored = JsonPlusSerializer().dumps_typed(RuntimeOutput("a"))
    assert not isinstance(strict_serialiser([str]).loads_typed(stored), RuntimeOutput)
    assert strict_serialiser([dict[str, RuntimeOutput | None]]).loads_typed(stored).text == "a"
