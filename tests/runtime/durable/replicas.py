"""Run as a program: two processes serve one workflow from one database, each on its own socket.

Each part that runs is listed in `done` with its process's id. The evaluator waits for `go`.
"""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn

from tests.runtime.durable.desk import desks


async def did(what):
    with Path("done").open("a") as done:
        done.write(f"{what} {os.getpid()}\n")
    while what == "evaluator" and not Path("go").exists():
        await asyncio.sleep(0.01)


if __name__ == "__main__":
    database, *descriptors = sys.argv[1:]
    app = asyncio.run(desks(database, did)("desk"))
    listener = socket.socket(fileno=int(descriptors[os.fork() == 0]))
    uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None)).run([listener])
