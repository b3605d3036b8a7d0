"""Finished observations as OpenTelemetry spans, made by a provider that nobody else sees."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from opentelemetry import context as otel_context
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision, Sampler
from opentelemetry.trace import (
    NonRecordingSpan,
    SpanContext,
    StatusCode,
    TraceFlags,
    set_span_in_context,
)

from studio.runtime.bounded_json import bounded_text
from studio.runtime.tracing.records import Observation

Attributes = Mapping[str, str | bool | int | float]

_EPOCH = datetime.fromtimestamp(0, UTC)


class SpanMaker:
    """For one thread. With no sampler given, `OTEL_TRACES_SAMPLER` chooses."""

    def __init__(
        self,
        scope: str,
        version: str | None = None,
        scope_attributes: Attributes | None = None,
        sampler: Sampler | None = None,
    ) -> None:
        self.resource = Resource.create()
        self._ids = _GivenIds()
        self._provider = TracerProvider(
            sampler, self.resource, shutdown_on_exit=False, id_generator=self._ids
        )
        self._tracer = self._provider.get_tracer(scope, version, attributes=scope_attributes)

    def span(self, observation: Observation, attributes: Attributes) -> ReadableSpan | None:
        """None if its trace is sampled out."""
        self._ids.trace_id = int(observation.trace_id, 16)
        self._ids.span_id = int(observation.id, 16)
        parent = self.context(observation.trace_id, observation.parent_id)
        started = nanoseconds(observation.started_at)
        span = self._tracer.start_span(
            bounded_text(observation.name), parent, attributes=attributes, start_time=started
        )
        if observation.error_type is not None:
            span.set_status(StatusCode.ERROR, observation.error_type)
        span.end(started + round(observation.duration_seconds * 1e9))
        return span if isinstance(span, ReadableSpan) else None

    def context(self, trace_id: str, span_id: str | None) -> Context:
        flags = TraceFlags(TraceFlags.SAMPLED if self.samples(trace_id) else TraceFlags.DEFAULT)
        address = SpanContext(int(trace_id, 16), int(span_id or "0", 16), False, flags)
        return set_span_in_context(NonRecordingSpan(address), Context())

    def samples(self, trace_id: str) -> bool:
        # Children end before their root, so each asks what the root will be told.
        result = self._provider.sampler.should_sample(Context(), int(trace_id, 16), "")
        return result.decision is Decision.RECORD_AND_SAMPLE


def nanoseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1) * 1000


@contextmanager
def uninstrumented() -> Iterator[None]:
    """Keep our own requests out of the traces of a host that instruments its HTTP clients."""
    key = otel_context._SUPPRESS_INSTRUMENTATION_KEY
    token = otel_context.attach(otel_context.set_value(key, True))
    try:
        yield
    finally:
        otel_context.detach(token)


class _GivenIds(IdGenerator):
    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id
