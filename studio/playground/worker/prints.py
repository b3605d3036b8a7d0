"""Telling which visit printed what. All of it still goes to the run's log."""

import io
import sys

from studio.playground.protocol import Printed
from studio.playground.worker.channel import Send
from studio.playground.worker.visits import count_printed

MAX_CHARACTERS = 20_000


def attribute_prints(send: Send) -> None:
    """Hook the streams in place, as a logging handler of a preloaded library already holds one."""

    def hook(stream: io.TextIOWrapper) -> None:
        write = stream.write

        def write_and_tell(text: str) -> int:
            written = write(text)
            visit, before = count_printed(len(text))
            if visit and text and (room := MAX_CHARACTERS - before) > 0:
                note = "\n[The rest is in the run's output]" if len(text) >= room else ""
                send(Printed(visit, text[:room] + note))
            return written

        stream.write = write_and_tell  # type: ignore[method-assign]

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            hook(stream)
