"""Where a running turn leaves what it holds, and looks for the decision. It can't make one."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from studio.runtime.verification.review.records import Held, Owner, Review

HELD_CODE = "EXTERNAL_VERIFICATION_REQUIRED"
ID_DIGITS = 16


class Desk(ABC):
    def __init__(self, owner: Owner) -> None:
        self.owner = owner

    def review_id(self, *key: object) -> str:
        """The same whenever this owner comes to the same place, also after a restart."""
        owner = self.owner
        named = json.dumps([owner.agent, owner.task_id, owner.run_id, *map(str, key)])
        return hashlib.sha256(named.encode()).hexdigest()[:ID_DIGITS]

    @abstractmethod
    async def hold(
        self, review_id: str, held: Held, *, kept: bytes | None = None, thread_id: str | None = None
    ) -> None:
        """Put it in the inbox, unless it is there. `kept` is for the holder, and is never shown."""

    @abstractmethod
    async def find(self, review_id: str) -> Review | None: ...

    @abstractmethod
    async def kept(self, review_id: str) -> bytes | None: ...

    @abstractmethod
    async def take(self, review_id: str) -> bool:
        """Say that the decision is being acted on. True for the first who does, and no other."""


_opening: ContextVar[Callable[[], Desk] | None] = ContextVar("desk", default=None)


@contextmanager
def using_desk(opening: Callable[[], Desk]) -> Iterator[None]:
    """`opening` is called only by what may hold, so that other turns load no database."""
    token = _opening.set(opening)
    try:
        yield
    finally:
        _opening.reset(token)


def current_desk() -> Desk:
    """The server's or the Playground's, else one on the store that the environment names."""
    if opening := _opening.get():
        return opening()
    from studio.runtime.durable.desks import configured_desk

    return configured_desk()


def held_notice(review_id: str | None, code: str = HELD_CODE) -> dict[str, Any]:
    """All that a caller learns of a held answer."""
    return {"code": code} if review_id is None else {"code": code, "review_id": review_id}


def awaited_review(notice: object) -> str | None:
    """The review that a question waits for, if it is such a notice."""
    review_id = notice.get("review_id") if isinstance(notice, Mapping) else None
    is_ours = isinstance(notice, Mapping) and notice.get("code") in (HELD_CODE, "REVIEW_PENDING")
    return review_id if is_ours and isinstance(review_id, str) else None
