import socket
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from studio.runtime import create_server
from studio.runtime.durable import StoreError, location
from studio.runtime.durable.inbox import Inbox
from studio.runtime.serving import agent_card
from tests.runtime.conftest import ROOT
from tests.runtime.serving.calling import Caller, counting_flow, text
from tests.support.commands import run_studio
from tests.support.postgres import name_in, new_database, query

TABLES = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_)'"


@pytest.fixture
def empty():
    with new_database() as url:
        yield url


def served_on(url):
    return create_server(card=agent_card("counter"), agent=counting_flow(), database=url)


def upgrade(root, status=0):
    return run_studio("db", "upgrade", "--project", root, "--json", status=status)


async def test_only_the_command_makes_tables_and_an_apps_own_are_left_alone(empty, root):
    query(empty, "CREATE TABLE tasks AS SELECT 1 AS own; CREATE TABLE checkpoints (own int)")
    with pytest.raises(StoreError, match=r"no tables.*studio db upgrade"):
        await served_on(empty)
    assert len(query(empty, TABLES)) == 2
    url = empty.replace("postgresql://studio", "Postgresql+psycopg://studio:hunter2")
    (root / ".env").write_bytes(f'\ufeff# Shared\r\nSTUDIO_DATABASE_URL="{url}"\r\n'.encode())
    first, second = upgrade(root), upgrade(root)
    assert name_in(empty) in first.pop("database")
    assert first == {"kind": "postgresql", "previous_version": None, "version": 2, "changed": True}
    assert (second["previous_version"], second["changed"]) == (2, False)
    assert "hunter2" not in str(second)
    caller = Caller(await served_on(url))
    assert [text(await caller.send(contextId="c")) for _ in range(2)] == ["1", "3"]
    assert query(empty, "SELECT * FROM tasks UNION ALL SELECT * FROM checkpoints") == [(1,)]
    assert sorted(each for each in query(empty, TABLES) if each[0] != "flow_eval_studio") == [
        ("public", "checkpoints"),
        ("public", "tasks"),
    ]
    assert [path.name for path in root.iterdir()] == [".env"]


async def test_upgrades_may_race_and_finish_an_older_one_but_refuse_a_newer(
    empty, root, monkeypatch
):
    with ThreadPoolExecutor(3) as pool:
        done = pool.map(lambda _: location.configured_store(empty).upgrade(), range(3))
        assert sorted(each.changed for each in done) == [False, False, True]
    monkeypatch.setenv("STUDIO_DATABASE_URL", empty)
    query(empty, "DELETE FROM flow_eval_studio.checkpoint_migrations WHERE v > 8")
    with pytest.raises(StoreError, match=r"older tables.*studio db upgrade"):
        await served_on(None)
    assert "Upgraded" in run_studio("db", "upgrade", "--project", root)
    await served_on(None)
    query(empty, "UPDATE flow_eval_studio.durable_version SET version = 9")
    assert "version 9" in upgrade(root, status=1)["error"]["message"]
    with pytest.raises(StoreError, match=r"version 9.*Upgrade"):
        await served_on(None)
    assert query(empty, "SELECT * FROM flow_eval_studio.durable_version") == [(9,)]


def test_a_file_is_upgraded_too_and_is_found_from_the_project(root):
    assert [upgrade(root)["changed"] for _ in range(2)] == [True, False]
    assert (root / ".studio/durable.db").exists()
    (root / ".env").write_text("STUDIO_DATABASE_URL=sqlite:///data/tasks.db")
    assert upgrade(root)["database"] == str(root.resolve() / "data/tasks.db")
    (root / ".env").write_text("STUDIO_DATABASE_URL=x", encoding="utf-16")
    assert upgrade(root, status=1)["error"]["code"] == "bad_settings"


async def test_a_store_from_before_reviews_keeps_its_conversations(database):
    store = location.configured_store(database)
    assert text(await Caller(await served_on(database)).send(contextId="c")) == "1"
    with store.visiting(writing=True) as connection:
        connection.exec_driver_sql("DROP TABLE reviews")
        connection.exec_driver_sql("UPDATE durable_version SET version = 1")
    assert Inbox(store).count(["pending"]) == 0
    assert store.upgrade() == (1, 2, True)
    assert text(await Caller(await served_on(database)).send(contextId="c")) == "3"


def test_a_database_that_cannot_hold_all_text_is_refused():
    with (
        new_database("ENCODING 'LATIN1' TEMPLATE template0") as url,
        pytest.raises(StoreError, match="encoding is LATIN1"),
    ):
        location.configured_store(url).upgrade()


async def test_an_unreachable_database_is_named_without_its_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(StoreError, match=f"database app at {place}: .*refused") as refusal:
            await served_on(f"postgres://me:hunter2@{place}/app")
    assert ("hunter2" in str(refusal.value), refusal.value.__suppress_context__) == (False, True)


@pytest.mark.parametrize(
    ("place", "library", "extra"),
    [("postgres:///app", "postgres", "postgres"), ("a.db", "sqlite", "serve")],
)
def test_a_missing_extra_is_given_with_its_install_command(place, library, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, f"langgraph.checkpoint.{library}", None)
    with pytest.raises(StoreError, match=f"`{extra}` extra.*pip install") as refusal:
        location.configured_store(place).check()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(str(refusal.value).split('"')[1::2]) <= set(extras["optional-dependencies"][extra])


async def test_an_app_made_in_the_playground_never_reaches_a_shared_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STUDIO_PLAYGROUND", "1")
    monkeypatch.setenv("STUDIO_DATABASE_URL", url := f"postgres:///app?host={tmp_path}")
    for database in (None, url):
        assert text(await Caller(await served_on(database)).send()) == "1"
    assert (tmp_path / ".studio/playground-tasks.db").exists()
