"""Opening the database, and bringing it to this release's schema."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, event, inspect, text
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, create_engine

from studio.store.errors import StoreError

SCHEMA_VERSION = "0008"
BUSY_TIMEOUT_SECONDS = 30
MIGRATIONS = Path(__file__).with_name("migrations")


class Database:
    """One SQLite file, safe to share between threads and processes."""

    def __init__(self, path: Path, migration_lock: Path) -> None:
        self.path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": BUSY_TIMEOUT_SECONDS},
        )
        event.listen(self._engine, "connect", _enforce_foreign_keys)
        with FileLock(migration_lock), self._explained():
            self._upgrade()
        self._opened = path.stat()

    @property
    def moved(self) -> bool:
        """Whether the file was deleted or replaced. Open connections keep the old one."""
        try:
            return not os.path.samestat(self._opened, self.path.stat())
        except FileNotFoundError:
            return True

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A transaction that commits unless the block raises."""
        with self._explained(), Session(self._engine, expire_on_commit=False) as session:
            yield session
            session.commit()

    def checkpoint(self) -> None:
        """After a large change: give back the log's space.

        Watchers of the log see this too. A large commit's own last write can come too soon for
        them, before its rows can be read.
        """
        with self.session() as session:
            session.connection().exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    def _upgrade(self) -> None:
        # Schema changes are transactional only under an explicit BEGIN.
        engine = create_engine(self._engine.url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
        with engine.connect() as connection:
            version = self._version(connection)
            if version != SCHEMA_VERSION:
                self._migrate(connection, version)

    def _version(self, connection: Connection) -> str | None:
        tables = inspect(connection).get_table_names()
        if not tables:
            return None
        if "alembic_version" not in tables:
            raise StoreError(f"{self.path} is not a Studio database. Move it aside to start anew.")
        return str(connection.scalar(text("SELECT version_num FROM alembic_version")))

    def _migrate(self, connection: Connection, version: str | None) -> None:
        # Alembic is slow to import and needed once per release.
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if version is not None and version not in known:
            raise StoreError(
                f"{self.path} was written by a newer Studio (schema {version}; this one knows "
                f"{SCHEMA_VERSION}). Upgrade flow-eval-studio. The file was left as it is."
            )
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        command.upgrade(config, SCHEMA_VERSION)
        connection.exec_driver_sql("COMMIT")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise StoreError(
                f"Can't use {self.path}: {error.orig}. If it is damaged, move it aside to start "
                "anew; Studio never overwrites it."
            ) from error


def _enforce_foreign_keys(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
