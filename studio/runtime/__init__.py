"""What a user's app imports. Nothing here imports the rest of Studio."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "VERIFICATION_DECISION_SCHEMA",
    "VERIFICATION_REQUEST_SCHEMA",
    "AgentAdapter",
    "VerificationEvaluatorAdapter",
    "create_server",
    "validate_verification_request",
]

if TYPE_CHECKING:
    from studio.runtime.serving.adapters import AgentAdapter
    from studio.runtime.serving.server import create_server
    from studio.runtime.verification.adapter import VerificationEvaluatorAdapter
    from studio.runtime.verification.decision import VERIFICATION_DECISION_SCHEMA
    from studio.runtime.verification.request import (
        VERIFICATION_REQUEST_SCHEMA,
        validate_verification_request,
    )
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "VERIFICATION_DECISION_SCHEMA": "verification.decision",
            "VERIFICATION_REQUEST_SCHEMA": "verification.request",
            "AgentAdapter": "serving.adapters",
            "VerificationEvaluatorAdapter": "verification.adapter",
            "create_server": "serving.server",
            "validate_verification_request": "verification.request",
        },
    )
