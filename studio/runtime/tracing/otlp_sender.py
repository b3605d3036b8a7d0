"""Records as OpenTelemetry's spans and log events, and their export."""

import json
from collections.abc import Iterator, Mapping, Sequence

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider, ReadableLogRecord
from opentelemetry.sdk.logs.export import (
    InMemoryLogRecordExporter,
    LogRecordExportResult,
    SimpleLogRecordProcessor,
)
from opentelemetry.sdk.trace.export import SpanExportResult

from studio.runtime.bounded_json import JsonValue
from studio.runtime.tracing.delivery import Loss
from studio.runtime.tracing.otel_spans import Attributes, SpanMaker, nanoseconds, uninstrumented
from studio.runtime.tracing.records import EvaluationReport, Observation, Record, Score

SCOPE = "flow-eval-studio"
EVENT = "gen_ai.evaluation.result"
_REMEMBERED_EVALUATIONS = 1024


class OtlpSender:
    def __init__(self, traces: str | None, logs: str | None, headers: Mapping[str, str]) -> None:
        self._span_exporter = OTLPSpanExporter(traces, headers=headers) if traces else None
        self._log_exporter = OTLPLogExporter(logs, headers=headers) if logs else None
        self._spans = SpanMaker(SCOPE)
        self._emitted = InMemoryLogRecordExporter()
        provider = LoggerProvider(self._spans.resource, shutdown_on_exit=False)
        provider.add_log_record_processor(SimpleLogRecordProcessor(self._emitted))
        self._logger = provider.get_logger(SCOPE)
        self._places: dict[tuple[str, str | None], str | None] = {}

    def send(self, batch: Sequence[Record]) -> Iterator[Loss]:
        observations = [record for record in batch if isinstance(record, Observation)]
        made = (self._spans.span(each, _span_attributes(each)) for each in observations)
        spans = [span for span in made if span is not None]
        events = self._events(batch)
        with uninstrumented():
            if (
                spans
                and self._span_exporter
                and self._span_exporter.export(spans) is not SpanExportResult.SUCCESS
            ):
                yield Loss(len(spans), "the receiver is down, or refused spans")
            if (
                events
                and self._log_exporter
                and self._log_exporter.export(events) is not LogRecordExportResult.SUCCESS
            ):
                yield Loss(
                    len(events),
                    "the receiver is down, or refused the log events that carry scores "
                    "(if it takes only traces, set OTEL_LOGS_EXPORTER=none)",
                )

    def close(self) -> None:
        for exporter in (self._span_exporter, self._log_exporter):
            if exporter is not None:
                exporter.shutdown()

    def _events(self, batch: Sequence[Record]) -> Sequence[ReadableLogRecord]:
        self._emitted.clear()
        for record in batch:
            if isinstance(record, Observation):
                self._remember(record)
            elif isinstance(record, Score) or record.score is None:
                self._emit(record)
        return self._emitted.get_finished_logs()

    def _remember(self, observation: Observation) -> None:
        """A trace is no span, so its evaluation's event goes under the span in which that ran."""
        if observation.kind == "evaluator":
            self._places[observation.trace_id, observation.id] = observation.parent_id
            if len(self._places) > _REMEMBERED_EVALUATIONS:
                del self._places[next(iter(self._places))]

    def _emit(self, record: Score | EvaluationReport) -> None:
        if isinstance(record, Score):
            time, evaluation_id = record.recorded_at, record.evaluation_id
            attributes, shown = _score_attributes(record), record.value
        else:
            time, evaluation_id = record.started_at, record.id
            attributes, shown = _unscored_attributes(record), record.outcome
        target = record.target
        span_id = target.observation_id or self._places.get((target.trace_id, evaluation_id))
        stated = {
            "gen_ai.evaluation.name": record.name,
            "log.record.uid": record.id,
            "studio.evaluation.id": evaluation_id,
            "studio.score.target": "observation" if target.observation_id else "trace",
        }
        self._logger.emit(
            event_name=EVENT,
            body=f"{record.name}: {shown}",
            timestamp=nanoseconds(time),
            context=self._spans.context(target.trace_id, span_id),
            severity_number=SeverityNumber.INFO,
            attributes={**_flat(stated), **attributes},
        )


def _span_attributes(observation: Observation) -> Attributes:
    return {
        **_flat(observation.metadata, "studio.metadata."),
        **_flat(
            {
                "studio.observation.kind": observation.kind,
                "studio.input": None if observation.input is None else _json(observation.input),
                "studio.output": None if observation.output is None else _json(observation.output),
                "error.type": observation.error_type,
            }
        ),
    }


def _score_attributes(score: Score) -> Attributes:
    stated: dict[str, JsonValue] = {
        "studio.score.data_type": score.data_type,
        "gen_ai.evaluation.explanation": score.comment,
    }
    if score.data_type == "TEXT":
        # A label is meant to have few values.
        stated["studio.score.text"] = score.value
    elif score.data_type == "CATEGORICAL":
        stated["gen_ai.evaluation.score.label"] = score.value
    else:
        stated["gen_ai.evaluation.score.value"] = float(score.value)
        if isinstance(passed := score.metadata.get("passStatus"), bool):
            stated["gen_ai.evaluation.score.label"] = "pass" if passed else "fail"
        elif score.data_type == "BOOLEAN":
            stated["gen_ai.evaluation.score.label"] = "true" if score.value else "false"
    return {**_flat(score.metadata, "studio.metadata."), **_flat(stated)}


def _unscored_attributes(report: EvaluationReport) -> Attributes:
    return _flat(
        {
            "studio.evaluation.outcome": report.outcome,
            "studio.metadata.policyVariant": report.policy_variant,
            "studio.metadata.threshold": report.threshold,
            "error.type": report.error_code,
        }
    )


def _flat(values: Mapping[str, JsonValue], prefix: str = "") -> Attributes:
    """Scalars keep their type, null is left out, and what OTLP can't hold becomes JSON text."""
    return {
        f"{prefix}{key}": _attribute(value) for key, value in values.items() if value is not None
    }


def _attribute(value: JsonValue) -> str | bool | int | float:
    if isinstance(value, str | float) or (isinstance(value, int) and value.bit_length() < 64):
        return value
    return _json(value)


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False)
