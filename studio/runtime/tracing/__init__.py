"""Where observations and scores go. Nowhere, until code or `TRACE_BACKEND` sets a backend."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "DeliveryStats",
    "EvaluationReport",
    "JsonlBackend",
    "JudgeCall",
    "LangfuseBackend",
    "NullBackend",
    "Observation",
    "ObservationRef",
    "OtlpBackend",
    "Score",
    "TraceBackend",
    "TraceConfigError",
    "check_trace_backend",
    "current_backend",
    "flush_traces",
    "observe",
    "record_output",
    "record_score",
    "set_trace_backend",
    "trace",
    "use_trace_backend",
]

if TYPE_CHECKING:
    from studio.runtime.tracing.backend import (
        NullBackend,
        TraceBackend,
        check_trace_backend,
        current_backend,
        flush_traces,
        set_trace_backend,
        use_trace_backend,
    )
    from studio.runtime.tracing.delivery import DeliveryStats
    from studio.runtime.tracing.jsonl import JsonlBackend
    from studio.runtime.tracing.langfuse import LangfuseBackend
    from studio.runtime.tracing.otlp import OtlpBackend
    from studio.runtime.tracing.records import (
        EvaluationReport,
        JudgeCall,
        Observation,
        ObservationRef,
        Score,
    )
    from studio.runtime.tracing.scores import record_score
    from studio.runtime.tracing.settings import TraceConfigError
    from studio.runtime.tracing.spans import observe, record_output, trace
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "DeliveryStats": "delivery",
            "EvaluationReport": "records",
            "JsonlBackend": "jsonl",
            "JudgeCall": "records",
            "LangfuseBackend": "langfuse",
            "NullBackend": "backend",
            "Observation": "records",
            "ObservationRef": "records",
            "OtlpBackend": "otlp",
            "Score": "records",
            "TraceBackend": "backend",
            "TraceConfigError": "settings",
            "check_trace_backend": "backend",
            "current_backend": "backend",
            "flush_traces": "backend",
            "observe": "spans",
            "record_output": "spans",
            "record_score": "scores",
            "set_trace_backend": "backend",
            "trace": "spans",
            "use_trace_backend": "backend",
        },
    )
