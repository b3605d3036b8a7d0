"""What every step is given, and what it returns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from studio.runtime.hiding import keyless_logger
from studio.runtime.orchestrator.completion.gate import CompletionGate
from studio.runtime.orchestrator.plan import Plan, Program
from studio.runtime.orchestrator.state import Call, Failure, Step, Work
from studio.runtime.serving.turns import AgentRequest, TurnFailed

logger = keyless_logger("studio.runtime.orchestrator")

HOW_TO_RETRY = "To go on, send the same message again with this task's contextId."


@dataclass(frozen=True, slots=True)
class Run:
    """One pass through the graph, for one message. None of it is stored."""

    plan: Plan
    request: AgentRequest
    cut_off: str | None = None
    """The id of the call that was under way when an earlier pass died."""

    @property
    def message(self) -> str:
        return f"{self.request.task_id}/{self.request.message_id}"

    def program(self, work: Work) -> Program:
        if (program := self.plan.programs.get(work.turn.program or "")) is None:
            raise changed(f"program {work.turn.program}")
        return program

    def gate(self, work: Work) -> CompletionGate | None:
        program = self.plan.programs.get(work.turn.program or "")
        return program.executor.completion_gate if program else None


class Move(NamedTuple):
    to: Step
    work: Work


def failing(work: Work, failure: TurnFailed, step: Step) -> Move:
    """A retryable failure leaves the work as it is, to go on at `step`."""
    retry_at = step if failure.retryable else None
    work = replace(work, failure=Failure(failure.code, failure.message, retry_at))
    return Move("__end__" if retry_at else "rollback", work)


def unconfirmed(work: Work, call: Call) -> TurnFailed:
    logger.error("Call %s of turn %s, to %s, was cut off.", call.id, work.turn.id, call.name)
    return TurnFailed(
        f"A call to {call.name} was cut off, and may or may not have taken effect. It was not "
        "repeated: check before you ask again.",
        code="SIDE_EFFECT_UNCONFIRMED",
    )


def changed(gone: str) -> TurnFailed:
    message = f"The {gone} was removed while this turn was under way."
    return TurnFailed(message, code="WORKFLOW_CHANGED")
