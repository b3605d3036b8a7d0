"""Making the call that a checkpoint has announced."""

import asyncio
import inspect
import uuid
from copy import deepcopy
from dataclasses import replace
from typing import Any

from studio.runtime.evaluation.outputs import AgentCallResult
from studio.runtime.models.errors import RegistryError
from studio.runtime.models.retrying import is_cut_off
from studio.runtime.orchestrator.state import Call, Observed, Work
from studio.runtime.orchestrator.steps.limits import require_within_limits
from studio.runtime.orchestrator.steps.moves import (
    HOW_TO_RETRY,
    Move,
    Run,
    changed,
    failing,
    logger,
    unconfirmed,
)
from studio.runtime.orchestrator.tools import content_of, observable
from studio.runtime.serving.call_errors import AgentCallError, AgentFailedError
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.tracing.spans import observe, record_output

_MOST_CAUSES = 20


async def call(work: Work, run: Run) -> Move:
    pending = work.execution.pending
    assert pending, "the step before stored it"
    if pending.id == run.cut_off and not pending.read_only:
        raise unconfirmed(work, pending)
    if program := run.plan.programs.get(work.turn.program or ""):
        require_within_limits(program.executor, work.execution)
    try:
        if pending.is_child:
            return await _call_child(work, run, pending)
        return _going_on(work, await _call_tool(work, run, pending))
    except asyncio.CancelledError:
        if not pending.read_only:
            logger.warning("A call to %s was stopped, and may still take effect.", pending.name)
        raise


async def _call_tool(work: Work, run: Run, pending: Call) -> Observed:
    program = run.program(work)
    tool = program.tools.get(pending.name)
    if tool is None or tool.local is None:
        raise changed(f"tool {pending.name}")
    try:
        with observe(pending.source, input=pending.arguments):
            async with asyncio.timeout(program.executor.timeout_seconds):
                returned = await tool.local.ainvoke(deepcopy(pending.arguments))
                # An async function under a plain decorator looks like a sync one.
                returned = await returned if inspect.isawaitable(returned) else returned
            record_output(returned)
    except TurnFailed as error:
        # Going on at this step would repeat the call.
        raise TurnFailed(
            error.message, code=error.code, retryable=error.retryable and pending.read_only
        ) from error
    except Exception as error:
        logger.exception("The tool %s failed.", pending.name)
        if _was_cut_off(error) and not pending.read_only:
            raise unconfirmed(work, pending) from None
        # An exception's text may hold a secret, and the controller may repeat what it reads.
        said = f"The tool raised {type(error).__name__}."
        return Observed(pending, error=said, is_in_doubt=not pending.read_only)
    try:
        return Observed(pending, observable(content_of(returned)))
    except (TypeError, ValueError):
        logger.exception("What the tool %s returned is not JSON.", pending.name)
        return Observed(pending, Content("The call succeeded, but its result can't be shown."))


def _was_cut_off(error: BaseException | None) -> bool:
    for _ in range(_MOST_CAUSES):
        if error is None:
            break
        if isinstance(error, AgentCallError):
            return error.is_unconfirmed
        if is_cut_off(error):
            return True
        error = error.__cause__ or error.__context__
    return False


async def _call_child(work: Work, run: Run, pending: Call) -> Move:
    if (client := run.plan.agents.get(pending.name)) is None:
        raise changed(f"agent {pending.name}")
    try:
        observed = await client.observed_call(name=pending.source, **_message(work, run, pending))
    except (AgentCallError, RegistryError) as error:
        logger.error("The call to %s failed: %s", pending.name, error)
        return _after_no_answer(work, pending, error)
    return _after_child(work, replace(pending, retry_in=None), observed.result)


def _after_no_answer(work: Work, pending: Call, error: AgentCallError | RegistryError) -> Move:
    is_unconfirmed = isinstance(error, AgentCallError) and error.is_unconfirmed
    if is_unconfirmed and not pending.read_only:
        raise unconfirmed(work, pending) from None
    failed = error if isinstance(error, AgentFailedError) else None
    # The cause names the child's address, which is for our log and not for the caller.
    not_now = f"The agent {pending.name} can't answer now. {HOW_TO_RETRY}"
    if failed and failed.retryable and failed.context_id:
        # It has kept its work. A new call would have it repeat what it has done.
        pending = replace(pending, id=uuid.uuid4().hex, retry_in=failed.context_id)
        failure = TurnFailed(not_now, code=failed.code or "CHILD_UNAVAILABLE", retryable=True)
    elif isinstance(error, RegistryError) or is_unconfirmed or error.retryable:
        failure = TurnFailed(not_now, code="CHILD_UNAVAILABLE", retryable=True)
        if is_unconfirmed and not pending.waiting:
            # Under its old id, a child that was killed would only repeat its failure.
            pending = replace(pending, id=uuid.uuid4().hex)
    else:
        message = f"The agent {pending.name} could not do the task. The log says why."
        failure = TurnFailed(message, code=(failed and failed.code) or "CHILD_FAILED")
    if work.turn.program is None or (pending.retry_in and failure.retryable):
        execution = replace(work.execution, pending=pending)
        return failing(replace(work, execution=execution), failure, "call")
    is_in_doubt = not pending.read_only and (not failure.retryable or bool(pending.waiting))
    said = f"It gave no answer: {failure.code}."
    return _going_on(work, Observed(pending, error=said, is_in_doubt=is_in_doubt))


def _message(work: Work, run: Run, pending: Call) -> dict[str, Any]:
    """A route passes the caller's message on, and so does the reply to a child's question."""
    request = run.request
    message: dict[str, Any] = {"text": request.text, "data": request.data, "files": request.files}
    if pending.waiting:
        message["task_id"], message["context_id"] = pending.waiting
    elif work.turn.program:
        files = [file for each in (*request.earlier, request) for file in each.files]
        kept = [file for file in work.turn.files if file not in files]
        message = {"text": pending.arguments["text"], "files": [*kept, *files]}
    if pending.retry_in:
        message |= {"task_id": None, "context_id": pending.retry_in}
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
