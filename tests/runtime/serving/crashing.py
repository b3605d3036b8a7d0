"""Run as a program: serve one message in a forked process for each step, and kill it at that step.

A step is the moment before or after a write to the store, or a call of the agent, the evaluator or
the trace backend. It prints the folder of each killed process.
"""

import asyncio
import itertools
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

from studio.runtime import create_server
from studio.runtime.durable.sqlite import SqliteSession
from studio.runtime.evaluation import RuntimeOutput, evaluator
from studio.runtime.serving import agent_card
from studio.runtime.serving.sdk import require_sdk
from studio.runtime.tracing import JsonlBackend, set_trace_backend
from tests.runtime.serving.calling import Caller


def make_app(folder, background, step=lambda name: None):
    def agent(request):
        with (folder / "runs").open("a") as runs:
            runs.write("x")
        step("agent")
        return RuntimeOutput("an answer")

    @evaluator("whole")
    def whole(context):
        step("evaluator")
        return (context.input_text, context.output.text) == ("hi", "an answer")

    return create_server(
        card=agent_card("fragile"),
        agent=agent,
        evaluators=[whole],
        evaluator_background=background,
        database=folder / "durable.db",
    )


async def live_until(fatal, folder, background):
    steps, armed = itertools.count(), []

    def step(name):
        if armed and next(steps) == fatal:
            (folder / "step").write_text(name)
            os.kill(os.getpid(), signal.SIGKILL)

    class Backend(JsonlBackend):
        def on_score(self, score):
            step("score not sent")
            super().on_score(score)
            step("score queued")
            self.flush()
            step("score written")

    @contextmanager
    def writing(session, original=SqliteSession.writing):
        with original(session) as connection:
            yield connection
            step("uncommitted")
        step("committed")

    SqliteSession.writing = writing
    set_trace_backend(Backend(folder / "traces.jsonl"))
    app = await make_app(folder, background, step)
    async with app.router.lifespan_context(app):
        armed.append(True)
        await Caller(app).send(messageId="m")


def main(root, background):
    for fatal in itertools.count():
        folder = root / f"{background}-{fatal}"
        folder.mkdir()
        if (child := os.fork()) == 0:
            asyncio.run(live_until(fatal, folder, background))
            os._exit(0)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
            return
        print(folder, flush=True)


if __name__ == "__main__":
    require_sdk()
    import studio.runtime.serving.protocol.app  # noqa: F401 - once, for all the forks

    main(Path(sys.argv[1]), False)
    main(Path(sys.argv[1]), True)
