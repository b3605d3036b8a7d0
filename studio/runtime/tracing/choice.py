"""The backend that `TRACE_BACKEND` names, made at first use."""

import logging
import os
from importlib import import_module
from typing import TYPE_CHECKING

from studio.runtime.tracing.settings import (
    BACKEND,
    CAPTURE_CONTENT,
    JSONL_PATH,
    TraceConfigError,
    setting,
    traces_stay_local,
)

if TYPE_CHECKING:
    from studio.runtime.tracing.backend import TraceBackend

logger = logging.getLogger("studio.runtime.tracing")

_CLASSES = {"jsonl": "JsonlBackend", "otlp": "OtlpBackend", "langfuse": "LangfuseBackend"}

# By their settings, so that a `load_dotenv()` that runs after the first use still counts.
_made: dict[tuple[str, ...], "TraceBackend | TraceConfigError"] = {}


def named_backend() -> "TraceBackend | TraceConfigError | None":
    """The backend, or why there is none. The fault is logged once, and never raised."""
    name = setting(BACKEND).lower()
    if name in ("", "none") or traces_stay_local():
        return None
    key = (name, os.environ.get(JSONL_PATH, ""), os.environ.get(CAPTURE_CONTENT, ""))
    if key not in _made:
        # No lock, which a fork could leave held: of two made at once, one is never used.
        made = _make(name)
        if _made.setdefault(key, made) is made and isinstance(made, TraceConfigError):
            logger.error("Nothing is being traced. %s", made)
    return _made[key]


def _make(name: str) -> "TraceBackend | TraceConfigError":
    if name not in _CLASSES:
        return TraceConfigError(
            f"{BACKEND} is {name[:40]!r}. Set it to none, jsonl, otlp or langfuse."
        )
    try:
        backend: TraceBackend = getattr(import_module(f"{__package__}.{name}"), _CLASSES[name])()
    except TraceConfigError as error:
        return error
    except Exception as error:
        return TraceConfigError(f"Making the {name} trace backend raised {type(error).__name__}.")
    return backend
