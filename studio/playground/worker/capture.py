"""Getting at the agent that a program is about to serve, before it binds or opens anything."""

import asyncio
import inspect
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from studio.playground.protocol import Place
from studio.playground.worker.code import RunProblem
from studio.runtime.serving.definition import ServedAgent, capturing

CLEAN_UP_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Reached:
    served: ServedAgent
    frames: list[tuple[str, int | None]]
    """The way to the server's call, outermost first."""


def _reached(served: ServedAgent) -> Reached:
    return Reached(served, [(frame.filename, frame.lineno) for frame in traceback.extract_stack()])


def begin(start: Callable[[], object]) -> object:
    """The agent, if `start` reaches its server's call. Else what it returned, for `serving`."""
    found: list[Reached] = []

    async def note(served: ServedAgent) -> None:
        found.append(_reached(served))

    # The program may swallow the exception that stops it, or turn it into another.
    with capturing(note):
        try:
            made = start()
        except BaseException:
            if not found:
                raise
    return found[0] if found else made


@asynccontextmanager
async def serving(begun: object, file: str) -> AsyncIterator[Reached]:
    """A coroutine waits in its server's call meanwhile, so what it has opened stays open."""
    if isinstance(begun, Reached):
        yield begun
        return
    reached: asyncio.Future[Reached] = asyncio.get_running_loop().create_future()
    done = asyncio.Event()

    async def hold(served: ServedAgent) -> None:
        if not reached.done():
            reached.set_result(_reached(served))
        await done.wait()

    with capturing(hold):
        program = asyncio.ensure_future(_go_on(begun))
        either: list[asyncio.Future[Any]] = [reached, program]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not reached.done():
            program.result()
            message = f"{file} ran without reaching its create_server or build_orchestrator_app."
            raise RunProblem("flow_not_found", message, Place(file, 1))
        try:
            yield reached.result()
        finally:
            done.set()
            await asyncio.wait([program], timeout=CLEAN_UP_SECONDS)
            with suppress(asyncio.InvalidStateError, asyncio.CancelledError):
                program.exception()  # Or asyncio would log the one that stopped it.


async def _go_on(begun: object) -> None:
    if inspect.isawaitable(begun):
        await begun
    elif isinstance(begun, AbstractAsyncContextManager):
        async with begun:
            pass
