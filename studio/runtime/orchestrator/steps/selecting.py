"""What a message is: a reply, a retry, or a new request that needs a route."""

import uuid
from collections.abc import Mapping
from dataclasses import replace

from studio.runtime.orchestrator.rules import Rule
from studio.runtime.orchestrator.state import Call, Execution, TurnRecord, Work
from studio.runtime.orchestrator.steps.moves import Move, Run
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.threads import called
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.verification.projection import content_digest


def begun(work: Work, run: Run) -> Work:
    """The work that `select` starts from. An earlier turn that isn't taken up is given up."""
    said = checked_content(run.request.text, run.request.data, run.request.files)
    digest = content_digest(said)
    work = replace(work, message=run.message)
    if run.request.resumed and work.reply_at:
        return _replied(work, without_bytes(said), digest) if work.reply_at == "call" else work
    # A child that still waits must get the reply again, and not the request.
    digests = work.turn.digests[-1:] if work.execution.pending else work.turn.digests
    if work.failure and work.failure.retry_at and digest in digests:
        return work
    turn = TurnRecord(uuid.uuid4().hex, without_bytes(said), (digest,))
    return Work(message=run.message, turn=turn, memory=work.memory.quarantine())


async def select(work: Work, run: Run) -> Move:
    going_on = work.failure.retry_at if work.failure else work.reply_at
    if going_on and going_on != "select":
        response = work.response if going_on == "guardrail" else None
        reply_at = work.reply_at if going_on == "guardrail" else None
        return Move(going_on, replace(work, failure=None, reply_at=reply_at, response=response))
    rule = await _first_match(run)
    turn = replace(work.turn, route=rule.route, program=rule.agentic)
    work = replace(work, turn=turn, failure=None)
    if rule.agent is None:
        return Move("control", work)
    call = Call(uuid.uuid4().hex, rule.agent, {}, is_child=True, read_only=rule.read_only)
    return Move("call", replace(work, execution=Execution(pending=call)))


def _replied(work: Work, reply: Content, digest: str) -> Work:
    asked = work.turn.request
    request = Content(
        "\n".join(filter(None, [asked.text, reply.text])),
        (*asked.data, *reply.data),
        (*asked.files, *reply.files),
    )
    turn = replace(work.turn, request=request, digests=(*work.turn.digests, digest))
    call = work.execution.pending
    pending = call and replace(call, id=uuid.uuid4().hex)
    return replace(work, turn=turn, execution=replace(work.execution, pending=pending))


async def _first_match(run: Run) -> Rule:
    facts = await called(run.plan.workflow.source.read, run.request)
    if not isinstance(facts, Mapping):
        raise TypeError(f"A RuleSource gives a mapping, not {type(facts).__name__}.")
    for rule in run.plan.rules:
        if rule.fits(facts) and (rule.when is None or await called(rule.when, facts)):
            return rule
    raise TurnFailed("This agent has no way to handle that request.", code="NO_ROUTE")
