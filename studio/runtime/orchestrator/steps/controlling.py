"""Asking the controller for a program's next step, or for its one revision."""

import asyncio
import uuid
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from studio.runtime.bounded_json import bounded_text
from studio.runtime.models.errors import (
    ContextExceededError,
    InvalidReplyError,
    ModelError,
    NotConfiguredError,
    RateLimitedError,
    RegistryError,
    UnavailableError,
    UnreachableError,
)
from studio.runtime.orchestrator.completion.termination import reason_of_answer
from studio.runtime.orchestrator.controller import CallTool, ControllerState, Finish, next_action
from studio.runtime.orchestrator.plan import Program
from studio.runtime.orchestrator.state import Call, Execution, GateCheckpoint, Observed, Work
from studio.runtime.orchestrator.steps.limits import (
    out_of_time,
    require_within_limits,
    seconds_left,
)
from studio.runtime.orchestrator.steps.moves import HOW_TO_RETRY, Move, Run, logger
from studio.runtime.orchestrator.steps.snapshots import reconciled
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.tracing.spans import observe

_PASSING = (RateLimitedError, RegistryError, TimeoutError, UnavailableError, UnreachableError)


async def control(work: Work, run: Run) -> Move:
    program, execution = run.program(work), work.execution
    bounds = program.executor
    if execution.steps >= bounds.max_steps:
        raise _past_limit("AGENTIC_STEP_LIMIT", f"{bounds.max_steps} steps")
    has_calls_left = execution.tool_calls < bounds.max_tool_calls
    # The last step is kept for the answer.
    is_last = execution.steps + 1 == bounds.max_steps
    execution = replace(execution, steps=execution.steps + 1)
    try:
        action = await _asked(program, work, tools_enabled=has_calls_left and not is_last)
    except InvalidReplyError as error:
        execution = execution.observe(Observed(None, error=f"Your reply was unusable. {error}"))
        return Move("control", replace(work, execution=execution))
    if isinstance(action, Finish):
        if bounds.completion_gate:
            reason = reason_of_answer(is_partial=bool(action.partial), is_last_round=is_last)
            work = replace(work, gate=replace(work.gate or GateCheckpoint(), termination=reason))
        is_gated = bool(bounds.completion_gate and work.gate and not work.gate.is_control_run)
        answer = _answer(action, may_be_empty=is_gated)
        return Move("provisional", replace(work, execution=execution.complete(answer)))
    if not has_calls_left:
        raise _past_limit("AGENTIC_TOOL_LIMIT", f"{bounds.max_tool_calls} tool calls")
    if is_last:
        raise _past_limit("AGENTIC_STEP_LIMIT", f"{bounds.max_steps} steps")
    execution = _intending(execution, program, action)
    return Move("call" if execution.pending else "control", replace(work, execution=execution))


async def revise(work: Work, run: Run) -> Move:
    """The new answer and the spent revision are one write, so a crash before it costs nothing."""
    reconciled(work, run.plan)
    try:
        action = await _asked(run.program(work), work, tools_enabled=False)
    except InvalidReplyError as error:
        raise _controller_failure(work, error) from None
    if isinstance(action, CallTool):
        raise TurnFailed(
            "The answer did not pass verification, and its revision asked for a tool.",
            code="VERIFICATION_REVISION_TOOL_BLOCKED",
        )
    execution = work.execution.complete(_answer(action))
    execution = replace(execution, revisions=execution.revisions + 1)
    return Move("provisional", replace(work, execution=execution))


async def _asked(program: Program, work: Work, *, tools_enabled: bool) -> CallTool | Finish:
    bounds = program.executor
    require_within_limits(bounds, work.execution)
    left = seconds_left(bounds, work.execution)
    state = _state(program, work, tools_enabled=tools_enabled and bool(program.tools))
    metadata = {"agentic_program": program.executor.name, "tools_enabled": state.tools_enabled}
    timeout = asyncio.timeout(min(bounds.timeout_seconds, left))
    try:
        with observe("controller", metadata=metadata):
            async with timeout:
                return await next_action(program.executor, state)
    except InvalidReplyError:
        raise
    except (ModelError, TimeoutError) as error:
        if timeout.expired() and left <= bounds.timeout_seconds:
            raise out_of_time(bounds) from error
        if bounds.completion_gate and isinstance(error, ContextExceededError):
            message = "The request and what the agent has found don't fit its model's context."
            raise TurnFailed(message, code="AGENTIC_CONTEXT_LIMIT") from error
        raise _controller_failure(work, error) from error


def _state(program: Program, work: Work, *, tools_enabled: bool) -> ControllerState:
    execution = work.execution
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        for tool in program.tools.values()
    ]
    previous = execution.candidate
    return ControllerState(
        request=_as_json(work.turn.request),
        memory=[result.as_json() for result in work.memory.committed],
        observations=observations_of(execution),
        available_tools=tools if tools_enabled else [],
        tools_enabled=tools_enabled,
        previous_answer=None if previous is None else _as_json(without_bytes(previous)),
        feedback=execution.feedback,
    )


def observations_of(execution: Execution) -> list[dict[str, Any]]:
    return list(map(_shown, execution.observations))


def _shown(observed: Observed) -> dict[str, Any]:
    call = observed.call
    asked = {"tool": call.name, "arguments": deepcopy(call.arguments)} if call else {}
    if observed.result is None:
        return {**asked, "error": observed.error}
    return {**asked, **_as_json(observed.result)}


def _as_json(content: Content) -> dict[str, Any]:
    copy = asdict(content)
    return {"text": copy["text"], "data": list(copy["data"]), "files": list(copy["files"])}


def _intending(execution: Execution, program: Program, action: CallTool) -> Execution:
    name = bounded_text(action.name, 200)
    if (tool := program.tools.get(action.name)) is None:
        return execution.observe(Observed(None, error=f"There is no tool called {name!r}."))
    try:
        # As a data part, whose long integers are digits: a checkpoint holds only 64 bits.
        arguments = dict(checked_content("", action.arguments).data[0])
        objection = tool.objection_to(arguments)
    except ValueError:
        objection = "Its arguments are not plain JSON, or are nested too deeply."
    if any(it.is_in_doubt and it.call and it.call.name == name for it in execution.observations):
        objection = "It failed before, and may have taken effect all the same. Say so."
    read_only = name in program.executor.read_only
    if not (objection or read_only) and _is_done(execution, name, arguments):
        objection = "An earlier attempt made this very call, and its effect stands."
    if objection:
        error = bounded_text(f"{name} was not called. {objection}")
        return execution.observe(Observed(None, error=error))
    call = Call(uuid.uuid4().hex, name, arguments, tool.local is None, read_only)
    return replace(
        execution,
        pending=call,
        tool_calls=execution.tool_calls + 1,
        side_effects=execution.side_effects or not read_only,
    )


def _is_done(execution: Execution, name: str, arguments: dict[str, Any]) -> bool:
    return any(
        it.call and it.result is not None and (it.call.name, it.call.arguments) == (name, arguments)
        for it in execution.observations[: execution.inherited]
    )


def _answer(action: Finish, *, may_be_empty: bool = False) -> Content:
    answer = checked_content(action.text, action.data, action.files)
    if not (answer or may_be_empty):
        raise ValueError("The controller's Finish is empty.")
    return answer


def _past_limit(code: str, limit: str) -> TurnFailed:
    return TurnFailed(f"The agent found no answer in {limit}.", code=code)


def _controller_failure(work: Work, error: Exception) -> TurnFailed:
    cause = str(error) or "It did not reply in time."
    logger.error("The controller of %s failed: %s", work.turn.program, cause)
    if isinstance(error, NotConfiguredError):
        # It names variables, and nothing that is set in them.
        return TurnFailed(cause, code="AGENTIC_CONTROLLER_FAILED")
    if isinstance(error, _PASSING):
        message = f"The agent's model is not answering. {HOW_TO_RETRY}"
        return TurnFailed(message, code="AGENTIC_CONTROLLER_UNAVAILABLE", retryable=True)
    message = "The agent's model gave no usable reply. The log says why."
    return TurnFailed(message, code="AGENTIC_CONTROLLER_FAILED")
