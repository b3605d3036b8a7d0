"""Getting the evaluator agent's verdict on a candidate."""

from typing import Any, Literal, TypeAlias

from studio.runtime.models.errors import RegistryError
from studio.runtime.orchestrator.state import Work
from studio.runtime.orchestrator.steps.moves import logger
from studio.runtime.serving.call_errors import (
    AgentCallError,
    AgentTimeoutError,
    AgentUnavailableError,
)
from studio.runtime.serving.client import AgentClient
from studio.runtime.serving.parts import Content
from studio.runtime.verification.decision import VerificationDecision
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.projection import Evidence

EvaluatorError: TypeAlias = Literal[
    "VERIFICATION_EVALUATOR_INVALID",
    "VERIFICATION_EVALUATOR_FAILED",
    "VERIFICATION_EVALUATOR_TIMEOUT",
    "VERIFICATION_EVALUATOR_UNAVAILABLE",
]
RETRYABLE: tuple[EvaluatorError, ...] = (
    "VERIFICATION_EVALUATOR_TIMEOUT",
    "VERIFICATION_EVALUATOR_UNAVAILABLE",
)


async def verdict_of(
    evaluator: AgentClient, request: dict[str, Any]
) -> VerificationDecision | EvaluatorError:
    """The request is all that it gets: no memory, and a conversation of its own."""
    try:
        result = await evaluator.call(data=request)
    except (AgentCallError, RegistryError) as error:
        logger.error("The evaluator gave no verdict: %s", error)
        if isinstance(error, AgentUnavailableError | RegistryError):
            return "VERIFICATION_EVALUATOR_UNAVAILABLE"
        if isinstance(error, AgentTimeoutError):
            return "VERIFICATION_EVALUATOR_TIMEOUT"
        return "VERIFICATION_EVALUATOR_FAILED"
    if result.input_required:
        fault = "It asked a question."
    elif len(result.data_parts) != 1 or result.files:
        fault = f"It must be one data part, and has {len(result.data_parts) + len(result.files)}."
        if result.text.startswith("VERIFICATION_EVALUATOR_"):
            fault = f"It is {result.text[:60]!r}."
    else:
        try:
            return VerificationDecision.from_dict(result.data_parts[0])
        except VerificationContractError as error:
            fault = str(error)
    logger.error("The reply of the evaluator at %s is no decision. %s", evaluator.target, fault)
    return "VERIFICATION_EVALUATOR_INVALID"


def evidence_in(work: Work) -> list[Evidence]:
    """This turn's calls and then earlier results, the latest first. A failed call counts too."""
    calls = [
        Evidence(f"{each.call.source}#{number}", each.result or Content(each.error or ""))
        for number, each in enumerate(work.execution.observations, 1)
        if each.call
    ]
    earlier = [
        Evidence(f"earlier:{result.source}#{number}", _remembered(result.text, result.data))
        for number, result in enumerate(work.memory.committed, 1)
    ]
    return [*reversed(calls), *reversed(earlier)]


def _remembered(text: str, data: tuple[Any, ...]) -> Content:
    return Content(text, tuple(part for part in data if isinstance(part, dict)))
