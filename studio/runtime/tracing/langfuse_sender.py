"""Records as Langfuse's spans and scores, and their upload.

We make no `Langfuse` client: the SDK keeps one for each public key, so ours would become the
host's. Nor do we use OpenTelemetry's exporter, which would add the credentials that
`OTEL_EXPORTER_OTLP_HEADERS` holds for another receiver.
"""

import gzip
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import httpx
from langfuse import LangfuseOtelSpanAttributes as Keys
from langfuse import __version__ as sdk_version
from langfuse.api import LangfuseAPI
from langfuse.api.core import ApiError
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from studio.runtime.bounded_json import JsonValue
from studio.runtime.tracing.delivery import Loss
from studio.runtime.tracing.langfuse import LangfuseSettings
from studio.runtime.tracing.otel_spans import Attributes, SpanMaker, uninstrumented
from studio.runtime.tracing.records import Observation, Record, Score

# Langfuse takes 1 MiB of scores in a request, and one of ours may near 60 KiB once escaped.
SCORES_IN_REQUEST = 15
SPANS_IN_REQUEST = 40
RETRY_SECONDS = (0.5, 2.0)
LONGEST_RETRY_SECONDS = 30.0


class LangfuseSender:
    def __init__(self, settings: LangfuseSettings) -> None:
        self._settings = settings
        # Langfuse reads metadata as JSON from its own SDK's spans, so we send them in that form.
        self._spans = SpanMaker(
            "langfuse-sdk",
            sdk_version,
            {"public_key": settings.public_key},
            TraceIdRatioBased(settings.sample_rate),
        )
        self._http = httpx.Client(
            timeout=settings.timeout_seconds,
            headers={
                "x-langfuse-sdk-name": "python",
                "x-langfuse-sdk-version": sdk_version,
                "x-langfuse-public-key": settings.public_key,
            },
        )
        self._scores_api = LangfuseAPI(
            base_url=settings.base_url,
            username=settings.public_key,
            password=settings.secret_key,
            httpx_client=self._http,
            timeout=settings.timeout_seconds,
        ).scores

    def send(self, batch: Sequence[Record]) -> Iterator[Loss]:
        observations = [record for record in batch if isinstance(record, Observation)]
        made = (self._spans.span(each, self._attributes(each)) for each in observations)
        spans = [span for span in made if span is not None]
        scores = [
            self._score(record)
            for record in batch
            if isinstance(record, Score) and self._spans.samples(record.target.trace_id)
        ]
        with uninstrumented():
            yield from _upload(self._post_spans, spans, SPANS_IN_REQUEST)
            yield from _upload(self._post_scores, scores, SCORES_IN_REQUEST)

    def close(self) -> None:
        self._http.close()

    def _attributes(self, observation: Observation) -> Attributes:
        stated: dict[str, str | bool | None] = {
            f"{Keys.OBSERVATION_METADATA}.{key}": _json(value)
            for key, value in observation.metadata.items()
            if value is not None
        }
        stated |= {
            Keys.OBSERVATION_TYPE: "evaluator" if observation.kind == "evaluator" else "span",
            Keys.OBSERVATION_INPUT: _content(observation.input),
            Keys.OBSERVATION_OUTPUT: _content(observation.output),
            Keys.OBSERVATION_LEVEL: observation.error_type and "ERROR",
            Keys.OBSERVATION_STATUS_MESSAGE: observation.error_type,
            Keys.ENVIRONMENT: self._settings.environment,
            Keys.RELEASE: self._settings.release,
        }
        is_root = observation.parent_id is None and observation.kind != "evaluator"
        if is_root:
            stated[Keys.TRACE_NAME] = observation.name
        # The host's span above a trace block may be one that Langfuse never gets.
        if is_root or observation.kind == "trace":
            stated[Keys.IS_APP_ROOT] = True
        return {key: value for key, value in stated.items() if value is not None}

    def _score(self, score: Score) -> dict[str, object]:
        body = {
            "id": score.id,
            "traceId": score.target.trace_id,
            "observationId": score.target.observation_id,
            "name": score.name,
            "value": score.value,
            "dataType": score.data_type,
            "comment": score.comment,
            "metadata": dict(score.metadata) or None,
            "environment": self._settings.environment,
            "timestamp": score.recorded_at.isoformat().replace("+00:00", "Z"),
        }
        return {key: value for key, value in body.items() if value is not None}

    def _post_spans(self, spans: Sequence[ReadableSpan]) -> int:
        reply = self._http.post(
            f"{self._settings.base_url}/api/public/otel/v1/traces",
            content=gzip.compress(encode_spans(spans).SerializeToString()),
            auth=(self._settings.public_key, self._settings.secret_key),
            headers={
                "content-type": "application/x-protobuf",
                "content-encoding": "gzip",
                "x-langfuse-ingestion-version": "4",
            },
        )
        if not reply.is_success:
            raise ApiError(status_code=reply.status_code, headers=dict(reply.headers))
        return 0

    def _post_scores(self, scores: Any) -> int:
        reply = self._scores_api.create(request=scores, request_options={"max_retries": 0})
        return int(getattr(reply, "rejected", 0))


def _upload(post: Callable[[Any], int], items: Sequence[object], size: int) -> Iterator[Loss]:
    """`post` returns how many of its items were rejected."""
    for start in range(0, len(items), size):
        part = items[start : start + size]
        try:
            if rejected := _retried(partial(post, part)):
                yield Loss(min(rejected, len(part)), "Langfuse rejected scores")
        except ApiError as error:
            hint = _HINTS.get(error.status_code or 0, "")
            yield Loss(len(part), f"Langfuse answered HTTP {error.status_code}{hint}")
        except httpx.TransportError as error:
            yield Loss(len(items) - start, f"Langfuse can't be reached ({type(error).__name__})")
            return


_HINTS = {
    401: " (check LANGFUSE_PUBLIC_KEY, LANGFUSE_SECRET_KEY and the region in LANGFUSE_BASE_URL)",
    404: " (check LANGFUSE_BASE_URL)",
}


def _retried(post: Callable[[], int]) -> int:
    for pause in RETRY_SECONDS:
        try:
            return post()
        except httpx.TransportError:
            time.sleep(pause)
        except ApiError as error:
            if (status := error.status_code or 0) != 429 and status < 500:
                raise
            time.sleep(_retry_after(error.headers or {}, pause))
    return post()


def _retry_after(headers: Mapping[str, str], default: float) -> float:
    seconds = headers.get("retry-after", "")
    return min(float(seconds), LONGEST_RETRY_SECONDS) if seconds.isdecimal() else default


def _content(value: JsonValue) -> str | None:
    return value if value is None or isinstance(value, str) else _json(value)


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
