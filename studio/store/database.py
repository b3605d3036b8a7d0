"""Opening the database, and bringing it to this release's schema."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, NullPool, event
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, create_engine

from studio.store.errors import StoreError
from studio.store.tables import Table

SCHEMA_VERSION = "0009"
BUSY_TIMEOUT_SECONDS = 30
CHECKED_BYTES = 32 * 1024 * 1024
"""A larger file isn't read through at each opening, which every command would have to wait for."""
MIGRATIONS = Path(__file__).with_name("migrations")

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_RIGHTS = "Check that you may write to it and to its folder."
_CURES = {
    sqlite3.SQLITE_FULL: "Free some space on its disk, and try again.",
    sqlite3.SQLITE_IOERR: "Check that its disk works and has space, and try again.",
    sqlite3.SQLITE_READONLY: _RIGHTS,
    sqlite3.SQLITE_CANTOPEN: _RIGHTS,
    sqlite3.SQLITE_BUSY: "Another program is writing to it. Try again.",
}


class Database:
    """One SQLite file, safe to share between threads and processes."""

    def __init__(self, path: Path, migration_lock: Path) -> None:
        self.path = path
        self._is_damaged = False
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": BUSY_TIMEOUT_SECONDS},
            json_deserializer=self._read_json,
        )
        event.listen(self._engine, "connect", _enforce_foreign_keys)
        try:
            with self._explained(), FileLock(migration_lock):
                if (version := self._inspect()) != SCHEMA_VERSION:
                    self._upgrade(version)
            self._opened = path.stat()
        except OSError as error:
            raise StoreError(f"Can't write to {path.parent}: {error.strerror}.") from None

    @property
    def is_stale(self) -> bool:
        """Whether it must be opened anew: the file has shown damage, or was deleted or replaced.

        Open connections keep the old file.
        """
        try:
            return self._is_damaged or not os.path.samestat(self._opened, self.path.stat())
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

    def _inspect(self) -> str | None:
        """The version of a sound Studio database, or `None` if there is nothing in the file."""
        if not self.path.exists():
            return None
        # The last writable connection to close folds the log into the file, whatever that holds.
        mode = "ro" if Path(f"{self.path}-wal").exists() else "rw"
        uri = f"{self.path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, timeout=BUSY_TIMEOUT_SECONDS, uri=True)) as connection:
            if not (
                names := {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            ):
                return None
            if not {"alembic_version", "file_version"} <= names:
                raise StoreError(
                    f"{self.path} is not a Studio database. Move it aside to start anew."
                )
            (version,) = connection.execute(
                "SELECT max(version_num) FROM alembic_version"
            ).fetchone()
            if version is None:
                raise self._damaged("it states no version")
            if version == SCHEMA_VERSION and (missing := Table.metadata.tables.keys() - names):
                raise self._damaged(f"it lacks the table {min(missing)}")
            is_checked = str(version) < SCHEMA_VERSION or self.path.stat().st_size <= CHECKED_BYTES
            if is_checked and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise self._damaged("some of its pages can't be read")
            return str(version)

    def _upgrade(self, version: str | None) -> None:
        # Alembic is slow to import and needed once per release.
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if version is not None and version not in known:
            raise StoreError(
                f"{self.path} was written by a newer Studio (schema {version}; this one knows "
                f"{SCHEMA_VERSION}). Upgrade flow-eval-studio. The file was left as it is."
            )
        # Schema changes are transactional only under an explicit BEGIN.
        engine = create_engine(self._engine.url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
        with engine.connect() as connection:
            config.attributes["connection"] = connection
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            command.upgrade(config, SCHEMA_VERSION)
            connection.exec_driver_sql("COMMIT")

    def _read_json(self, stored: str) -> object:
        try:
            return json.loads(stored)
        except ValueError:
            raise self._damaged("a record in it is no longer JSON") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE:
                raise self._damaged(str(cause)) from error
            cure = _CURES.get(code, "If it is damaged, move it aside to start anew.")
            raise StoreError(f"Can't use {self.path}: {cause}. {cure}") from error

    def _damaged(self, sign: str) -> StoreError:
        self._is_damaged = True
        return StoreError(
            f"{self.path} is damaged: {sign}. Put back a copy of it, or move it aside to start "
            "anew without the earlier runs, labels and file history. Studio never overwrites it."
        )


def _enforce_foreign_keys(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
