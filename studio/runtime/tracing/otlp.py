"""The backend that sends to an OpenTelemetry collector. Its thread imports the SDK."""

from collections.abc import Mapping
from functools import partial

from studio.runtime.tracing.delivery import QUEUE_SIZE, Sender
from studio.runtime.tracing.host import host_span
from studio.runtime.tracing.otel_setup import even_at_exit
from studio.runtime.tracing.queued import QueuedBackend
from studio.runtime.tracing.records import ObservationRef
from studio.runtime.tracing.settings import TraceConfigError, checked_url, require_extra, setting

REQUIREMENTS = ("opentelemetry-exporter-otlp-proto-http>=1.46,<2", "opentelemetry-sdk>=1.46,<2")


class OtlpBackend(QueuedBackend):
    """Observations as spans, and scores as `gen_ai.evaluation.result` log events, over HTTP.

    `endpoint` is the base address, without `/v1/traces`. The `OTEL_*` variables give the rest.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        capture_content: bool | None = None,
        queue_size: int = QUEUE_SIZE,
    ) -> None:
        require_extra("otlp", REQUIREMENTS)
        traces, logs = _address("traces", endpoint), _address("logs", endpoint)
        super().__init__(
            partial(even_at_exit, partial(_sender, traces, logs, dict(headers or {}))),
            capture_content=capture_content,
            queue_size=queue_size,
            linger_seconds=0.5,
        )

    def active_trace(self) -> ObservationRef | None:
        return host_span()


def _address(signal: str, endpoint: str | None) -> str | None:
    """Where a signal goes, or None if it is turned off."""
    own, shared = f"OTEL_EXPORTER_OTLP_{signal.upper()}_", "OTEL_EXPORTER_OTLP_"
    if (
        setting(f"OTEL_{signal.upper()}_EXPORTER").lower() == "none"
        or setting("OTEL_SDK_DISABLED").lower() == "true"
    ):
        return None
    if endpoint is not None:
        return f"{checked_url('endpoint', endpoint)}/v1/{signal}"
    protocol = f"{own if setting(f'{own}PROTOCOL') else shared}PROTOCOL"
    if setting(protocol).lower() == "grpc":
        raise TraceConfigError(
            f"{protocol} is grpc, and the otlp trace backend sends over HTTP. Set it to "
            "http/protobuf, and name the collector's HTTP port, which is usually 4318."
        )
    if address := setting(f"{own}ENDPOINT"):
        checked_url(f"{own}ENDPOINT", address)
        return address
    base = setting(f"{shared}ENDPOINT") or "http://localhost:4318"
    return f"{checked_url(f'{shared}ENDPOINT', base)}/v1/{signal}"


def _sender(traces: str | None, logs: str | None, headers: Mapping[str, str]) -> Sender:
    from studio.runtime.tracing.otlp_sender import OtlpSender

    return OtlpSender(traces, logs, headers)
