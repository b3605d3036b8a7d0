"""A turn's desk on a durable store."""

import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection

from studio.runtime.durable.errors import StoreError
from studio.runtime.durable.location import URL_VARIABLE, configured_store
from studio.runtime.durable.reviews import ReviewRows
from studio.runtime.durable.store import Store
from studio.runtime.verification.review.desk import Desk
from studio.runtime.verification.review.records import Held, Owner, Review

T = TypeVar("T")


class StoreDesk(Desk):
    """`writing` opens a transaction, and `run` takes blocking work off the event loop."""

    def __init__(
        self,
        owner: Owner,
        writing: Callable[[], AbstractContextManager[Connection]],
        run: Callable[[Callable[[], Any]], Awaitable[Any]],
    ) -> None:
        super().__init__(owner)
        self._writing = writing
        self._run = run

    async def hold(
        self, review_id: str, held: Held, *, kept: bytes | None = None, thread_id: str | None = None
    ) -> None:
        owner = replace(self.owner, thread_id=self.owner.thread_id or thread_id)
        await self._done(lambda rows: rows.add(review_id, owner, held, kept))

    async def find(self, review_id: str) -> Review | None:
        return await self._done(lambda rows: rows.get(review_id))

    async def kept(self, review_id: str) -> bytes | None:
        return await self._done(lambda rows: rows.kept(review_id))

    async def take(self, review_id: str) -> bool:
        return await self._done(lambda rows: rows.take(review_id))

    async def _done(self, work: Callable[[ReviewRows], T]) -> T:
        def transaction() -> T:
            with self._writing() as connection:
                return work(ReviewRows(connection))

        done: T = await self._run(transaction)
        return done


def visitors_desk(store: Store, owner: Owner) -> Desk:
    """For a program that is no worker of the store, and keeps no connection to it."""

    @contextmanager
    def writing() -> Iterator[Connection]:
        for _ in range(2):
            with store.visiting(writing=True) as connection:
                if connection is not None:
                    yield connection
                    return
            store.require_tables()
        raise StoreError(f"The tables in {store.name} went away as they were made.")

    return StoreDesk(owner, writing, store.run)


def configured_desk() -> Desk:
    return visitors_desk(_store(os.environ.get(URL_VARIABLE), Path.cwd(), os.getpid()), Owner())


@lru_cache(maxsize=8)
def _store(*where: object) -> Store:
    """One for each setting, folder and process, as a store has a thread."""
    return configured_store(None)
