"""The trace backend: its interface, which one listens, and calling it without risk."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from studio.runtime.tracing.records import EvaluationReport, Observation, ObservationRef, Score

logger = logging.getLogger("studio.runtime.tracing")


class TraceBackend:
    """Hears what the runtime records. Every method does nothing until you override it.

    Methods are called on the thread or event loop of the work that they describe, from several
    at once. Hand anything slow to a queue.
    """

    local: bool = False
    """True promises that records stay on this machine, so reports may carry exceptions."""

    def active_trace(self) -> ObservationRef | None:
        """The host application's open trace and span, for our observations to join."""
        return None

    def on_observation(self, observation: Observation) -> None:
        """An observation has ended. Children end before their parent."""

    def on_score(self, score: Score) -> None:
        """An evaluator gave a score."""

    def on_evaluation(self, report: EvaluationReport) -> None:
        """An evaluation has ended, with or without a score."""


_process_backend: TraceBackend | None = None
# A tuple, so that choosing None differs from choosing nothing.
_chosen: ContextVar[tuple[TraceBackend | None] | None] = ContextVar("trace_backend", default=None)
_logged_failures: set[tuple[type, str, type]] = set()


def set_trace_backend(backend: TraceBackend | None) -> None:
    """Choose the backend of the whole process. None, the default, records nothing."""
    global _process_backend
    _process_backend = _checked(backend)


@contextmanager
def use_trace_backend(backend: TraceBackend | None) -> Iterator[None]:
    """Override the process's backend for this block, and the tasks and nodes that it starts."""
    token = _chosen.set((_checked(backend),))
    try:
        yield
    finally:
        _chosen.reset(token)


def current_backend() -> TraceBackend | None:
    chosen = _chosen.get()
    return chosen[0] if chosen else _process_backend


def call_backend(backend: TraceBackend, method: str, *arguments: object) -> object:
    """Call a method, turning a failure into None and, the first time, a warning."""
    try:
        return getattr(backend, method)(*arguments)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        failure = (type(backend), method, type(error))
        if failure not in _logged_failures:
            _logged_failures.add(failure)
            # The type alone: an exporter's message may quote its credentials.
            logger.warning(
                "%s.%s raised %s, so records are being lost. This is logged once.",
                type(backend).__name__,
                method,
                type(error).__name__,
            )
        return None


def is_local(backend: TraceBackend) -> bool:
    """Whether the backend declares itself local. In any doubt, it doesn't."""
    try:
        return backend.local is True
    except Exception:
        return False


def _checked(backend: object) -> TraceBackend | None:
    if backend is None or isinstance(backend, TraceBackend):
        return backend
    raise TypeError(
        f"A trace backend is an instance of a TraceBackend subclass, not {type(backend).__name__}."
    )
