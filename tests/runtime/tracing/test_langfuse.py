import base64
import json
from datetime import UTC, datetime

import pytest
from opentelemetry.sdk.trace import TracerProvider

from studio.runtime.tracing import LangfuseBackend, observe, record_score, trace, use_trace_backend

SCORES, SPANS = "/api/public/scores", "/api/public/otel/v1/traces"


@pytest.fixture(autouse=True)
def project_keys(plain_environment, receiver, monkeypatch):
    monkeypatch.setenv("LANGFUSE_BASE_URL", f"{receiver.url}/")
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk-test")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", " sk-test ")


def scored(count=1, **options):
    backend = LangfuseBackend()
    with use_trace_backend(backend):
        for _ in range(count):
            record_score("solved", True, trace_id="a" * 32, **options)
    return backend


def test_observations_and_scores_hold_each_value_in_its_place(receiver, turn, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-other-key=for-another-receiver")
    done = turn(LangfuseBackend())
    root, node, cited = map(receiver.span, ["turn", "answer", "evaluation:cited"])
    assert (root.parent_id, node.parent_id, cited.parent_id) == (None, root.id, node.id)
    assert root.attributes["langfuse.trace.name"] == "turn"
    assert node.attributes["langfuse.observation.metadata.stage"] == '"draft"'
    assert {
        key.removeprefix("langfuse.observation."): v for key, v in cited.attributes.items()
    } == {
        "type": "evaluator",
        "metadata.policyVariant": '"v3"',
        "metadata.threshold": "0.8",
        "metadata.evaluatedObservationId": f'"{node.id}"',
        "output": '{"passStatus":false,"reason":"one of two","details":{"count":1}}',
    }
    broken = receiver.span("evaluation:broken").attributes
    assert broken["langfuse.observation.level"] == "ERROR"
    assert broken["langfuse.observation.status_message"] == "evaluator_raised"

    of_node, of_response = receiver.scores
    assert of_node.pop("id") != of_response["id"]
    assert datetime.fromisoformat(of_node.pop("timestamp")).tzinfo == UTC
    assert of_node == {
        "traceId": done.trace_id,
        "observationId": node.id,
        "name": "cited",
        "value": 0.5,
        "dataType": "NUMERIC",
        "metadata": {"policyVariant": "v3", "threshold": 0.8, "passStatus": False},
    }
    assert (of_response["traceId"], "observationId" in of_response) == (done.trace_id, False)

    assert b"private" not in receiver.everything()
    assert {(r.headers["authorization"], r.headers["x-other-key"]) for r in receiver.requests} == {
        (f"Basic {base64.b64encode(b'pk-test:sk-test').decode()}", None)
    }


def test_content_is_sent_when_asked_for_and_exception_text_never(receiver, turn, monkeypatch):
    monkeypatch.setenv("TRACE_CAPTURE_CONTENT", " True")
    turn(LangfuseBackend())
    assert receiver.span("turn").attributes["langfuse.observation.output"] == "private answer"
    state = json.loads(receiver.span("answer").attributes["langfuse.observation.input"])
    assert state == {"messages": [{"role": "user", "content": "private question"}]}
    assert receiver.scores[0]["comment"] == "one of two"
    assert b"private exception" not in receiver.everything()


def test_we_send_what_the_sdks_own_client_sends_and_leave_that_client_alone(receiver, monkeypatch):
    from langfuse import Langfuse

    monkeypatch.setenv("LANGFUSE_TRACING_ENVIRONMENT", "staging")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-test")
    monkeypatch.setenv("LANGFUSE_RELEASE", "r7")
    metadata, time = {"stage": "초안", "count": 2, "tags": ["a"]}, datetime(2026, 3, 1, tzinfo=UTC)
    backend, provider = LangfuseBackend(), TracerProvider(shutdown_on_exit=False)
    host = Langfuse(base_url=receiver.url, tracer_provider=provider)
    with (
        host.start_as_current_observation(name="request") as request,
        use_trace_backend(backend),
        observe("ours", metadata=metadata),
    ):
        host.start_observation(name="theirs", metadata=metadata).end()
    shared = {"trace_id": request.trace_id, "observation_id": request.id, "metadata": metadata}
    for kind, value in {"NUMERIC": 4, "BOOLEAN": True, "CATEGORICAL": "a", "TEXT": "b"}.items():
        stated = {"name": "n", "value": value, "data_type": kind, **shared}
        host.create_score(**stated, score_id="c" * 32, timestamp=time)
        with use_trace_backend(backend):
            record_score(**stated, id="c" * 32, recorded_at=time)
    assert backend.flush(30)
    host.shutdown()
    provider.shutdown()
    host._resources.httpx_client.close()

    ours, theirs = receiver.span("ours"), receiver.span("theirs")
    assert (ours.trace_id, ours.parent_id) == (request.trace_id, request.id)
    assert (ours.attributes, ours.scope) == (theirs.attributes, theirs.scope)
    sent = [json.dumps(score, sort_keys=True) for score in receiver.scores]
    assert [sent.count(score) for score in set(sent)] == [2, 2, 2, 2]
    for path in (SPANS, SCORES):
        headers = [r.headers.items() for r in receiver.requests if r.path == path]
        stated = [{(k.lower(), v) for k, v in h if k.lower()[:2] in ("x-", "au")} for h in headers]
        assert all(each == stated[0] for each in stated)


def test_a_busy_langfuse_is_tried_again(receiver):
    receiver.refusals[SCORES] = [(429, {}), (503, {})]
    assert scored().flush(30)
    assert (len(receiver.requests), len(receiver.scores)) == (3, 1)


def test_wrong_keys_are_named_and_not_tried_again(receiver, caplog):
    receiver.refusals[SCORES] = [(401, {"message": "sk-test is wrong"})]
    assert scored().flush(30) is False
    assert len(receiver.requests) == 1
    assert "HTTP 401 (check LANGFUSE_PUBLIC_KEY" in caplog.text
    assert "sk-test" not in caplog.text


def test_scores_that_langfuse_rejects_are_counted(receiver):
    receiver.refusals[SCORES] = [(207, {"accepted": 2, "rejected": 1, "errors": []})]
    backend = scored(3)
    assert backend.flush(30) is False
    assert (backend.stats().delivered, backend.stats().failed) == (2, 1)


def test_the_largest_scores_fit_langfuses_request_limit(receiver, monkeypatch):
    monkeypatch.setenv("TRACE_CAPTURE_CONTENT", "1")
    metadata = {str(key): "é" * 2000 for key in range(9)}
    assert scored(40, metadata=metadata, comment="é" * 9000).flush(30)
    assert len(receiver.scores) == 40
    assert max(len(request.body) for request in receiver.requests) < 1_000_000


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [("LANGFUSE_SAMPLE_RATE", "0.5", ["1" * 32]), ("LANGFUSE_TRACING_ENABLED", "False", [])],
)
def test_a_trace_that_is_sampled_out_takes_its_scores(receiver, monkeypatch, name, value, kept):
    monkeypatch.setenv(name, value)
    backend = LangfuseBackend()
    for trace_id in ("1" * 32, "f" * 32):
        with use_trace_backend(backend), trace("turn", trace_id=trace_id):
            record_score("solved", True)
    assert backend.flush(30)
    assert [span.trace_id for span in receiver.spans] == kept
    assert [score["traceId"] for score in receiver.scores] == kept
