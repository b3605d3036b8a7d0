"""How a call to a model fails. No message holds a key, a prompt or a reply."""

from studio.runtime.evaluation.errors import EvaluationError


class ModelError(EvaluationError):
    """A call to a model gave no usable reply. `code` says why."""

    code = "judge_request_failed"
    summary = "The judge's endpoint answered with an error."


class NotConfiguredError(ModelError):
    code = "judge_not_configured"
    summary = (
        "No judge is set. Set JUDGE_MODEL and JUDGE_BASE_URL (and JUDGE_API_KEY, if it needs one) "
        "in .env or the environment, or set JUDGE_MODEL_ID to a model in registry.toml."
    )


class RegistryError(ModelError, LookupError):
    code = "registry_failed"
    summary = "The registry did not give the judge. Check JUDGE_MODEL_ID and registry.toml."


class UnreachableError(ModelError, ConnectionError):
    code = "judge_unreachable"
    summary = "The judge's endpoint could not be reached. Check its base URL, and that it runs."


class UnavailableError(ModelError):
    """The endpoint's own fault, which may pass."""


class UnauthorizedError(ModelError):
    code = "judge_unauthorized"
    summary = "The judge's endpoint refused the key, or needs one."


class RateLimitedError(ModelError):
    code = "judge_rate_limited"
    summary = "The judge's endpoint kept asking to wait, or asked for longer than the timeout."


class TruncatedError(ModelError):
    code = "judge_truncated"
    summary = "The judge's reply was cut off. Raise max_tokens, or turn its thinking off."


class ContextExceededError(ModelError):
    code = "judge_context_exceeded"
    summary = "What the judge was sent doesn't fit its context. Send less, or raise that limit."


class RefusedError(ModelError):
    code = "judge_refused"
    summary = "The judge refused to answer."


class InvalidReplyError(ModelError, ValueError):
    code = "judge_reply_invalid"
    summary = "The judge's reply is not the JSON that it was asked for."
