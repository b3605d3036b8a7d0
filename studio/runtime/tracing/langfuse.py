"""The backend that sends to Langfuse. Its thread imports the SDK."""

import logging
import math
import re
import sys
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module

from studio.runtime.tracing.delivery import QUEUE_SIZE, Sender
from studio.runtime.tracing.host import host_span
from studio.runtime.tracing.otel_setup import even_at_exit
from studio.runtime.tracing.queued import QueuedBackend
from studio.runtime.tracing.records import EvaluationReport, ObservationRef
from studio.runtime.tracing.settings import TraceConfigError, checked_url, require_extra, setting

REQUIREMENTS = ("langfuse>=5.3,<6",)
DEFAULT_BASE_URL = "https://cloud.langfuse.com"

_ENVIRONMENT = re.compile(r"(?!langfuse)[a-z0-9_-]+")


@dataclass(frozen=True, slots=True, kw_only=True)
class LangfuseSettings:
    base_url: str
    public_key: str
    secret_key: str = field(repr=False)
    environment: str | None
    release: str | None
    timeout_seconds: float
    sample_rate: float


class LangfuseBackend(QueuedBackend):
    """Observations and scores in a Langfuse project. `LANGFUSE_*` gives what is not stated."""

    def __init__(
        self,
        *,
        public_key: str | None = None,
        secret_key: str | None = None,
        base_url: str | None = None,
        capture_content: bool | None = None,
        queue_size: int = QUEUE_SIZE,
    ) -> None:
        require_extra("langfuse", REQUIREMENTS)
        enabled = setting("LANGFUSE_TRACING_ENABLED").lower() != "false"
        settings = LangfuseSettings(
            base_url=_base_url(base_url),
            public_key=_key("LANGFUSE_PUBLIC_KEY", public_key),
            secret_key=_key("LANGFUSE_SECRET_KEY", secret_key),
            environment=_environment(),
            release=setting("LANGFUSE_RELEASE") or None,
            timeout_seconds=_number("LANGFUSE_TIMEOUT", 5.0, 0.1, 600),
            sample_rate=_number("LANGFUSE_SAMPLE_RATE", 1.0, 0, 1) if enabled else 0.0,
        )
        super().__init__(
            partial(even_at_exit, partial(_sender, settings)),
            capture_content=capture_content,
            queue_size=queue_size,
            linger_seconds=0.5,
        )

    def active_trace(self) -> ObservationRef | None:
        return host_span()

    def on_evaluation(self, report: EvaluationReport) -> None:
        """Langfuse has no such record: it gets the evaluator's observation and the score."""


def _base_url(stated: str | None) -> str:
    if stated is not None:
        return checked_url("base_url", stated)
    name = "LANGFUSE_BASE_URL" if setting("LANGFUSE_BASE_URL") else "LANGFUSE_HOST"
    return checked_url(name, setting(name) or DEFAULT_BASE_URL)


def _key(name: str, stated: str | None) -> str:
    if not (key := setting(name) if stated is None else stated.strip()):
        raise TraceConfigError(
            f"The langfuse trace backend needs {name}. Copy it from the API keys in your "
            "Langfuse project's settings."
        )
    return key


def _environment() -> str | None:
    name = setting("LANGFUSE_TRACING_ENVIRONMENT").lower()
    if name and not _ENVIRONMENT.fullmatch(name):
        raise TraceConfigError(
            "LANGFUSE_TRACING_ENVIRONMENT may hold letters, digits, hyphens and underscores, and "
            "may not start with langfuse."
        )
    return name or None


def _number(name: str, default: float, low: float, high: float) -> float:
    try:
        number = float(setting(name) or default)
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise TraceConfigError(f"{name} must be a number from {low} to {high}.")
    return number


def _sender(settings: LangfuseSettings) -> Sender:
    _import_sdk()
    from studio.runtime.tracing.langfuse_sender import LangfuseSender

    return LangfuseSender(settings)


def _import_sdk() -> None:
    """Its import gives the `httpx` logger a level and a handler, which are the host's to choose."""
    if "langfuse" not in sys.modules:
        logger = logging.getLogger("httpx")
        level, handlers = logger.level, list(logger.handlers)
        import_module("langfuse")
        logger.setLevel(level)
        logger.handlers = handlers
