"""From a completed execution to the caller's answer, or to none."""

from copy import deepcopy
from dataclasses import replace

from studio.runtime.orchestrator.hooks import Candidate, FinalResponse, ReviewDecision
from studio.runtime.orchestrator.memory import ANSWER, WorkResult
from studio.runtime.orchestrator.state import Work
from studio.runtime.orchestrator.steps.moves import Move, Run
from studio.runtime.orchestrator.steps.snapshots import awaits_verification, require_still_accepted
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.threads import called
from studio.runtime.serving.turns import TurnFailed

_WAITING = Content(
    "The answer is waiting for a person's review. Send any message to ask again.",
    ({"code": "REVIEW_PENDING"},),
)


async def provisional(work: Work, run: Run) -> Move:
    execution, asked = work.execution, work.turn.request.text
    results = [WorkResult.of(ANSWER, asked, _candidate(work))]
    if not execution.revisions:
        results[:0] = (
            WorkResult.of(each.call.source, asked, each.result)
            for each in execution.observations
            if each.call and each.result
        )
    work = replace(work, memory=work.memory.withdraw_answer().propose(results))
    is_verified = work.verification or awaits_verification(work, run.plan)
    return Move("snapshot" if is_verified else "finalize", work)


async def finalize(work: Work, run: Run) -> Move:
    # A restart may have brought another policy since the last step.
    if work.verification:
        require_still_accepted(work, run.plan)
    elif work.approved is None and awaits_verification(work, run.plan):
        return Move("snapshot", work)
    if work.approved is None and await _wants_review(work, run):
        return Move("review", work)
    response = _candidate(work)
    if render := run.plan.workflow.final_response:
        rendered = await called(render, _shown(work))
        if isinstance(rendered, str):
            rendered = FinalResponse(rendered, response.data, response.files)
        if not isinstance(rendered, FinalResponse):
            raise _misbehaved("final_response", "a FinalResponse or a str", rendered)
        response = rendered.content
    return Move("guardrail", replace(work, response=response))


async def review(work: Work, run: Run) -> Move:
    if (port := run.plan.workflow.human_review) is None:
        raise TurnFailed("The answer needs a person's review.", code="RESULT_REVIEW_REQUIRED")
    decision = await called(port.review, _shown(work))
    if decision is None:
        return Move("__end__", replace(work, response=_WAITING, reply_at="review"))
    if not isinstance(decision, ReviewDecision):
        raise _misbehaved("A HumanReviewPort", "a ReviewDecision or None", decision)
    if not decision.approved:
        raise TurnFailed("A reviewer turned the answer down.", code="REVIEW_REJECTED")
    approved = _candidate(work)
    if decision.text is not None:
        approved = checked_content(decision.text, approved.data, approved.files)
    return Move("finalize", replace(work, approved=approved))


async def guardrail(work: Work, run: Run) -> Move:
    """A child's question passes here too, as the caller will read it."""
    response = work.response or Content()
    for check in run.plan.workflow.output_guardrails:
        copy = deepcopy(response)
        found = await called(check, FinalResponse(copy.text, copy.data, copy.files))
        if found is False:
            raise TurnFailed("An output guardrail blocked the answer.", code="OUTPUT_BLOCKED")
        if isinstance(found, FinalResponse):
            response = found.content
        elif found is not True:
            raise _misbehaved("A guardrail", "True, False or a FinalResponse", found)
    return Move("__end__" if work.reply_at else "accept", replace(work, response=response))


async def accept(work: Work, run: Run) -> Move:
    answer = WorkResult.of(ANSWER, work.turn.request.text, work.response or Content())
    execution = work.execution.accept_completed()
    return Move("__end__", replace(work, execution=execution, memory=work.memory.commit(answer)))


async def rollback(work: Work, run: Run) -> Move:
    work = replace(work, response=None, approved=None, reply_at=None)
    execution = work.execution.roll_back()
    return Move("__end__", replace(work, execution=execution, memory=work.memory.quarantine()))


async def _wants_review(work: Work, run: Run) -> bool:
    gate = run.plan.workflow.result_gate
    verdict = await called(gate, _shown(work)) if gate else True
    if verdict is False or verdict == "reject":
        raise TurnFailed("The result did not pass its gate.", code="RESULT_REJECTED")
    if verdict is not True and verdict not in ("accept", "review"):
        raise _misbehaved("result_gate", '"accept", "reject", "review", True or False', verdict)
    return bool(verdict == "review")


def _candidate(work: Work) -> Content:
    candidate = work.execution.candidate if work.approved is None else work.approved
    assert candidate is not None, "the execution has completed"
    return candidate


def _shown(work: Work) -> Candidate:
    """A copy, so that what a hook changes is not what was verified and will be sent."""
    content, memory = deepcopy((_candidate(work), work.memory))
    return Candidate(
        id=work.turn.id,
        text=content.text,
        data=content.data,
        files=content.files,
        request=work.turn.request.text,
        route=work.turn.route,
        memory=memory,
    )


def _misbehaved(hook: str, wanted: str, returned: object) -> TypeError:
    return TypeError(f"{hook} must return {wanted}, and returned a {type(returned).__name__}.")
