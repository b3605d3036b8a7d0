"""Calling a user's code, sync or async, without blocking the event loop."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import Context, copy_context
from typing import Any

from studio.runtime.evaluation.outputs import RuntimeOutput
from studio.runtime.evaluation.workers import DaemonExecutor

# The loop's own pool has as few as five threads, and a hung one would hold up the process's exit.
_pool = DaemonExecutor()
_END = object()


async def called(function: Callable[[Any], object], argument: object) -> Any:
    result: Any
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        result = function(argument)
    else:
        result = await _on_thread(copy_context(), lambda: _call(function, argument))
    return await result if inspect.isawaitable(result) else result


async def iterated(items: Iterator[object]) -> AsyncIterator[object]:
    # One context for all steps: the generator may keep an `observe` block open across a yield.
    variables = copy_context()
    steps = _with_what_it_returns(items)
    while (item := await _on_thread(variables, lambda: next(steps, _END))) is not _END:
        yield item


def _with_what_it_returns(items: Any) -> Iterator[object]:
    returned = yield from items
    # As a whole answer, and not as one more piece.
    yield RuntimeOutput(returned) if isinstance(returned, str) else returned


async def _on_thread(variables: Context, work: Callable[[], object]) -> object:
    return await asyncio.get_running_loop().run_in_executor(_pool, variables.run, work)


def _call(function: Callable[[Any], object], argument: object) -> object:
    try:
        return function(argument)
    except StopIteration as error:
        # A future can't carry this one, and whoever awaits it would wait for ever.
        raise RuntimeError("The agent raised StopIteration.") from error
