"""A program's limits on time, cost and failures. Each is checked before the call it governs."""

import math
import time
from collections.abc import Awaitable
from dataclasses import replace

from studio.runtime.models.watching import Watch
from studio.runtime.orchestrator.executor import AgenticExecutor
from studio.runtime.orchestrator.spending import cost_of, watched
from studio.runtime.orchestrator.state import Execution, Step, Work
from studio.runtime.orchestrator.steps.moves import Move, Run
from studio.runtime.serving.turns import TurnFailed

# Waiting for a person happens between steps, or in ones that aren't here.
_PRICED: tuple[Step, ...] = ("control", "revise", "judge")
_TIMED: tuple[Step, ...] = (*_PRICED, "call", "pre_verify", "post_verify", "stop")


async def metered(name: Step, work: Work, run: Run, step: Awaitable[Move]) -> Move:
    """Add what the step took to the execution, in the same write as its result."""
    program = run.plan.programs.get(work.turn.program or "")
    if not (program and name in _TIMED):
        return await step
    bounds = program.executor
    if bounds.max_seconds is None and bounds.max_cost is None:
        return await step
    watch, began = Watch(), time.perf_counter()
    to, work = await (watched(watch, step) if name in _PRICED else step)
    execution = replace(
        work.execution,
        seconds=work.execution.seconds + time.perf_counter() - began,
        cost=work.execution.cost + cost_of(watch, bounds),
    )
    return Move(to, replace(work, execution=execution))


def seconds_left(bounds: AgenticExecutor, execution: Execution) -> float:
    return math.inf if bounds.max_seconds is None else bounds.max_seconds - execution.seconds


def is_spent(bounds: AgenticExecutor, execution: Execution) -> bool:
    return bounds.max_cost is not None and execution.cost >= bounds.max_cost


def require_within_limits(bounds: AgenticExecutor, execution: Execution) -> None:
    if seconds_left(bounds, execution) <= 0:
        raise out_of_time(bounds)
    if is_spent(bounds, execution):
        message = "The agent found no answer within its cost limit."
        raise TurnFailed(message, code="AGENTIC_COST_LIMIT")
    if most := bounds.max_repeated_failures:
        latest = execution.observations[-most:]
        if len(latest) == most and all(each.result is None for each in latest):
            message = f"The agent gave up, as {most} of its steps in a row had failed."
            raise TurnFailed(message, code="AGENTIC_REPEATED_FAILURE")


def out_of_time(bounds: AgenticExecutor) -> TurnFailed:
    message = f"The agent found no answer in {bounds.max_seconds:g} seconds."
    return TurnFailed(message, code="AGENTIC_TIME_LIMIT")
