"""What the Playground adds to a workflow's turn: a few words on each step, and why one failed."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from langgraph.types import Command

from studio.playground.protocol import Failure
from studio.playground.worker.code import MAX_MESSAGE, ProjectCode
from studio.runtime.bounded_json import bounded_text
from studio.runtime.orchestrator.state import GateCheckpoint, Work, read_work
from studio.runtime.orchestrator.steps.moves import HOW_TO_RETRY, logger

_NOTE_CHARACTERS = 400
_ALWAYS = {
    "provisional": "Holds the answer back",
    "snapshot": "Pins the policy and the evaluator",
    "revise": "Answers again, without tools",
    "guardrail": "Nothing blocked it",
    "accept": "Commits it to memory",
    "rollback": "Quarantines this turn's results",
}
_OF_THE_GATE = ("pre_verify", "judge", "post_verify", "stop")


class Narrator:
    """A workflow stores a step's failure, and only logs its cause. This puts the two together."""

    def __init__(self, code: ProjectCode) -> None:
        self._code = code
        self._logged: logging.LogRecord | None = None
        self.failure: Failure | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        # A handler would take the place of the one that prints to standard error.
        logger.addFilter(self._hear)
        try:
            yield
        finally:
            logger.removeFilter(self._hear)

    def tell(
        self, step: str, given: Mapping[str, Any], returned: Command[str]
    ) -> tuple[str, Failure | None]:
        before, work = read_work(given), read_work({**given, **(returned.update or {})})
        logged, self._logged = self._logged, None
        if work.failure and step != "rollback":
            stated = work.failure
            # That advice is for a caller. Here there is a button.
            message = stated.message.removesuffix(HOW_TO_RETRY).rstrip()
            self.failure = self._explained(
                Failure(stated.code, message, retryable=bool(stated.retry_at)), logged
            )
            return stated.code, self.failure
        note = _note(step, before, work, str(returned.goto))
        if logged and (step == "verify" or step in _OF_THE_GATE):
            note += f". {logged.getMessage()}"
            if raised := logged.exc_info and logged.exc_info[1]:
                note += f" {self._code.failure(raised).message}"
        return bounded_text(note, _NOTE_CHARACTERS), None

    def _hear(self, record: logging.LogRecord) -> bool:
        self._logged = record
        return True

    def _explained(self, failure: Failure, logged: logging.LogRecord | None) -> Failure:
        if logged is None:
            return failure
        if not (error := logged.exc_info and logged.exc_info[1]):
            return replace(failure, cause=logged.getMessage()[:MAX_MESSAGE])
        raised = self._code.failure(error)
        return replace(
            failure, cause=raised.message, place=raised.place, traceback=raised.traceback
        )


def _note(step: str, before: Work, work: Work, goes_to: str) -> str:
    execution = work.execution
    observed = execution.observations[len(before.execution.observations) :]
    if work.gate and step in _OF_THE_GATE:
        return _gate_note(step, work.gate, goes_to)
    match step:
        case "select" if work.turn.id == before.turn.id:
            return f"Goes on at {goes_to}"
        case "select":
            return work.turn.route
        case "control" if execution.pending:
            return f"Asks for {execution.pending.name}"
        case "control" if work.gate and work.gate.termination:
            return f"Proposes to stop: {work.gate.termination}"
        case "control":
            return (observed[-1].error or "") if observed else "Answers"
        case "call" if call := before.execution.pending:
            name = call.source + ("" if call.read_only else " (side effects)")
            if work.reply_at:
                return f"{name} asks a question"
            return f"{name}: {observed[-1].error}" if observed and observed[-1].error else name
        case "verify" if goes_to == "revise":
            return "Asks for a revision"
        case "verify" if goes_to == "hold":
            return "Leaves it to a person"
        case "verify" if goes_to != "snapshot" and work.verification:
            if (objection := work.verification.progress.objection) is None:
                return "Passed"
            found = "No verdict" if objection == "unjudged" else "Not passed"
            return f"{found}, but observe lets it through"
        case "finalize" if goes_to == "pre_verify":
            return "Sends it to the completion gate"
        case "finalize":
            return "The gate asks for a review" if goes_to == "review" else "Writes the response"
        case "hold" | "review":
            return "Waits for a reviewer" if work.reply_at else "Approved"
    return _ALWAYS.get(step, "")


def _gate_note(step: str, gate: GateCheckpoint, goes_to: str) -> str:
    verdict = gate.verdict
    if goes_to == "hold":
        return f"Leaves it to a person: {gate.escalation}"
    if step == "pre_verify":
        faults = ", ".join(dict.fromkeys(each.code for each in gate.faults))
        if goes_to != "judge":
            return f"Skips the judge: {faults}"
        return f"Fails whatever the judge says: {faults}" if faults else "Finds no structural fault"
    if step == "judge" and verdict:
        if verdict.error:
            return f"No verdict: {verdict.error}"
        misses = ", ".join(verdict.rubric_misses)
        return "Passed" if verdict.passed else f"Not passed: {misses}"
    if step == "post_verify":
        return "Calls for a revision" if gate.progress.objection else "Accepts it"
    if goes_to == "control":
        return ": ".join(
            [f"Starts revision {gate.progress.revisions + 1}", *gate.instructions[-1:]]
        )
    return "Lets it stop"
