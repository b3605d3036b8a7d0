"""The host application's open OpenTelemetry span, read without importing OpenTelemetry."""

import sys

from studio.runtime.tracing.records import ObservationRef


def host_span() -> ObservationRef | None:
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if current_span is None or not (address := current_span().get_span_context()).is_valid:
        return None
    return ObservationRef(f"{address.trace_id:032x}", f"{address.span_id:016x}")
