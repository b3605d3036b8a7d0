"""Where observations and scores go. Nowhere, until a backend is set."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "EvaluationReport",
    "Observation",
    "ObservationRef",
    "Score",
    "TraceBackend",
    "observe",
    "set_trace_backend",
    "trace",
    "use_trace_backend",
]

if TYPE_CHECKING:
    from studio.runtime.tracing.backend import TraceBackend, set_trace_backend, use_trace_backend
    from studio.runtime.tracing.records import EvaluationReport, Observation, ObservationRef, Score
    from studio.runtime.tracing.spans import observe, trace
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "EvaluationReport": "records",
            "Observation": "records",
            "ObservationRef": "records",
            "Score": "records",
            "TraceBackend": "backend",
            "observe": "spans",
            "set_trace_backend": "backend",
            "trace": "spans",
            "use_trace_backend": "backend",
        },
    )
