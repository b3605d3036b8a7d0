"""How a gated program's loop begins and ends, whether or not that end is verified."""

from dataclasses import replace

from studio.runtime.orchestrator.completion.control_runs import claim_control_run
from studio.runtime.orchestrator.completion.termination import reason_of_failure
from studio.runtime.orchestrator.state import GateCheckpoint, Step, Work
from studio.runtime.orchestrator.steps.moves import Move, Run

_OF_THE_LOOP: tuple[Step, ...] = ("select", "control", "call")


def with_termination(name: Step, move: Move, run: Run) -> Move:
    """Keep a gated turn's reason up to date after a step of its loop."""
    work = move.work
    if name not in _OF_THE_LOOP or not (work.gate or run.gate(work)):
        return move
    state = work.gate or GateCheckpoint()
    if name == "select":
        # For each message anew, so that no caller's reply or retry inherits it.
        state = replace(state, is_control_run=claim_control_run(run.request.message_id))
        is_decided = work.approved is not None or move.to == "review"
        if state.was_skipped and not (state.is_control_run or is_decided or work.failure):
            move, work = move._replace(to="finalize"), replace(work, response=None)
            state = replace(state, was_skipped=False)
    if failure := work.failure:
        reason = reason_of_failure(failure.code)
        state = replace(state, termination=reason)
        work = replace(work, failure=replace(failure, message=f"{reason}: {failure.message}"))
    elif work.execution.status == "running":
        state = replace(state, termination=None)
    return Move(move.to, replace(work, gate=state))


def toward_the_gate(work: Work, run: Run) -> Move | None:
    """None if the candidate owes the gate nothing. A restart may have brought or removed one."""
    state = work.gate or GateCheckpoint()
    if state.progress.stage == "candidate":
        if state.was_skipped or run.gate(work) is None:
            return None
        if state.is_control_run:
            return Move("finalize", replace(work, gate=replace(state, was_skipped=True)))
    elif state.progress.stage == "accept":
        return None
    return Move("pre_verify", replace(work, gate=state, verification=None))
