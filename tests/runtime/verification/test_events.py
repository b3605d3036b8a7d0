"""What a verified turn leaves in each trace backend."""

import json

import pytest

from studio.runtime.serving import AgentUnavailableError
from studio.runtime.tracing import (
    JsonlBackend,
    LangfuseBackend,
    OtlpBackend,
    trace,
    use_trace_backend,
)
from studio.runtime.tracing.lines import from_line
from studio.runtime.verification import VerificationContractError, VerificationEvent
from tests.runtime.orchestrator.desk import Desk
from tests.runtime.tracing.conftest import plain_environment  # noqa: F401
from tests.runtime.verification.samples import MISSING, changed, fits
from tests.support.trace_receiver import receiving

WORDS = ("private draft", "Judged.", "Cite the order.", "Where is order")
METADATA = {
    "verification_policy": "p1",
    "verification_mode": "enforce",
    "verification_decision": "pass",
    "verification_attempts": 2,
    "verification_criteria": {"grounded": True},
    "verification_revised": True,
    "verification_evaluator": "http://judge",
    "agentic_program": "support",
    "route_decision": "agentic:support",
}


async def revised_turn(backend):
    with use_trace_backend(backend), trace("turn"):
        await Desk().ask(says=["A private draft.", "Another."], verdicts=["revise", "pass"])
    assert backend.flush(30)


@pytest.mark.parametrize("captures", [False, True])
async def test_each_call_is_a_child_span_with_a_score_and_an_event(tmp_path, captures):
    await revised_turn(JsonlBackend(tmp_path / "t.jsonl", capture_content=captures))
    written = (tmp_path / "t.jsonl").read_bytes()
    assert [word.encode() in written for word in WORDS] == [captures] * 4
    records = list(map(from_line, written.splitlines()))
    (turn,) = [each for each in records if each.name == "turn"]
    first, second = [each for each in records if each.name == "orchestrator.verification"]
    scores = [each for each in records if each.name == "verification_passed"]

    event = first.output["event"]
    expected = METADATA | {"candidate_digest": second.output["event"]["candidateDigest"]}
    for holder in (turn.metadata, second.metadata, second.output):
        assert {name: holder[name] for name in expected} == expected
    assert [(s.value, s.data_type, s.target.observation_id) for s in scores] == [
        (0, "BOOLEAN", first.id),
        (1, "BOOLEAN", second.id),
    ]
    assert first.parent_id == turn.id
    assert event["summary"] == ("Judged." if captures else "[redacted: 7 characters]")
    assert (event["replayRequest"] is not None, scores[0].comment is not None) == (captures,) * 2
    assert fits("event", event)
    assert VerificationEvent.from_dict(event | {"later": 1}).to_dict() == event


@pytest.mark.parametrize("captures", [False, True])
@pytest.mark.parametrize("kind", ["otlp", "langfuse"])
async def test_a_remote_backend_gets_the_whole_event_and_content_only_if_asked(
    kind, captures, monkeypatch
):
    with receiving() as receiver:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
        monkeypatch.setenv("LANGFUSE_BASE_URL", receiver.url)
        monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", f"pk-events-{captures}")
        monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk")
        backend = (OtlpBackend if kind == "otlp" else LangfuseBackend)(capture_content=captures)
        await revised_turn(backend)
    assert [word.encode() in receiver.everything() for word in WORDS] == [captures] * 4
    outputs = [
        json.loads(value)
        for span in receiver.spans
        for name, value in span.attributes.items()
        if span.name == "orchestrator.verification" and "output" in name and "{" in value
    ]
    events = [VerificationEvent.from_dict(each["event"]) for each in outputs]
    assert [each.decision for each in events] == ["revise", "pass"]
    assert len(receiver.events + receiver.scores) == 2


async def test_an_error_is_an_event_with_no_score_and_a_wrong_event_is_refused(recorder):
    await Desk().ask(says=["A."], verdicts=[AgentUnavailableError("Down.")])
    span = recorder.observation("orchestrator.verification")
    event = span.output["event"]
    assert (event["decision"], event["action"], recorder.scores) == ("error", "retry", [])
    assert span.error_type == event["errorCode"] == "VERIFICATION_EVALUATOR_UNAVAILABLE"
    assert fits("event", event)
    for path, value in [("attempt", 0), ("mode", "off"), ("turnId", MISSING), ("schema", "v2")]:
        with pytest.raises(VerificationContractError, match=path):
            VerificationEvent.from_dict(changed(event, path, value))
        assert not fits("event", changed(event, path, value))
