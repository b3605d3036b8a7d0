"""A database file in a folder, at any version of the schema."""

import sqlite3
from contextlib import closing

from studio.store.database import Database


def open_database(folder):
    return closing(Database(folder / "studio.db", folder / "lock"))


def run_sql(folder, statement):
    with closing(sqlite3.connect(folder / "studio.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def bring_to(version, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("studio.store.database.SCHEMA_VERSION", version)
        with open_database(folder):
            pass
