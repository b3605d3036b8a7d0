"""The boundary of an evaluator service: a valid request in, and one valid decision out."""

from collections.abc import Iterable, Mapping
from typing import Any

from studio.runtime.evaluation.judging.verdicts import read_object
from studio.runtime.evaluation.outputs import RuntimeOutput
from studio.runtime.hiding import keyless_logger
from studio.runtime.models.errors import ModelError
from studio.runtime.serving.adapters import AgentAdapter
from studio.runtime.serving.agents import CodeAgent
from studio.runtime.serving.answers import turn_end
from studio.runtime.serving.turns import AgentRequest, InputRequired, TurnEnd
from studio.runtime.tracing.spans import Span
from studio.runtime.verification.decision import MAX_CRITERIA, VerificationDecision
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.fields import canonical_json
from studio.runtime.verification.request import validate_verification_request

logger = keyless_logger("studio.runtime.verification")

INVALID_REQUEST = "VERIFICATION_EVALUATOR_INVALID_REQUEST"
INVALID_DECISION = "VERIFICATION_EVALUATOR_INVALID_DECISION"
OBSERVATION_NAME = "outcome-evaluation"


class VerificationEvaluatorAdapter(AgentAdapter):
    """Makes any agent an evaluator that keeps the contract, whatever its model does.

    A decision must hold each id of `required_criteria`, and may hold others.
    """

    sole_part = "verification decision"

    def __init__(self, agent: object, *, required_criteria: Iterable[str] | None = None) -> None:
        self.required_criteria = _checked_ids(required_criteria)
        super().__init__(agent)

    async def dispatch(self, request: AgentRequest) -> RuntimeOutput:
        """One decision part, or a fixed error text. The wrapped agent's exceptions pass through."""
        if not isinstance(request, AgentRequest):
            raise TypeError(
                f"The adapter takes an AgentRequest, not {type(request).__name__}. "
                "Send a verification request as AgentRequest(data=(request,))."
            )
        metadata = {"stage": "verification", "contractValid": False}
        with Span(OBSERVATION_NAME, "evaluator", metadata) as span, span.current():
            try:
                asked = _asked(request)
            except VerificationContractError as error:
                return _refusal(span, INVALID_REQUEST, error)
            span.annotate({"policyId": asked["policyId"]})
            # Outside the `try`: a contract error of the agent's own is its failure.
            reply = await self._reply(_only(asked, request))
            try:
                decision = self._decision(reply)
            except VerificationContractError as error:
                return _refusal(span, INVALID_DECISION, error)
            verdict = {"decision": decision.decision, "criteriaCount": len(decision.criteria)}
            span.annotate({"contractValid": True, **verdict})
            return RuntimeOutput(data=(decision.to_dict(),))

    async def _reply(self, request: AgentRequest) -> TurnEnd | Mapping[str, Any]:
        if not isinstance(self._inner, CodeAgent):
            return await self._inner.take_turn(request)
        returned = await self._inner.returned(request)
        if isinstance(returned, VerificationDecision):
            return returned.to_dict()
        if isinstance(returned, Mapping) and ("schema" in returned or "decision" in returned):
            return returned
        return turn_end(returned)

    def _decision(self, reply: TurnEnd | Mapping[str, Any]) -> VerificationDecision:
        decision = VerificationDecision.from_dict(_decision_part(reply))
        given = {criterion.id for criterion in decision.criteria}
        if missing := [id for id in self.required_criteria if id not in given]:
            raise VerificationContractError(f"criteria has no {', '.join(missing)}.")
        return decision


def _asked(request: AgentRequest) -> dict[str, Any]:
    if request.files:
        raise VerificationContractError("The message has a file part, and may have none.")
    if len(request.data) != 1:
        raise VerificationContractError(
            f"The message has {len(request.data)} data parts, and must have exactly one."
        )
    return validate_verification_request(request.data[0])


def _only(asked: dict[str, Any], request: AgentRequest) -> AgentRequest:
    """The validated copy, as data and as text. The caller's text and metadata were not checked."""
    return AgentRequest(
        canonical_json(asked),
        (asked,),
        context_id=request.context_id,
        task_id=request.task_id,
        message_id=request.message_id,
    )


def _decision_part(reply: TurnEnd | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(reply, Mapping):
        return reply
    if isinstance(reply, InputRequired):
        raise VerificationContractError("The agent asked a question, which nobody can answer.")
    answer = reply.answer
    if answer.files or len(answer.data) > 1:
        raise VerificationContractError("The agent's answer has a file, or several data parts.")
    try:
        return answer.data[0] if answer.data else read_object(answer.text)
    except ModelError as error:
        raise VerificationContractError(str(error)) from None


def _refusal(span: Span, code: str, error: VerificationContractError) -> RuntimeOutput:
    logger.warning("%s: %s", code, error)
    span.fail(code)
    return RuntimeOutput(code)


def _checked_ids(ids: Iterable[str] | None) -> tuple[str, ...]:
    if ids is None:
        return ()
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise TypeError(f"required_criteria takes several ids, not one {type(ids).__name__}.")
    listed = tuple(ids)
    if not all(isinstance(id, str) and id.strip() for id in listed):
        raise ValueError("Each id in required_criteria must be a string that isn't blank.")
    if repeated := [id for id in set(listed) if listed.count(id) > 1]:
        raise ValueError(f"required_criteria has {min(repeated)!r} twice.")
    if len(listed) > MAX_CRITERIA:
        raise ValueError(
            f"required_criteria has {len(listed)} ids, and a decision may have {MAX_CRITERIA}."
        )
    return listed
