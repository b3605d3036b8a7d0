"""The span and the score of one call to an evaluator, on the orchestrator's side."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from studio.runtime.bounded_json import JsonValue
from studio.runtime.serving.parts import Content, narrowed
from studio.runtime.tracing.backend import captures_content, current_backend, is_local
from studio.runtime.tracing.scores import record_score
from studio.runtime.tracing.spans import Span, annotate_trace
from studio.runtime.verification.event import VerificationEvent
from studio.runtime.verification.parts import file_reference

SPAN_NAME = "orchestrator.verification"
SCORE_NAME = "verification_passed"


@contextmanager
def verification_span(candidate: Content) -> Iterator[Callable[[VerificationEvent], None]]:
    """Wrap a call to the evaluator, and yield the function that records its event."""
    backend = current_backend()
    if backend is None:
        yield lambda event: None
        return
    keeps_content = is_local(backend) or captures_content(backend)
    with Span(SPAN_NAME, "span", {}) as span, span.current():
        if is_local(backend):
            span.keep_input(_whole(candidate))
        yield lambda event: _record(span, event if keeps_content else event.without_content())


def event_in(output: object) -> VerificationEvent | None:
    """The event in a verification span's output. A call that was cut off has none."""
    event = output.get("event") if isinstance(output, Mapping) else None
    return None if event is None else VerificationEvent.from_dict(event)


def _record(span: Span, event: VerificationEvent) -> None:
    metadata = _metadata(event)
    span.annotate(metadata)
    annotate_trace(metadata)
    flattened = {"verification_summary": event.summary, "verification_error": event.error_code}
    span.keep_output({"event": event.to_dict(), **metadata, **flattened}, redacted=event.redacted)
    if event.decision == "error":
        # No score: false would count the evaluator's fault as a failed answer.
        span.fail(event.error_code or "error")
        return
    record_score(
        SCORE_NAME,
        # A policy may refuse a pass that was given to only part of the candidate.
        event.decision == "pass" and event.enforce_action == "accept",
        observation=span.ref,
        comment=None if event.redacted else event.summary,
        metadata={name: metadata[name] for name in _SCORE_METADATA},
        id=f"{SCORE_NAME}:{event.event_id[-128:]}",
        recorded_at=event.recorded_at,
    )


_SCORE_METADATA = (
    "verification_policy",
    "verification_mode",
    "verification_decision",
    "verification_attempts",
)


def _metadata(event: VerificationEvent) -> dict[str, Any]:
    return {
        "verification_policy": event.policy_id,
        "verification_mode": event.mode,
        "verification_decision": event.decision,
        "verification_attempts": event.attempt,
        "verification_revised": event.revisions > 0,
        "verification_evaluator": event.evaluator,
        "agentic_program": event.agentic_program,
        "route_decision": event.route_decision,
        "candidate_digest": event.candidate_digest,
        # Last, as the only one that can pass the size limit of metadata.
        "verification_criteria": {criterion.id: criterion.passed for criterion in event.criteria},
    }


def _whole(candidate: Content) -> JsonValue:
    files = [file_reference(file) for file in candidate.files]
    whole: JsonValue = narrowed(
        {"text": candidate.text, "data": list(candidate.data), "files": files}
    )
    return whole
