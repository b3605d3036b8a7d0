"""Databases in the throwaway cluster that TEST_POSTGRES_URL names. `scripts/test` starts one."""

import os
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

CLUSTER = os.environ.get("TEST_POSTGRES_URL", "")
NO_CLUSTER = (
    "No PostgreSQL: run scripts/test, or first "
    "export TEST_POSTGRES_URL=$(scripts/postgres start $(mktemp -d))"
)
_TABLES = (
    "tasks",
    "receipts",
    "outbox",
    "reviews",
    "checkpoints",
    "checkpoint_blobs",
    "checkpoint_writes",
)


def query(url, statement, *values):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def name_in(url):
    return urlsplit(url).path[1:]


def cut_connections(url):
    """As a restart of the database would, and return once their locks are free."""
    ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
    while query(CLUSTER, ending, name_in(url)):
        pass


@contextmanager
def outage(url):
    query(CLUSTER, f"ALTER DATABASE {name_in(url)} ALLOW_CONNECTIONS false")
    cut_connections(url)
    try:
        yield
    finally:
        query(CLUSTER, f"ALTER DATABASE {name_in(url)} ALLOW_CONNECTIONS true")


@contextmanager
def new_database(options=""):
    if not CLUSTER:
        (pytest.fail if os.environ.get("TEST_POSTGRES_REQUIRED") else pytest.skip)(NO_CLUSTER)
    name = f"test_{uuid.uuid4().hex}"
    query(CLUSTER, f"CREATE DATABASE {name} {options}")
    try:
        yield urlsplit(CLUSTER)._replace(path=f"/{name}").geturl()
    finally:
        query(CLUSTER, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def upgraded_postgres():
    from studio.runtime.durable.location import configured_store

    with new_database() as url:
        configured_store(url).upgrade()
        yield url


@pytest.fixture
def postgres(upgraded_postgres):
    """The URL of an upgraded database with nothing in it."""
    yield upgraded_postgres
    cut_connections(upgraded_postgres)
    query(upgraded_postgres, ";".join(f"DELETE FROM flow_eval_studio.{it}" for it in _TABLES))


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """What to pass as `database=`, once for each kind."""
    is_file = request.param == "sqlite"
    return str(tmp_path / "durable.db") if is_file else request.getfixturevalue("postgres")
