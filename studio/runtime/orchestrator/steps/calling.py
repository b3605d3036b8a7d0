"""Making the call that a checkpoint has announced."""

import asyncio
from copy import deepcopy
from dataclasses import replace
from typing import Any

from studio.runtime.evaluation.outputs import AgentCallResult
from studio.runtime.models.errors import RegistryError
from studio.runtime.orchestrator.state import Call, Observed, Work
from studio.runtime.orchestrator.steps.moves import Move, Run, changed, logger
from studio.runtime.orchestrator.tools import content_of, observable
from studio.runtime.serving.call_errors import AgentCallError, AgentFailedError
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.tracing.spans import observe, record_output


async def call(work: Work, run: Run) -> Move:
    pending = work.execution.pending
    assert pending, "the step before stored it"
    if pending.id == run.cut_off and not pending.read_only:
        raise _unconfirmed(work, pending)
    if pending.is_child:
        return await _call_child(work, run, pending)
    return _going_on(work, await _call_tool(work, run, pending))


async def _call_tool(work: Work, run: Run, pending: Call) -> Observed:
    program = run.program(work)
    tool = program.tools.get(pending.name)
    if tool is None or tool.local is None:
        raise changed(f"tool {pending.name}")
    try:
        with observe(pending.source, input=pending.arguments):
            async with asyncio.timeout(program.executor.timeout_seconds):
                returned = await tool.local.ainvoke(deepcopy(pending.arguments))
            record_output(returned)
    except TurnFailed as error:
        # Going on at this step would repeat the call.
        raise TurnFailed(
            error.message, code=error.code, retryable=error.retryable and pending.read_only
        ) from error
    except Exception as error:
        logger.exception("The tool %s failed.", pending.name)
        if isinstance(error, TimeoutError | ConnectionError) and not pending.read_only:
            raise _unconfirmed(work, pending) from None
        # An exception's text may hold a secret, and the controller may repeat what it reads.
        return Observed(pending, error=f"The tool raised {type(error).__name__}.")
    try:
        return Observed(pending, observable(content_of(returned)))
    except (TypeError, ValueError):
        logger.exception("What the tool %s returned is not JSON.", pending.name)
        return Observed(pending, Content("The call succeeded, but its result can't be shown."))


async def _call_child(work: Work, run: Run, pending: Call) -> Move:
    if (client := run.plan.agents.get(pending.name)) is None:
        raise changed(f"agent {pending.name}")
    try:
        observed = await client.observed_call(name=pending.source, **_message(work, run, pending))
    except (AgentCallError, RegistryError) as error:
        logger.error("The call to %s failed: %s", pending.name, error)
        if isinstance(error, AgentCallError) and error.is_unconfirmed and not pending.read_only:
            raise _unconfirmed(work, pending) from None
        failure = _child_failure(pending, error)
        if work.turn.program is None:
            raise failure from None
        return _going_on(work, Observed(pending, error=f"It gave no answer: {failure.code}."))
    return _after_child(work, pending, observed.result)


def _message(work: Work, run: Run, pending: Call) -> dict[str, Any]:
    """A route passes the caller's message on, and so does the reply to a child's question."""
    request = run.request
    message: dict[str, Any] = {"text": request.text, "data": request.data, "files": request.files}
    if pending.waiting:
        message["task_id"], message["context_id"] = pending.waiting
    elif work.turn.program:
        files = [file for each in (*request.earlier, request) for file in each.files]
        message = {"text": pending.arguments["text"], "files": files}
    if committed := work.memory.committed:
        message["metadata"] = {"workMemory": [result.as_json() for result in committed]}
    # With the same id each time, one of our servers runs a repeated call only once.
    return {**message, "message_id": pending.id}


def _after_child(work: Work, pending: Call, result: AgentCallResult) -> Move:
    said = checked_content(result.text, result.data_parts, result.files)
    if result.input_required:
        waiting = replace(pending, waiting=(result.task_id or "", result.context_id or ""))
        execution = replace(work.execution, pending=waiting)
        return Move("guardrail", replace(work, execution=execution, response=said, reply_at="call"))
    if work.turn.program is None:
        return Move("provisional", replace(work, execution=work.execution.complete(said)))
    return _going_on(work, Observed(pending, observable(said)))


def _going_on(work: Work, observed: Observed) -> Move:
    return Move("control", replace(work, execution=work.execution.observe(observed)))


def _child_failure(pending: Call, error: AgentCallError | RegistryError) -> TurnFailed:
    # The cause names the child's address, which is for our log and not for the caller.
    code = error.code if isinstance(error, AgentFailedError) else None
    if isinstance(error, RegistryError) or (error.retryable and not code):
        message = f"The agent {pending.name} is not answering. Send the same message again."
        return TurnFailed(message, code="CHILD_UNAVAILABLE", retryable=True)
    message = f"The agent {pending.name} could not do the task. The log says why."
    return TurnFailed(message, code=code or "CHILD_FAILED")


def _unconfirmed(work: Work, pending: Call) -> TurnFailed:
    logger.error("Call %s of turn %s, to %s, was cut off.", pending.id, work.turn.id, pending.name)
    return TurnFailed(
        f"A call to {pending.name} was cut off, and may or may not have taken effect. It was not "
        "repeated: check before you ask again.",
        code="SIDE_EFFECT_UNCONFIRMED",
    )
