"""What a message is: a reply, a retry, or a new request that needs a route."""

import uuid
from collections.abc import Mapping
from dataclasses import replace

from studio.runtime.orchestrator.rules import Rule
from studio.runtime.orchestrator.state import Call, Execution, Step, TurnRecord, Work
from studio.runtime.orchestrator.steps.moves import Move, Run, unconfirmed
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.threads import called
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.verification.projection import content_digest
from studio.runtime.verification.review.desk import awaited_review

_KEPT_DIGESTS = 100


def begun(work: Work, run: Run) -> Work:
    """The work that `select` starts from. An earlier turn that isn't taken up is given up."""
    said = checked_content(run.request.text, run.request.data, run.request.files)
    digest = content_digest(said)
    work = replace(work, message=run.message)
    if run.request.resumed and work.reply_at:
        turn = replace(work.turn, digests=(*work.turn.digests[:_KEPT_DIGESTS], digest))
        work = replace(work, turn=turn)
        return _replied(work, without_bytes(said)) if work.reply_at == "call" else work
    # A child that still waits must get the reply again, and not the request.
    digests = work.turn.digests[-1:] if work.execution.pending else work.turn.digests
    if _stopped_at(work) and digest in digests:
        return work
    turn = TurnRecord(uuid.uuid4().hex, without_bytes(said), (digest,))
    return Work(
        message=run.message,
        turn=turn,
        memory=work.memory.quarantine(),
        has_personal_source=work.has_personal_source,
    )


async def select(work: Work, run: Run) -> Move:
    pending = work.execution.pending
    if work.next == "call" and pending and not pending.read_only:
        raise unconfirmed(work, pending)
    if (step := _stopped_at(work)) and step != "select":
        return Move(step, replace(work, failure=None))
    if work.reply_at:
        return Move(work.reply_at, replace(work, reply_at=None, response=None))
    rule = await _first_match(run)
    turn = replace(work.turn, route=rule.route, program=rule.agentic)
    work = replace(work, turn=turn, failure=None)
    if rule.agent is None:
        return Move("control", work)
    call = Call(uuid.uuid4().hex, rule.agent, {}, is_child=True, read_only=rule.read_only)
    return Move("call", replace(work, execution=Execution(pending=call)))


def ready_for_retry(work: Work, run: Run) -> Work:
    if not (work.failure and work.failure.retry_at):
        return work
    files = [dict(file) for message in run.request.earlier for file in message.files]
    return replace(work, turn=replace(work.turn, files=(*work.turn.files, *files)))


def _stopped_at(work: Work) -> Step | None:
    """Where a turn that failed for now, or was cancelled, goes on if its message comes again."""
    if work.failure:
        return work.failure.retry_at
    return None if work.next == "__end__" else work.next


def _replied(work: Work, reply: Content) -> Work:
    asked = work.turn.request
    if work.response and any(map(awaited_review, work.response.data)):
        # The child's answer is held, so this only asks for news, and is no part of the request.
        reply = Content()
    request = Content(
        "\n".join(filter(None, [asked.text, reply.text])),
        (*asked.data, *reply.data),
        (*asked.files, *reply.files),
    )
    turn = replace(work.turn, request=request)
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
