"""The contracts between an orchestrator and its evaluator, and the record of each call."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "VERIFICATION_DECISION_SCHEMA",
    "VERIFICATION_EVENT_SCHEMA",
    "VERIFICATION_FEEDBACK_SCHEMA",
    "VERIFICATION_REQUEST_SCHEMA",
    "VerificationContractError",
    "VerificationCriterion",
    "VerificationDecision",
    "VerificationEvaluatorAdapter",
    "VerificationEvent",
    "validate_verification_request",
    "verification_request",
]

if TYPE_CHECKING:
    from studio.runtime.verification.adapter import VerificationEvaluatorAdapter
    from studio.runtime.verification.decision import (
        VERIFICATION_DECISION_SCHEMA,
        VERIFICATION_FEEDBACK_SCHEMA,
        VerificationCriterion,
        VerificationDecision,
    )
    from studio.runtime.verification.errors import VerificationContractError
    from studio.runtime.verification.event import VERIFICATION_EVENT_SCHEMA, VerificationEvent
    from studio.runtime.verification.projection import verification_request
    from studio.runtime.verification.request import (
        VERIFICATION_REQUEST_SCHEMA,
        validate_verification_request,
    )
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "VERIFICATION_DECISION_SCHEMA": "decision",
            "VERIFICATION_EVENT_SCHEMA": "event",
            "VERIFICATION_FEEDBACK_SCHEMA": "decision",
            "VERIFICATION_REQUEST_SCHEMA": "request",
            "VerificationContractError": "errors",
            "VerificationCriterion": "decision",
            "VerificationDecision": "decision",
            "VerificationEvaluatorAdapter": "adapter",
            "VerificationEvent": "event",
            "validate_verification_request": "request",
            "verification_request": "projection",
        },
    )
