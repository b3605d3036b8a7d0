import json

import pytest
from opentelemetry.sdk.trace import TracerProvider

from studio.runtime.tracing import (
    DeliveryStats,
    OtlpBackend,
    observe,
    record_score,
    trace,
    use_trace_backend,
)


def without_ids(event):
    ids = ("log.record.uid", "studio.evaluation.id")
    return {key: value for key, value in event.attributes.items() if key not in ids}


def test_spans_and_events_hold_each_value_in_its_place(receiver, turn):
    done = turn(OtlpBackend(receiver.url))
    root, node, cited = map(receiver.span, ["turn", "answer", "evaluation:cited"])
    assert {span.trace_id for span in receiver.spans} == {done.trace_id}
    assert (root.parent_id, node.parent_id, cited.parent_id) == (None, root.id, node.id)
    assert 0 < root.start < root.end
    assert node.attributes["studio.metadata.stage"] == "draft"
    output = json.loads(cited.attributes.pop("studio.output"))
    assert output == {"passStatus": False, "reason": "one of two", "details": {"count": 1}}
    assert cited.attributes == {
        "studio.observation.kind": "evaluator",
        "studio.metadata.policyVariant": "v3",
        "studio.metadata.threshold": 0.8,
        "studio.metadata.evaluatedObservationId": node.id,
    }

    assert {event.name for event in receiver.events} == {"gen_ai.evaluation.result"}
    shown = ["cited: 0.5", "broken: errored", "skipped: not_evaluated", "output_ready: 1.0"]
    assert [event.body for event in receiver.events] == shown
    event = receiver.event("cited")
    assert (event.trace_id, event.span_id) == (done.trace_id, node.id)
    assert event.attributes["studio.evaluation.id"] == cited.id
    assert without_ids(event) == {
        "gen_ai.evaluation.name": "cited",
        "gen_ai.evaluation.score.value": 0.5,
        "gen_ai.evaluation.score.label": "fail",
        "studio.score.target": "observation",
        "studio.score.data_type": "NUMERIC",
        "studio.metadata.policyVariant": "v3",
        "studio.metadata.threshold": 0.8,
        "studio.metadata.passStatus": False,
    }
    final = receiver.event("output_ready")
    assert (final.span_id, final.attributes["studio.score.target"]) == (root.id, "trace")

    assert receiver.span("evaluation:broken").error == "evaluator_raised"
    broken, skipped = receiver.event("broken").attributes, receiver.event("skipped").attributes
    assert (broken["error.type"], skipped.get("error.type")) == ("evaluator_raised", None)
    assert skipped["studio.evaluation.outcome"] == "not_evaluated"
    assert not [key for key in [*broken, *skipped] if key.startswith("gen_ai.evaluation.score")]
    assert b"private" not in receiver.everything()


def test_content_is_sent_when_asked_for_and_exception_text_never(receiver, turn):
    turn(OtlpBackend(receiver.url, capture_content=True))
    root = receiver.span("turn").attributes
    assert (root["studio.input"], root["studio.output"]) == (
        '"private question"',
        '"private answer"',
    )
    assert "private answer" in receiver.span("answer").attributes["studio.output"]
    assert receiver.event("cited").attributes["gen_ai.evaluation.explanation"] == "one of two"
    assert b"private exception" not in receiver.everything()


def test_late_scores_of_each_type_become_events(receiver):
    backend = OtlpBackend(receiver.url)
    with use_trace_backend(backend):
        record_score("stars", 4, trace_id="a" * 32, metadata={"big": 2**63, "tags": ["가"]})
        record_score("solved", False, trace_id="a" * 32, observation_id="b" * 16)
        record_score("tone", "polite", trace_id="a" * 32, id="c" * 32)
        record_score("note", "Too long.", trace_id="a" * 32, data_type="text")
    assert backend.flush(30)
    value, label = "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label"
    assert [
        (e.trace_id, e.span_id, *map(e.attributes.get, [value, label, "studio.score.text"]))
        for e in receiver.events
    ] == [
        ("a" * 32, None, 4.0, None, None),
        ("a" * 32, "b" * 16, 0.0, "false", None),
        ("a" * 32, None, None, "polite", None),
        ("a" * 32, None, None, None, "Too long."),
    ]
    stars = receiver.event("stars").attributes
    assert (stars["studio.metadata.big"], stars["studio.metadata.tags"]) == (str(2**63), '["가"]')
    assert receiver.event("tone").attributes["log.record.uid"] == "c" * 32


def test_the_standard_variables_are_honoured(receiver, turn, monkeypatch):
    for name, value in {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f" {receiver.url}/ ",
        "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{receiver.url}/other/v1/logs",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=quality",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_SERVICE_NAME": "support",
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=staging",
    }.items():
        monkeypatch.setenv(name, value)
    turn(OtlpBackend())
    assert {
        (request.path, request.headers["x-team"], request.headers["content-encoding"])
        for request in receiver.requests
    } == {("/v1/traces", "quality", "gzip"), ("/other/v1/logs", "quality", "gzip")}
    resource = receiver.span("turn").resource
    assert resource["service.name"] == "support"
    assert resource["deployment.environment.name"] == "staging"


@pytest.mark.parametrize(
    ("name", "value", "paths"),
    [
        ("OTEL_LOGS_EXPORTER", "None", {"/v1/traces"}),
        ("OTEL_TRACES_EXPORTER", "none", {"/v1/logs"}),
        ("OTEL_SDK_DISABLED", "true", set()),
    ],
)
def test_a_signal_can_be_turned_off(receiver, turn, monkeypatch, name, value, paths):
    monkeypatch.setenv(name, value)
    turn(OtlpBackend(receiver.url))
    assert {request.path for request in receiver.requests} == paths


def test_a_sampler_keeps_or_drops_whole_traces_and_never_a_score(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    backend = OtlpBackend(receiver.url)
    for trace_id in ("1" * 32, "f" * 32):
        with use_trace_backend(backend), trace("turn", trace_id=trace_id), observe("step"):
            record_score("solved", True)
    assert backend.flush(30)
    assert [span.trace_id for span in receiver.spans] == ["1" * 32] * 2
    assert [event.trace_id for event in receiver.events] == ["1" * 32, "f" * 32]


def test_our_spans_join_the_hosts_open_span(receiver, turn):
    host = TracerProvider(shutdown_on_exit=False).get_tracer("host")
    with host.start_as_current_span("request") as request:
        turn(OtlpBackend(receiver.url))
    address, root = request.get_span_context(), receiver.span("turn")
    assert (int(root.trace_id, 16), int(root.parent_id, 16)) == (address.trace_id, address.span_id)


def test_a_receiver_that_takes_only_traces_loses_only_events(receiver, caplog):
    receiver.refusals["/v1/logs"] = [(404, {})]
    backend = OtlpBackend(receiver.url)
    with use_trace_backend(backend), trace("turn"):
        record_score("solved", True)
    assert backend.flush(30) is False
    assert backend.stats() == DeliveryStats(pending=0, delivered=1, dropped=0, failed=1)
    assert "OTEL_LOGS_EXPORTER=none" in caplog.text
