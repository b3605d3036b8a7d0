"""Loading a flow once, and running the cases that Studio sends, each as a task of one loop."""

import asyncio
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from contextvars import Context, copy_context
from pathlib import Path
from typing import NoReturn

from studio.playground.protocol import (
    Begin,
    Dataset,
    Event,
    InCase,
    Ready,
    Step,
    Stop,
    Stopped,
    Strayed,
    Supply,
    VisitKey,
)
from studio.playground.worker.capture import serving
from studio.playground.worker.cases.calls import intercept_children, intercept_tools
from studio.playground.worker.cases.line import Line, current_line
from studio.playground.worker.cases.reading import report_reading
from studio.playground.worker.cases.turns import CaseExecution
from studio.playground.worker.channel import Channel
from studio.playground.worker.code import ProjectCode
from studio.playground.worker.listening import listening
from studio.playground.worker.loading import import_entry
from studio.playground.worker.prints import attribute_prints
from studio.runtime.evaluation.identity import policy_of
from studio.runtime.evaluation.spec import read_spec
from studio.runtime.models.endpoints import connections
from studio.runtime.tracing import EvaluationReport

# A sync node holds one while its evaluators run, and the loop's own pool has as few as five.
MAX_THREADS = 1024
_COLLECTOR_THRESHOLDS = (10_000, 2, 2)


def host_cases(
    order: Dataset, code: ProjectCode, channel: Channel, loop: asyncio.AbstractEventLoop
) -> NoReturn:
    """Raise if the flow can't be loaded. Otherwise Studio ends the process."""
    host = _Host(order, code, channel, loop)
    channel.follow(host.take)
    loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS))
    connections.default_limit = max(connections.default_limit, order.concurrency)
    intercept_tools(host.line_of)
    attribute_prints(host.pass_on)
    report_reading(code.root, channel.send)
    entry = import_entry(order.flow)
    os.environ.pop("STUDIO_EVALUATION", None)
    with listening(host.hear_score, host.pass_on, host.visit_at):
        hosting = loop.create_task(host.run(entry))
        while not hosting.done():
            # asyncio lets these two out of the loop, besides failing the task that raised them.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_until_complete(hosting)
    raise hosting.exception() or RuntimeError("The cases' loop was stopped.")


class _Host:
    def __init__(
        self, order: Dataset, code: ProjectCode, channel: Channel, loop: asyncio.AbstractEventLoop
    ) -> None:
        self._order, self._code, self._send, self._loop = order, code, channel.send, loop
        self._entry: object = None
        self._variables = Context()
        self._has_begun = False
        self._cases: dict[str, CaseExecution] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def run(self, entry: object) -> None:
        async with AsyncExitStack() as stack:
            if self._order.flow.served:
                entry = await stack.enter_async_context(serving(entry, self._order.flow.file))
            self._entry, self._variables = entry, copy_context()
            intercept_children(self.line_of)
            # What is loaded by now stays, and each case makes thousands of short-lived objects.
            gc.freeze()
            gc.set_threshold(*_COLLECTOR_THRESHOLDS)
            self._send(Ready(self._policies()))
            await asyncio.Event().wait()

    def take(self, step: Step) -> None:
        """Not on the loop, which a sync call of a tool may block while it waits for its output."""
        case = self._cases.get(step.run_id)
        match step:
            case Begin():
                self._has_begun = True
                line = Line(step, self._send)
                case = self._cases[step.run_id] = CaseExecution(self._order.flow, line, self._code)
                self._loop.call_soon_threadsafe(self._begin, case, context=self._variables.copy())
            case Supply() if case:
                case.line.supply(step.call, step.value)
            case Stop():
                if case:
                    case.line.close()
                    self._cases.pop(step.run_id, None)
                self._loop.call_soon_threadsafe(self._stop, step.run_id)

    def line_of(self, tool: str) -> Line | None:
        if (line := self._line()) or not self._has_begun:
            return line
        self._send(Strayed(tool))
        raise asyncio.CancelledError

    def pass_on(self, event: Event) -> None:
        if line := self._line():
            line.send(event)

    def hear_score(self, report: EvaluationReport) -> None:
        if case := self._case():
            case.hear_score(report)
        elif self._has_begun and self._line() is None:
            self._send(Strayed(report.name))

    def visit_at(self, namespace: str) -> VisitKey:
        return case.visit_at(namespace) if (case := self._case()) else ("", 1)

    def _case(self) -> CaseExecution | None:
        return self._cases.get(line.order.run_id) if (line := self._line()) else None

    def _line(self) -> Line | None:
        """A thread that the project starts has no context variables, and may be any case's."""
        if line := current_line.get():
            return line
        cases = list(self._cases.values())
        return cases[0].line if len(cases) == 1 else None

    def _begin(self, case: CaseExecution) -> None:
        run_id = case.line.order.run_id

        def forget(_: object) -> None:
            case.line.close()
            self._cases.pop(run_id, None)
            del self._tasks[run_id]

        current_line.set(case.line)
        self._tasks[run_id] = self._loop.create_task(case.play(self._entry))
        self._tasks[run_id].add_done_callback(forget)

    def _stop(self, run_id: str) -> None:
        if task := self._tasks.get(run_id):
            task.cancel()
        # Only once the task has had its turn: it may swallow the cancellation, and block the loop.
        self._loop.call_later(0.01, self._send, InCase(run_id, Stopped()))

    def _policies(self) -> dict[str, tuple[str, str]]:
        order = self._order
        files = [str(Path(order.root, file)) for file in (order.policy, order.flow.file)]
        found = {}
        for module in list(sys.modules.values()):
            # Not through the module's own lookup, which would load a lazy one.
            with suppress(AttributeError, TypeError, ValueError):
                names = object.__getattribute__(module, "__dict__")
                for ref in order.refs if names.get("__file__") in files else ():
                    if ref in names:
                        spec = read_spec(names[ref])
                        found[ref] = spec.name, policy_of(spec).id
        return found
