"""The answer so far of a running turn, for any number of listeners."""

import asyncio
from collections.abc import AsyncIterator
from typing import NamedTuple

from studio.runtime.serving.parts import sendable_text


class Piece(NamedTuple):
    text: str
    continues: bool
    """False if it replaces what came before."""


class Draft:
    """A slow or late listener gets longer pieces, and nothing is queued for it."""

    def __init__(self) -> None:
        self._id: str | None = None
        self._tokens: list[str] = []
        self._closed = False
        self._changed = asyncio.Event()

    def add(self, draft_id: str, text: str) -> None:
        if draft_id != self._id:
            self._id, self._tokens = draft_id, []
        self._tokens.append(sendable_text(text))
        self._wake()

    def close(self) -> None:
        self._closed = True
        self._wake()

    async def pieces(self) -> AsyncIterator[Piece]:
        tokens, told = self._tokens, 0
        while True:
            if tokens is not self._tokens:
                tokens, told = self._tokens, 0
            if news := tokens[told:]:
                yield Piece("".join(news), continues=told > 0)
                told += len(news)
            elif self._closed:
                return
            else:
                await self._changed.wait()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
