"""From a completed execution to the caller's answer, or to none."""

from copy import deepcopy
from dataclasses import replace

from studio.runtime.orchestrator.hooks import FinalResponse
from studio.runtime.orchestrator.memory import ANSWER, WorkResult
from studio.runtime.orchestrator.state import Work
from studio.runtime.orchestrator.steps.candidates import candidate_in, misbehaved, shown
from studio.runtime.orchestrator.steps.ending import toward_the_gate
from studio.runtime.orchestrator.steps.moves import Move, Run
from studio.runtime.orchestrator.steps.snapshots import awaits_verification, require_still_accepted
from studio.runtime.serving.parts import Content
from studio.runtime.serving.threads import called
from studio.runtime.serving.turns import TurnFailed


async def provisional(work: Work, run: Run) -> Move:
    execution, asked = work.execution, work.turn.request.text
    results = [WorkResult.of(ANSWER, asked, candidate_in(work))]
    # An evaluator's revision calls nothing, and a gate's may.
    if work.gate or not execution.revisions:
        results[:0] = (
            WorkResult.of(each.call.source, asked, each.result)
            for each in execution.observations[execution.inherited :]
            if each.call and each.result
        )
    work = replace(work, memory=work.memory.withdraw_answer().propose(results))
    if not work.verification and (move := toward_the_gate(work, run)):
        return move
    is_verified = work.verification or awaits_verification(work, run.plan)
    return Move("snapshot" if is_verified else "finalize", work)


async def finalize(work: Work, run: Run) -> Move:
    # A restart may have brought another policy since the last step.
    is_decided = work.approved is not None or work.released is not None
    if not is_decided and (move := toward_the_gate(work, run)):
        return move
    if work.verification:
        require_still_accepted(work, run.plan)
    elif not is_decided and awaits_verification(work, run.plan):
        return Move("snapshot", work)
    if work.approved is None:
        if await _wants_review(work, run):
            return Move("review", work)
    elif work.approved != candidate_in(replace(work, approved=None)):
        # The gate has not seen the reviewer's wording. It may reject that, and has had its review.
        await _wants_review(work, run)
    response = candidate_in(work)
    if render := run.plan.workflow.final_response:
        rendered = await called(render, shown(work))
        if isinstance(rendered, str):
            rendered = FinalResponse(rendered, response.data, response.files)
        if not isinstance(rendered, FinalResponse):
            raise misbehaved("final_response", "a FinalResponse or a str", rendered)
        response = rendered.content
    return Move("guardrail", replace(work, response=response))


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
            raise misbehaved("A guardrail", "True, False or a FinalResponse", found)
    return Move("__end__" if work.reply_at else "accept", replace(work, response=response))


async def accept(work: Work, run: Run) -> Move:
    answer = WorkResult.of(ANSWER, work.turn.request.text, work.response or Content())
    execution = work.execution.accept_completed()
    return Move("__end__", replace(work, execution=execution, memory=work.memory.commit(answer)))


async def rollback(work: Work, run: Run) -> Move:
    work = replace(work, response=None, approved=None, released=None, reply_at=None)
    execution = work.execution.roll_back()
    return Move("__end__", replace(work, execution=execution, memory=work.memory.quarantine()))


async def _wants_review(work: Work, run: Run) -> bool:
    gate = run.plan.workflow.result_gate
    verdict = await called(gate, shown(work)) if gate else True
    if verdict is False or verdict == "reject":
        raise TurnFailed("The result did not pass its gate.", code="RESULT_REJECTED")
    if verdict is not True and verdict not in ("accept", "review"):
        raise misbehaved("result_gate", '"accept", "reject", "review", True or False', verdict)
    return bool(verdict == "review")
