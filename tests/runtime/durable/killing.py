"""Run as a program: serve a turn in a forked process for each step, and kill it at that step.

A step is the moment after a checkpoint or a node's writes are stored, before or after the ledger
commits, or inside a part of the workflow. Each process is an agent of its own in one database, and
lists its steps in a file of its name. The last of each request lives to the end.
"""

import asyncio
import gc
import itertools
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver

from studio.runtime.durable.postgres import PostgresSession
from studio.runtime.durable.postgres_checkpoints import LinkedSaver
from studio.runtime.durable.sqlite import SqliteSession
from tests.runtime.durable.desk import CALLS, desks
from tests.runtime.serving.calling import Caller


def watch_writes(step):
    def followed(write, name):
        def written(*arguments, **options):
            result = write(*arguments, **options)
            step(name)
            return result

        return written

    def surrounded(writing):
        @contextmanager
        def transaction(session):
            with writing(session) as connection:
                yield connection
                step("uncommitted")
            step("committed")

        return transaction

    for saver in (SqliteSaver, LinkedSaver):
        saver.put = followed(saver.put, "checkpoint")
        saver.put_writes = followed(saver.put_writes, "writes")
    for session in (SqliteSession, PostgresSession):
        session.writing = surrounded(session.writing)


def main(database):
    steps, name, fatal = [], "warm", None

    def step(what):
        steps.append(what)
        if len(steps) == fatal:
            Path(name).write_text(" ".join(steps))
            os.kill(os.getpid(), signal.SIGKILL)

    async def did(what):
        step(what)

    async def live(request):
        app = await make_app(name)
        async with app.router.lifespan_context(app):
            steps.clear()
            if fatal:
                watch_writes(step)
            await Caller(app).send(request, messageId="m")
        Path(name).write_text(" ".join(steps))

    make_app = desks(database, did)
    # What is imported and cached on first use is then there for every fork.
    asyncio.run(live("revised"))
    gc.disable()
    for request in CALLS:
        for fatal in itertools.count(1):
            name = f"{request}-{fatal}"
            if (child := os.fork()) == 0:
                asyncio.run(live(request))
                os._exit(0)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status != -signal.SIGKILL:
                assert status == 0
                break


if __name__ == "__main__":
    main(sys.argv[1])
