import sqlite3
from contextlib import closing

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from studio.runtime.durable.inbox import Inbox
from studio.runtime.durable.location import configured_store


@pytest.fixture(autouse=True)
def project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saver():
    with closing(sqlite3.connect("threads.db", check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous=OFF")
        yield SqliteSaver(connection)


@pytest.fixture
def twin(saver):
    """The threads as they are now, for a second worker that resumes one at the same time."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:

        def copy():
            saver.conn.backup(connection)
            return {"checkpointer": SqliteSaver(connection)}

        yield copy


@pytest.fixture
def inbox():
    return Inbox(configured_store(None))
