"""A store that is damaged, newer or another program's is refused, and stays as it is."""

import pytest

from studio.runtime.durable import StoreError
from studio.runtime.durable.location import configured_store
from tests.runtime.durable.test_upgrade import TABLES, served_on
from tests.support.commands import run_studio
from tests.support.damage import DAMAGES
from tests.support.postgres import name_in, new_database, query


@pytest.mark.parametrize("damage", DAMAGES)
async def test_an_app_does_not_start_on_such_a_file(tmp_path, damage):
    configured_store(path := tmp_path / "durable.db").upgrade()
    damage(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=DAMAGES[damage]):
        await served_on(path)
    assert path.read_bytes() == before


def everything_in(url):
    return {
        name: query(url, f"SELECT * FROM {schema}.{name}") for schema, name in query(url, TABLES)
    }


@pytest.mark.parametrize(
    ("change", "explanation"),
    [
        ("UPDATE durable_version SET version = 9", "has version 9"),
        ("DELETE FROM durable_version", "damaged (it states no version)"),
        ("DROP TABLE receipts", "damaged (its table receipts is missing)"),
        ("DROP TABLE checkpoint_blobs", "damaged (its table checkpoint_blobs is missing)"),
        ("DROP TABLE durable_version, checkpoint_migrations", "damaged or another program's"),
    ],
)
async def test_no_app_or_command_uses_such_a_postgresql_database(
    root, monkeypatch, change, explanation
):
    with new_database() as url:
        configured_store(url).upgrade()
        query(url, f"SET search_path = flow_eval_studio; {change}")
        before = everything_in(url)
        monkeypatch.setenv("STUDIO_DATABASE_URL", url)
        with pytest.raises(StoreError) as refusal:
            await served_on(None)
        commands = [("db", "upgrade"), ("review", "list"), ("review", "approve", "abcd")]
        said = [run_studio(*each, "--project", root, status=1) for each in commands]
        for message in (str(refusal.value), *said):
            assert (name_in(url) in message, explanation in message) == (True, True), message
        assert everything_in(url) == before
