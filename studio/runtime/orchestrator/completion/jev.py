"""The Jev engine: TypeSafe AI's hosted decision model, which chooses and writes no prose."""

import os
from importlib import import_module
from typing import Any

from studio.runtime.models.errors import (
    InvalidReplyError,
    ModelError,
    NotConfiguredError,
    RateLimitedError,
    UnauthorizedError,
    UnreachableError,
)
from studio.runtime.orchestrator.completion.question import Opinion, Question, numbered
from studio.runtime.serving.threads import called

REQUIREMENT = "typesafe-sdk>=0.7,<0.8"

_WHOLE = "completion"
_CLAIM = (
    "The answer does what the request asks, or says truthfully what is left, and the evidence "
    "bears out what it says was done or looked up."
)
_CHOICES = {
    "supported": "The state shows that the claim holds.",
    "contradicted": "The state shows that the claim does not hold.",
    "insufficient_evidence": "The state does not show whether the claim holds.",
}
_REFLECTIONS = {
    "contradicted": "The answer does not fit the request or the evidence. Check it against both.",
    "insufficient_evidence": "The evidence does not bear the answer out. Get more, or claim less.",
}


def jev_model() -> str:
    return os.environ.get("TYPESAFE_DEFAULT_MODEL", "").strip() or "jev-latest"


async def ask_jev(question: Question, seconds: float) -> Opinion:
    """One request, with a choice for the whole answer and one for each requirement."""
    sdk = await _sdk()
    claims = {_WHOLE: _CLAIM, **numbered(question.requirements)}
    questions = {
        name: sdk.Choice(instructions=f"Judge this claim about the answer: {it}", criteria=_CHOICES)
        for name, it in claims.items()
    }
    once = sdk.RetryPolicy(max_retries=0)
    try:
        async with sdk.AsyncTypeSafeClient(model=jev_model(), retry=once, timeout=seconds) as jev:
            response = await jev.system_one(state=question.material, questions=questions)
    except TimeoutError:
        raise
    except sdk.TypeSafeError as error:
        raise _ours(sdk, error) from None
    chosen = {name: getattr(response.choices.get(name), "choice", None) for name in claims}
    if not all(choice in _CHOICES for choice in chosen.values()):
        raise InvalidReplyError("Jev left out a question, or chose what it was not offered.")
    missed = {name: str(choice) for name, choice in chosen.items() if choice != "supported"}
    return Opinion(
        tuple(choice if name == _WHOLE else name for name, choice in missed.items()),
        " ".join(
            _REFLECTIONS[choice] if name == _WHOLE else f"This is not shown to hold: {claims[name]}"
            for name, choice in missed.items()
        ),
        retryable=True,
    )


async def _sdk() -> Any:
    if not os.environ.get("TYPESAFE_API_KEY", "").strip():
        raise NotConfiguredError("Jev has no key. Set TYPESAFE_API_KEY.")
    try:
        return await called(import_module, "typesafe_sdk")
    except ImportError:
        raise NotConfiguredError(
            f'Jev needs the `jev` extra. Install it with: python -m pip install "{REQUIREMENT}"'
        ) from None


def _ours(sdk: Any, error: Exception) -> ModelError:
    """By its type alone: its text may quote what was sent."""
    if isinstance(error, ConnectionError):
        return UnreachableError("Jev could not be reached.")
    if isinstance(error, sdk.TypeSafeAuthenticationError | sdk.TypeSafePermissionDeniedError):
        return UnauthorizedError("Jev refused the key in TYPESAFE_API_KEY.")
    if isinstance(error, sdk.TypeSafeRateLimitError):
        return RateLimitedError("Jev asked to wait.")
    if isinstance(error, sdk.TypeSafeAPIResponseValidationError):
        return InvalidReplyError("Jev's reply is not in its documented form.")
    return ModelError(f"The call to Jev raised {type(error).__name__}.")
