"""Two processes that serve one app from one database, each on its own socket.

Each part that runs is listed in `done` with its process's id. The evaluator waits for `go`.
"""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from langgraph.graph import START, MessagesState, StateGraph

from studio.runtime import create_server
from studio.runtime.serving import agent_card
from tests.runtime.durable.desk import desks

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])}


@contextmanager
def two_replicas(app, database):
    """Their URLs, and the id of the first one's process."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        given, urls = [a.fileno(), b.fileno()], []
        for each in (a, b):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            urls.append(f"http://127.0.0.1:{each.getsockname()[1]}")
        command = [sys.executable, "-m", __name__, app, database, *map(str, given)]
        leader = subprocess.Popen(command, env=ENVIRONMENT, pass_fds=given, start_new_session=True)
    with leader:
        try:
            yield urls, leader.pid
        finally:
            os.killpg(leader.pid, signal.SIGKILL)


def done():
    lines = Path("done").read_text().split("\n")[:-1] if Path("done").exists() else []
    return [(what, int(pid)) for what, pid in map(str.split, lines)]


async def did(what):
    with Path("done").open("a") as listed:
        listed.write(f"{what} {os.getpid()}\n")
    while what == "evaluator" and not Path("go").exists():
        await asyncio.sleep(0.01)


def recital(database):
    """A flow of two steps, which answers with all that its conversation has answered, and more."""

    async def begin(state):
        await did(f"begin:{state['messages'][-1].text}")
        await asyncio.sleep(0.02)

    async def answer(state):
        asked = state["messages"][-1].text
        earlier = [each.text for each in state["messages"] if each.type == "ai"]
        await did(f"answer:{asked}")
        return {"messages": [("ai", " ".join([*earlier[-1:], asked]))]}

    flow = StateGraph(MessagesState).add_sequence([begin, answer]).add_edge(START, "begin")
    return create_server(card=agent_card("recital"), agent=flow.compile(), database=database)


if __name__ == "__main__":
    name, database, *descriptors = sys.argv[1:]
    app = asyncio.run(recital(database) if name == "recital" else desks(database, did)(name))
    own, other = map(int, descriptors if os.fork() else reversed(descriptors))
    os.close(other)
    uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None)).run([socket.socket(fileno=own)])
