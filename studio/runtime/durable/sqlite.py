"""The store as one SQLite file, which the processes of one machine may share."""

import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from sqlalchemy import Connection, Engine, QueuePool, create_engine, inspect, text
from sqlalchemy.exc import DBAPIError

from studio.runtime.durable import tables
from studio.runtime.durable.errors import StoreError
from studio.runtime.durable.extras import require_extra
from studio.runtime.durable.presence import Presence
from studio.runtime.durable.store import Session, Store, Upgrade

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.serde.base import SerializerProtocol

BUSY_TIMEOUT_SECONDS = 30
CHECKED_BYTES = 32 * 1024 * 1024
"""A larger file isn't read through, which every start and every decision would have to wait for."""
STATE_FOLDER = ".studio"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_sound: dict[Path, tuple[int, int, int]] = {}
"""Each file as it was when it last passed the check. An open page looks at it again and again."""


class SqliteStore(Store):
    kind = "sqlite"

    def __init__(self, path: Path, source: str = "database") -> None:
        super().__init__(str(path))
        self.path = path
        self._source = source

    def check(self) -> None:
        self.upgrade()

    def upgrade(self) -> Upgrade:
        require_extra("serve", "langgraph.checkpoint.sqlite")
        from studio.runtime.durable.sqlite_checkpoints import FileSaver

        self._make_folder()
        with self._opened() as engine, FileLock(f"{self.path}.lock"):
            done = self._prepare(engine)
            with closing(_connect(self.path)) as checkpoints:
                FileSaver(checkpoints).setup()
        return done

    def require_tables(self) -> None:
        self._make_folder()
        with self._opened() as engine, FileLock(f"{self.path}.lock"):
            self._prepare(engine)

    def join(self) -> Session:
        return SqliteSession(self)

    @contextmanager
    def visiting(self, *, writing: bool = False) -> Iterator[Connection | None]:
        if not self.path.exists():
            yield None
            return
        self._require_sound()
        with (
            self._opened(to_read=not writing) as engine,
            _writing(engine) if writing else engine.connect() as opened,
        ):
            yield opened if self._version(opened) == tables.VERSION else None

    @contextmanager
    def _opened(self, *, to_read: bool = False) -> Iterator[Engine]:
        # The last writable connection to close folds the log into the file, whatever that holds.
        has_log = os.path.lexists(f"{self.path}-wal")
        engine = _engine(self.path, "ro" if to_read and has_log else "rwc")
        try:
            yield engine
        except (DBAPIError, sqlite3.Error, OSError) as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            if getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise self._damaged(str(cause)) from None
            raise StoreError(f"Can't use {self.path} for tasks: {cause}.") from None
        finally:
            engine.dispose()

    def _make_folder(self) -> None:
        folder = self.path.parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if folder.name == STATE_FOLDER and not os.path.lexists(folder / ".gitignore"):
                (folder / ".gitignore").write_text("*\n", encoding="utf-8")
        except OSError as error:
            raise StoreError(
                f"Can't write to {folder}: {error.strerror}. Name another file in {self._source}."
            ) from None

    def _prepare(self, engine: Engine) -> Upgrade:
        if not self.path.exists():
            # It will hold what callers said.
            self.path.touch(mode=0o600)
        self._require_sound()
        with _writing(engine) as connection:
            if (previous := self._version(connection)) is None:
                tables.create(connection)
            elif previous < tables.VERSION:
                tables.migrate(connection, previous)
        with closing(_connect(self.path)) as plain:
            plain.execute("PRAGMA journal_mode=WAL")
        return Upgrade(previous, tables.VERSION, changed=previous != tables.VERSION)

    def _require_sound(self) -> None:
        with self._opened(to_read=True) as engine:
            found = self.path.stat()
            if _sound.get(self.path) == (stamp := (found.st_ino, found.st_size, found.st_ctime_ns)):
                return
            with engine.connect() as connection:
                is_checked = self._version(connection) and found.st_size <= CHECKED_BYTES
                if is_checked and connection.scalar(text("PRAGMA quick_check(1)")) != "ok":
                    raise self._damaged("some of its pages can't be read")
        _sound[self.path] = stamp

    def _version(self, connection: Connection) -> int | None:
        if not (names := inspect(connection).get_table_names()):
            return None
        if tables.version.name not in names:
            raise StoreError(f"{self.path} is another program's database. Name a file of its own.")
        if (version := self._readable(connection)) == tables.VERSION:
            self._require_whole(names)
        return version


class SqliteSession(Session):
    def __init__(self, store: SqliteStore) -> None:
        self._presence = Presence(Path(f"{store.path}.workers"))
        super().__init__(store, self._presence.worker)
        self._path = store.path
        self._engine = _engine(store.path)
        self._closers: list[Callable[[], object]] = []
        weakref.finalize(self, self._engine.dispose)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with _writing(self._engine) as connection:
            yield connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            yield connection

    def lock(self, connection: Connection, *names: str) -> None:
        """A writer already has the whole file."""

    def is_alive(self, worker: str) -> bool:
        return self._presence.is_alive(worker)

    def checkpointer(self, serde: "SerializerProtocol") -> "BaseCheckpointSaver[Any]":
        from studio.runtime.durable.sqlite_checkpoints import FileSaver

        connection = _connect(self._path)
        saver = FileSaver(connection, serde=serde)
        saver.run, saver.is_setup = self.run, True
        self._closers.append(weakref.finalize(self, connection.close))
        return saver

    def delete_checkpoints(self, connection: Connection, thread: str) -> None:
        connection.exec_driver_sql("DELETE FROM checkpoints WHERE thread_id = ?", (thread,))
        connection.exec_driver_sql("DELETE FROM writes WHERE thread_id = ?", (thread,))

    def leave(self) -> None:
        """This folds the log into the file. A later transaction works, but no checkpointer."""
        self._presence.leave()
        while self._closers:
            self._closers.pop()()
        self._engine.dispose()


@contextmanager
def _writing(engine: Engine) -> Iterator[Connection]:
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


def _engine(path: Path, mode: str = "rwc") -> Engine:
    return create_engine(
        "sqlite://",
        creator=partial(_connect, path, mode),
        poolclass=QueuePool,
        max_overflow=-1,
        hide_parameters=True,
    )


def _connect(path: Path, mode: str = "rwc") -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, timeout=BUSY_TIMEOUT_SECONDS, check_same_thread=False, uri=True)
