"""The store in PostgreSQL, which any number of replicas may share.

A worker has one connection. It holds the advisory lock that shows the worker to be alive, and it
carries all of the worker's writes. So by the time that another can find the lock free, the worker
can no longer write.
"""

import hashlib
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import psycopg
from sqlalchemy import BigInteger, Connection, func, literal, select
from sqlalchemy.exc import DBAPIError

from studio.runtime.durable import tables
from studio.runtime.durable.errors import Fenced, StoreError
from studio.runtime.durable.extras import require_extra
from studio.runtime.durable.postgres_link import SCHEMA, Address, Link
from studio.runtime.durable.store import Session, Store, Upgrade

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.checkpoint.serde.base import SerializerProtocol

_WAITING_SECONDS = 0.05
_TABLE_NAMES = f"SELECT tablename FROM pg_tables WHERE schemaname = '{SCHEMA}'"
_CHECKPOINTS = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
_CHECKPOINTER_TABLES = (*_CHECKPOINTS, "checkpoint_migrations")


class PostgresStore(Store):
    kind = "postgresql"

    def __init__(self, url: str, source: str) -> None:
        self._address = Address(url, source)
        super().__init__(self._address.name)

    def check(self) -> None:
        _saver_class()
        with self._opened() as link:
            self._require_upgraded(link)
        link.close()

    def upgrade(self) -> Upgrade:
        _saver_class()
        with self._opened() as link, link.used() as connection:
            # Not a blocking call: the holder's CREATE INDEX CONCURRENTLY would wait for it.
            while not connection.scalar(select(func.pg_try_advisory_lock(_key("upgrade")))):
                time.sleep(_WAITING_SECONDS)
            previous, is_current = self._standing(link)
            if not is_current:
                # IF NOT EXISTS would need the right to make schemas, even for one that is there.
                if connection.scalar(select(func.to_regnamespace(SCHEMA))) is None:
                    connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
                _saver_class()(link.raw).setup()
            with link.raw.transaction():
                if previous is None:
                    tables.create(connection)
                elif previous < tables.VERSION:
                    tables.migrate(connection, previous)
        link.close()
        return Upgrade(previous, tables.VERSION, changed=not is_current)

    def join(self) -> Session:
        with self._opened() as link:
            self._require_upgraded(link)
            return PostgresSession(self, link)

    @contextmanager
    def visiting(self, *, writing: bool = False) -> Iterator[Connection | None]:
        with self._opened() as link, link.used() as connection, link.raw.transaction():
            yield connection if self._version(link) == tables.VERSION else None
        link.close()

    def require_tables(self) -> None:
        with self._opened() as link:
            if (version := self._version(link)) != tables.VERSION:
                raise self._not_upgraded(version)
        link.close()

    @contextmanager
    def _opened(self) -> Iterator[Link]:
        """A new link, which is closed if the block fails."""
        try:
            link = Link(self._address)
            try:
                yield link
            except BaseException:
                link.close()
                raise
        except (psycopg.Error, DBAPIError) as error:
            cause = " ".join(str(getattr(error, "orig", error)).partition("\nLINE ")[0].split())
            raise StoreError(f"Can't use {self.name}: {cause}") from None

    def _require_upgraded(self, link: Link) -> None:
        version, is_current = self._standing(link)
        if not is_current:
            raise self._not_upgraded(version)

    def _not_upgraded(self, version: int | None) -> StoreError:
        lacks = "has no tables for tasks yet" if version is None else "has older tables"
        return StoreError(
            f"Can't serve from {self.name}: it {lacks}. With STUDIO_DATABASE_URL naming it, "
            "run this in the app's environment: studio db upgrade"
        )

    def _standing(self, link: Link) -> tuple[int | None, bool]:
        """The version of our tables, and whether they and LangGraph's are all up to date."""
        if (version := self._version(link)) != tables.VERSION:
            return version, False
        with link.used() as connection:
            steps = connection.exec_driver_sql("SELECT count(*) FROM checkpoint_migrations")
            return version, steps.scalar_one() >= len(_saver_class().MIGRATIONS)

    def _version(self, link: Link) -> int | None:
        if (encoding := link.raw.info.parameter_status("server_encoding")) != "UTF8":
            raise StoreError(
                f"Can't use {self.name}: its encoding is {encoding}. Make one with ENCODING 'UTF8'."
            )
        with link.used() as connection:
            names = set(connection.exec_driver_sql(_TABLE_NAMES).scalars())
            if tables.version.name not in names:
                if others := sorted(names & tables.metadata.tables.keys()):
                    raise StoreError(
                        f"Can't use {self.name}: its schema {SCHEMA} is damaged or another "
                        f"program's, as it has the table {others[0]} and states no version. "
                        "Nothing was changed."
                    )
                return None
            if (version := self._readable(connection)) == tables.VERSION:
                self._require_whole(names, _CHECKPOINTER_TABLES)
            return version


class PostgresSession(Session):
    def __init__(self, store: Store, link: Link) -> None:
        super().__init__(store, uuid.uuid4().hex)
        self._link = link
        with link.used() as connection:
            connection.execute(select(func.pg_advisory_lock(_key(f"worker {self.worker}"))))

    @property
    def lost(self) -> bool:
        return self._link.raw.closed

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._link.used() as connection, self._link.raw.transaction():
            yield connection

    def reading(self) -> AbstractContextManager[Connection]:
        return self._link.used()

    def lock(self, connection: Connection, *names: str) -> None:
        for name in names:
            connection.execute(select(func.pg_advisory_xact_lock(_key(name))))

    def is_alive(self, worker: str) -> bool:
        # Shared, so that two who ask at once don't take each other for the worker.
        is_free = func.pg_try_advisory_xact_lock_shared(_key(f"worker {worker}"))
        with self._link.used() as connection:
            return worker == self.worker or not connection.scalar(select(is_free))

    def checkpointer(self, serde: "SerializerProtocol") -> "BaseCheckpointSaver[Any]":
        from studio.runtime.durable.postgres_checkpoints import LinkedSaver

        saver = LinkedSaver(self._link, serde)
        saver.run = self.run
        return saver

    def delete_checkpoints(self, connection: Connection, thread: str) -> None:
        for table in _CHECKPOINTS:
            connection.exec_driver_sql(f"DELETE FROM {table} WHERE thread_id = %s", (thread,))

    def leave(self) -> None:
        with self._link.turn:
            # The server would free a closed connection's locks only a moment later.
            with suppress(Fenced), self._link.used() as connection:
                connection.execute(select(func.pg_advisory_unlock_all()))
            self._link.close()


def _saver_class() -> "type[PostgresSaver]":
    """Loaded on demand: whoever only reads the inbox has no use for LangGraph."""
    require_extra("postgres", "langgraph.checkpoint.postgres")
    from langgraph.checkpoint.postgres import PostgresSaver

    return PostgresSaver


def _key(name: str) -> Any:
    digest = hashlib.sha256(f"{SCHEMA} {name}".encode()).digest()
    return literal(int.from_bytes(digest[:8], signed=True), BigInteger)
