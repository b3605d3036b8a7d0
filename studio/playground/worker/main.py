"""The worker's life: greet, read one request, run it, report, exit."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path

from studio.playground.protocol import VERSION, Ended, Hello
from studio.playground.worker.channel import Channel
from studio.playground.worker.code import ProjectCode
from studio.playground.worker.position import report_position


def main() -> None:
    channel = Channel()
    channel.send(Hello(VERSION))
    request = channel.receive()
    code = ProjectCode(Path(request.root))
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        # Before the project is on the path, where a file of its own could pass for a library.
        from studio.playground.worker.execution import execute

        code.take_over_imports(request.import_roots, channel.send)
        report_position(code, loop, channel.send)
        ended = execute(request, code, loop, channel.send)
    except BaseException as error:
        ended = Ended("failed", failure=code.failure(error))
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    channel.send(ended)
    # A thread that the project left running must not keep the run open.
    os._exit(0)
