"""The trace backend: its interface, which one listens, and calling it without risk."""

import atexit
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from studio.runtime.tracing.choice import named_backend
from studio.runtime.tracing.delivery import finish_deliveries
from studio.runtime.tracing.records import (
    EvaluationReport,
    Observation,
    ObservationRef,
    Record,
    Score,
)
from studio.runtime.tracing.settings import TraceConfigError, traces_stay_local

logger = logging.getLogger("studio.runtime.tracing")

FLUSH_SECONDS = 5.0
"""How long a flush waits unless told, and the most that tracing delays exit."""


class TraceBackend:
    """Hears what the runtime records. Every method does nothing until you override it.

    Methods are called on the thread or event loop of the work that they describe, from several
    at once. Hand anything slow to a queue.
    """

    local: bool = False
    """True promises that records stay on this machine, so reports may carry exceptions."""

    capture_content: bool = False
    """True asks for the inputs and outputs of observations, and the comments of scores."""

    def active_trace(self) -> ObservationRef | None:
        """The host application's open trace and span, for our observations to join."""
        return None

    def on_observation(self, observation: Observation) -> None:
        """An observation has ended. Children end before their parent."""

    def on_score(self, score: Score) -> None:
        """An evaluator or `record_score` gave a score."""

    def on_evaluation(self, report: EvaluationReport) -> None:
        """An evaluation has ended, with or without a score."""

    def flush(self, timeout_seconds: float | None = FLUSH_SECONDS) -> bool:
        """Deliver what is queued, within the time. Return whether all of it arrived."""
        return True

    def already_recorded(self, ids: Iterable[str]) -> set[str]:
        """Those of the records' ids that a redelivery would record twice. This may block."""
        return set()


class NullBackend(TraceBackend):
    """Listens, and keeps nothing: for an application that means its scores to go nowhere."""


# Tuples, so that choosing None differs from choosing nothing.
_process_choice: tuple[TraceBackend | None] | None = None
_chosen: ContextVar[tuple[TraceBackend | None] | None] = ContextVar("trace_backend", default=None)
_logged_failures: set[tuple[type, str, type]] = set()


def set_trace_backend(backend: TraceBackend | None) -> None:
    """Choose the backend of the whole process. None records nothing.

    Until this is called, `TRACE_BACKEND` chooses.
    """
    global _process_choice
    if _is_allowed(backend):
        _process_choice = (backend,)


@contextmanager
def use_trace_backend(backend: TraceBackend | None) -> Iterator[None]:
    """Override the process's backend for this block, and the tasks and nodes that it starts."""
    token = _chosen.set((backend,) if _is_allowed(backend) else _chosen.get())
    try:
        yield
    finally:
        _chosen.reset(token)


def current_backend() -> TraceBackend | None:
    """The backend that listens here: the block's, else the process's, else `TRACE_BACKEND`'s."""
    if chosen := _chosen.get() or _process_choice:
        return chosen[0]
    named = named_backend()
    return None if isinstance(named, TraceConfigError) else named


def check_trace_backend() -> TraceBackend | None:
    """For start-up: as `current_backend`, but a wrong setting raises `TraceConfigError`.

    It contacts nothing, so a receiver that is down passes.
    """
    chosen = _chosen.get() or _process_choice
    if not chosen and isinstance(named := named_backend(), TraceConfigError):
        raise TraceConfigError(*named.args)
    return current_backend()


def flush_traces(timeout_seconds: float | None = FLUSH_SECONDS) -> bool:
    """Wait until the current backend has delivered its queue. True if it has, or there is none."""
    backend = current_backend()
    return backend is None or call_backend(backend, "flush", timeout_seconds) is True


def hand_over(backend: TraceBackend, record: Record) -> None:
    """Give a record of any kind to the method that hears it."""
    if isinstance(record, Observation):
        call_backend(backend, "on_observation", record)
    else:
        call_backend(backend, "on_score" if isinstance(record, Score) else "on_evaluation", record)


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


def captures_content(backend: TraceBackend | None) -> bool:
    """Whether the backend asks for content. In any doubt, it doesn't."""
    try:
        return backend is not None and backend.capture_content is True
    except Exception:
        return False


def _is_allowed(backend: object) -> bool:
    """In the Playground, a project's choice of a backend that may send records is ignored."""
    if backend is None:
        return True
    if isinstance(backend, TraceBackend):
        return is_local(backend) or not traces_stay_local()
    raise TypeError(
        f"A trace backend is an instance of a TraceBackend subclass, not {type(backend).__name__}."
    )


# Registered at import, so that it runs after the exit hooks of the modules that record.
@atexit.register
def _flush_at_exit() -> None:
    deadline = time.monotonic() + FLUSH_SECONDS
    finish_deliveries(deadline)
    if _process_choice and (backend := _process_choice[0]) is not None:
        call_backend(backend, "flush", max(deadline - time.monotonic(), 0))
