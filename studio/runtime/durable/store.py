"""The SQLite file: its version, transactions, workers and checkpoints.

All that is particular to SQLite is here and in `presence` and `checkpoints`.
"""

import asyncio
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver
from sqlalchemy import Connection, QueuePool, create_engine, inspect, select
from sqlalchemy.exc import DBAPIError

from studio.runtime.durable import tables
from studio.runtime.durable.checkpoints import ThreadedSaver
from studio.runtime.durable.errors import StoreError
from studio.runtime.durable.presence import Presence

BUSY_TIMEOUT_SECONDS = 30

T = TypeVar("T")


class Store:
    """Making one checks the file and leaves nothing open, so a server may fork afterwards."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._closers: list[Callable[[], object]] = []
        self._thread = ThreadPoolExecutor(1, "studio-store")
        self._engine = create_engine(
            "sqlite://",
            creator=partial(_connect, path),
            poolclass=QueuePool,
            max_overflow=-1,
            hide_parameters=True,
        )
        weakref.finalize(self, self._engine.dispose)
        try:
            with FileLock(f"{path}.lock"):
                self._prepare()
        except (DBAPIError, sqlite3.Error, OSError) as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            raise StoreError(f"Can't use {path} for tasks: {cause}.") from None
        finally:
            self.close()

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Off the event loop, on a thread that no agent can hold up."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction in which what was read stays true. It is on disk when the block ends."""
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            yield connection

    def join(self) -> Presence:
        return Presence(Path(f"{self.path}.workers"))

    def checkpointer(self, serde: SerializerProtocol) -> BaseCheckpointSaver[Any]:
        connection = _connect(self.path)
        saver = ThreadedSaver(connection, serde, self._thread)
        saver.is_setup = True
        self._closers.append(weakref.finalize(self, connection.close))
        return saver

    def delete_checkpoints(self, connection: Connection, thread: str) -> None:
        """In the caller's transaction, which the checkpointer's own method can't join."""
        connection.exec_driver_sql("DELETE FROM checkpoints WHERE thread_id = ?", (thread,))
        connection.exec_driver_sql("DELETE FROM writes WHERE thread_id = ?", (thread,))

    def close(self) -> None:
        """Fold the log into the file. A later transaction works, but no earlier checkpointer."""
        while self._closers:
            self._closers.pop()()
        self._engine.dispose()

    def _prepare(self) -> None:
        if not self.path.exists():
            # It will hold what callers said.
            self.path.touch(mode=0o600)
        with self.writing() as connection:
            if names := inspect(connection).get_table_names():
                self._require_our_version(connection, names)
            else:
                tables.metadata.create_all(connection)
                connection.execute(tables.version.insert().values(version=tables.VERSION))
        with closing(_connect(self.path)) as checkpoints:
            # This also turns the write-ahead log on.
            SqliteSaver(checkpoints).setup()

    def _require_our_version(self, connection: Connection, names: list[str]) -> None:
        if tables.version.name not in names:
            raise StoreError(f"{self.path} is another program's database. Name a file of its own.")
        found = connection.scalar(select(tables.version.c.version))
        if found != tables.VERSION:
            raise StoreError(
                f"{self.path} has version {found}, and this release reads version "
                f"{tables.VERSION}. Upgrade Flow Eval Studio. The file was not changed."
            )


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, check_same_thread=False)
