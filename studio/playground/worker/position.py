"""Saying where the project's code is while it runs, so that a hang shows its line."""

import asyncio
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress

from studio.playground.protocol import Busy, Place
from studio.playground.worker.channel import Send
from studio.playground.worker.code import ProjectCode

INTERVAL_SECONDS = 0.25

_Stack = list[tuple[str, int]]


def report_position(code: ProjectCode, loop: asyncio.AbstractEventLoop, send: Send) -> None:
    def report() -> None:
        last: Place | None = None
        while True:
            time.sleep(INTERVAL_SECONDS)
            # The set of tasks may change under us; the next look will do.
            with suppress(RuntimeError):
                place = next(filter(None, map(code.place, _stacks(loop))), None)
                if place != last:
                    send(Busy(last := place))

    threading.Thread(target=report, daemon=True).start()


def _stacks(loop: asyncio.AbstractEventLoop) -> Iterator[_Stack]:
    """What the flow waits for comes before the background threads that the project may keep."""
    frames = sys._current_frames()
    threads = sorted(threading.enumerate(), key=lambda thread: thread.daemon)
    stacks = [
        (thread.daemon, [(f.f_code.co_filename, line) for f, line in traceback.walk_stack(frame)])
        for thread in threads
        if (frame := frames.get(thread.ident or 0))
    ]
    yield from (stack[::-1] for background, stack in stacks if not background)
    yield from (list(_awaited(task.get_coro())) for task in asyncio.all_tasks(loop))
    yield from (stack[::-1] for background, stack in stacks if background)


def _awaited(coroutine: object) -> Iterator[tuple[str, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame.f_code.co_filename, frame.f_lineno
        coroutine = getattr(coroutine, "cr_await", None)
