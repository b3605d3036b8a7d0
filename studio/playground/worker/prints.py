"""Telling which visit printed what. All of it still goes to the run's log."""

import io
import sys
from collections import Counter

from studio.playground.protocol import Printed, VisitKey
from studio.playground.worker.channel import Send
from studio.playground.worker.visits import current_visit

MAX_CHARACTERS = 20_000


def attribute_prints(send: Send) -> None:
    """Hook the streams in place, as a logging handler of a preloaded library already holds one."""
    sent: Counter[VisitKey] = Counter()

    def hook(stream: io.TextIOWrapper) -> None:
        write = stream.write

        def write_and_tell(text: str) -> int:
            written = write(text)
            visit = current_visit()
            if visit and text and (room := MAX_CHARACTERS - sent[visit]) > 0:
                sent[visit] += len(text)
                note = "\n[The rest is in the run's output]" if len(text) >= room else ""
                send(Printed(visit, text[:room] + note))
            return written

        stream.write = write_and_tell  # type: ignore[method-assign]

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            hook(stream)
