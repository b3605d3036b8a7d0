"""What a database must provide: its tables, and a session for each worker that joins it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from sqlalchemy import Connection, select

from studio.runtime.durable import tables
from studio.runtime.durable.errors import StoreError

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.serde.base import SerializerProtocol

T = TypeVar("T")


class Upgrade(NamedTuple):
    previous_version: int | None
    """None if there were no tables."""
    version: int
    changed: bool


class Store(ABC):
    """It keeps nothing open until a worker joins, so a server may fork after `check`."""

    kind: str

    def __init__(self, name: str) -> None:
        self.name = name
        """For messages. It holds no password."""
        self._thread = ThreadPoolExecutor(1, "studio-store")

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Off the event loop, on a thread that no agent can hold up."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    @abstractmethod
    def check(self) -> None:
        """Raise StoreError unless a server can start on it."""

    @abstractmethod
    def upgrade(self) -> Upgrade:
        """Make its tables, or bring them up to this release. Safe to repeat, and to race."""

    @abstractmethod
    def join(self) -> "Session":
        """Become a new worker."""

    @abstractmethod
    def visiting(self, *, writing: bool = False) -> AbstractContextManager[Connection | None]:
        """One transaction, for someone who is no worker. None unless the tables are current.

        It needs none of LangGraph, and neither does `require_tables`.
        """

    @abstractmethod
    def require_tables(self) -> None:
        """Make our own tables current where an app may, and else raise StoreError."""

    def _readable(self, connection: Connection) -> int:
        """The version of the tables, if this release knows it."""
        version = connection.scalar(select(tables.version.c.version))
        if not isinstance(version, int) or version < 1:
            raise self._damaged("it states no version")
        if version > tables.VERSION:
            raise StoreError(
                f"Can't use {self.name}: it has version {version}, and this release reads version "
                f"{tables.VERSION}. Upgrade Flow Eval Studio. Nothing was changed."
            )
        return version

    def _require_whole(
        self, names: Collection[str], checkpointer_tables: Sequence[str] = ()
    ) -> None:
        """`names` are the tables of a database that says it is current."""
        if lost := [
            name for name in (*tables.metadata.tables, *checkpointer_tables) if name not in names
        ]:
            raise self._damaged(f"its table {lost[0]} is missing")

    def _damaged(self, sign: str) -> StoreError:
        return StoreError(
            f"Can't use {self.name}: it is damaged ({sign}). Put back a copy of it, or start anew "
            "with another. Nothing was changed."
        )


class Session(ABC):
    """One worker's hold on a store. The others take it for alive as long as this lasts."""

    def __init__(self, store: Store, worker: str) -> None:
        self.worker = worker
        self.run = store.run

    @property
    def lost(self) -> bool:
        """Whether it has ended under a living worker. It never comes back, and raises Fenced."""
        return False

    @abstractmethod
    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction. What it reads for update, or under `lock`, stays true until it ends."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def lock(self, connection: Connection, *names: str) -> None:
        """Keep other transactions that lock these names waiting, for rows that may not exist."""

    @abstractmethod
    def is_alive(self, worker: str) -> bool: ...

    @abstractmethod
    def checkpointer(self, serde: "SerializerProtocol") -> "BaseCheckpointSaver[Any]": ...

    @abstractmethod
    def delete_checkpoints(self, connection: Connection, thread: str) -> None:
        """In the caller's transaction, which the checkpointer's own method can't join."""

    @abstractmethod
    def leave(self) -> None: ...
