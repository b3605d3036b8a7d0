"""Open observations: which one is current, and what a score made there attaches to."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Literal

from studio.runtime.bounded_json import JsonValue, bounded_mapping
from studio.runtime.langchain_run import loaded_instance
from studio.runtime.tracing.backend import (
    TraceBackend,
    call_backend,
    captures_content,
    current_backend,
)
from studio.runtime.tracing.content import captured
from studio.runtime.tracing.ids import TRACE_DIGITS, checked_id
from studio.runtime.tracing.records import (
    Observation,
    ObservationKind,
    ObservationRef,
    new_observation_id,
)

_current: ContextVar["Span | None"] = ContextVar("span", default=None)


def trace(
    name: str,
    *,
    metadata: Mapping[str, object] | None = None,
    input: object = None,
    trace_id: str | None = None,
) -> AbstractContextManager[ObservationRef]:
    """Group the block's observations in one trace. Scores with no nearer target attach to it.

    `trace_id` fixes the id. `input` is kept only for a backend that captures content.
    """
    if trace_id is not None:
        trace_id = checked_id("trace_id", trace_id, TRACE_DIGITS)
    return _opened(name, "trace", metadata or {}, input, trace_id)


def observe(
    name: str, *, metadata: Mapping[str, object] | None = None, input: object = None
) -> AbstractContextManager[ObservationRef]:
    """Record the block as an observation. Scores made inside it attach to it."""
    return _opened(name, "span", metadata or {}, input, None)


def record_output(output: object) -> None:
    """State the output of the innermost open block, for a backend that captures content."""
    if span := _current.get():
        span.set_output(output)


def annotate_trace(metadata: Mapping[str, object]) -> None:
    """Add metadata to the turn's span: the nearest open `trace` block, else the outermost block."""
    if span := _current.get():
        span.turn.annotate(metadata)


@contextmanager
def _opened(
    name: str,
    kind: Literal["trace", "span"],
    metadata: Mapping[str, object],
    input: object,
    trace_id: str | None,
) -> Iterator[ObservationRef]:
    with Span(name, kind, metadata, input=input, trace_id=trace_id) as span, span.current():
        yield span.target


class Span:
    """An observation that is open until its `with` block ends.

    Being current is a separate block, since a generator must not stay current across a yield.
    """

    def __init__(
        self,
        name: str,
        kind: ObservationKind,
        metadata: Mapping[str, object],
        *,
        input: object = None,
        trace_id: str | None = None,
    ) -> None:
        self._name = name
        self._kind = kind
        self._metadata = bounded_mapping(metadata)
        self._backend = current_backend()
        self._input = self._content(input)
        self._output: JsonValue = None
        self._redacted = False
        self._error_type: str | None = None
        around = _current.get()
        self._turn = around.turn if around and kind != "trace" else None
        parent = open_observation(self._backend)
        if parent and trace_id not in (None, parent.trace_id):
            parent = None
        self._parent_id = parent.observation_id if parent else None
        self._id = new_observation_id()
        trace_id = parent.trace_id if parent else trace_id or os.urandom(16).hex()
        self.ref = ObservationRef(trace_id, self._id)
        self.target = ObservationRef(trace_id) if kind == "trace" else self.ref
        self._started_at = datetime.now(UTC)
        self._started = time.perf_counter()

    @property
    def turn(self) -> "Span":
        return self._turn or self

    def annotate(self, metadata: Mapping[str, object]) -> None:
        """Add metadata, or replace it key by key."""
        if self._backend is not None:
            # A new mapping: the old one may be on its way to the backend.
            self._metadata = self._metadata | bounded_mapping(metadata)

    def set_output(self, output: object) -> None:
        self._output, self._redacted = self._content(output), False

    def keep_input(self, input: JsonValue) -> None:
        """Record it as it is. The caller has made sure that the backend may have it."""
        self._input = input

    def keep_output(self, output: JsonValue, *, redacted: bool) -> None:
        """Record it as it is, for a caller that bounds it. `redacted` says it holds no content."""
        self._output, self._redacted = output, redacted

    def fail(self, code: str) -> None:
        """End as an error, though nothing is raised."""
        self._error_type = code

    def _content(self, value: object) -> JsonValue:
        # Copied now, as the application may go on to change it.
        return captured(value) if captures_content(self._backend) else None

    @contextmanager
    def current(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def __enter__(self) -> "Span":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._backend is None:
            return
        observation = Observation(
            name=self._name,
            kind=self._kind,
            trace_id=self.ref.trace_id,
            id=self._id,
            parent_id=self._parent_id,
            started_at=self._started_at,
            duration_seconds=time.perf_counter() - self._started,
            metadata=self._metadata,
            input=self._input,
            output=self._output,
            error_type=type(error).__name__ if _is_failure(error) else self._error_type,
            redacted=self._redacted,
        )
        call_backend(self._backend, "on_observation", observation)


def open_observation(backend: TraceBackend | None) -> ObservationRef | None:
    """The innermost open observation: ours, else the host application's."""
    if span := _current.get():
        return span.ref
    host = call_backend(backend, "active_trace") if backend is not None else None
    return host if isinstance(host, ObservationRef) else None


def ambient_target(backend: TraceBackend) -> ObservationRef | None:
    """What a score attaches to when none is named: the open node or block, else the trace."""
    if span := _current.get():
        return span.target
    host = open_observation(backend)
    return ObservationRef(host.trace_id) if host else None


def _is_failure(error: BaseException | None) -> bool:
    # LangGraph raises to pause at an interrupt, or to hand a Command to the parent graph.
    return not (
        error is None
        or isinstance(error, GeneratorExit)
        or loaded_instance(error, "langgraph.errors", "GraphBubbleUp")
    )
