"""The Playground's trace backend: it sends each score and verification event to Studio."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from studio.playground.protocol import Failure, Harnessed, Score, Verified, VisitKey
from studio.playground.worker.channel import Send
from studio.playground.worker.code import MAX_MESSAGE, ProjectCode
from studio.playground.worker.values import to_json
from studio.runtime.evaluation.automatic import score_everything
from studio.runtime.models.errors import ModelError
from studio.runtime.tracing import (
    EvaluationReport,
    Observation,
    TraceBackend,
    set_trace_backend,
    trace,
    use_trace_backend,
)

# The runtime's own constants would cost every run the import of their modules.
VERIFICATION_SPAN = "orchestrator.verification"
HARNESS_SPAN = "harness"


@contextmanager
def listening(
    hear: Callable[[EvaluationReport], None],
    send: Send | None = None,
    visit_at: Callable[[str], VisitKey] | None = None,
) -> Iterator[None]:
    class Listener(TraceBackend):
        local = True

        def on_evaluation(self, report: EvaluationReport) -> None:
            hear(report)

        def on_observation(self, observation: Observation) -> None:
            output = observation.output
            if send and observation.name == VERIFICATION_SPAN and isinstance(output, dict):
                send(Verified(output.get("event"), to_json(observation.input)))
            elif send and visit_at and observation.name == HARNESS_SPAN:
                namespace = observation.metadata.get("langgraph_checkpoint_ns")
                if isinstance(namespace, str) and isinstance(output, dict):
                    send(Harnessed(visit_at(namespace), output))

    listener = Listener()
    score_everything()
    # Both, so that neither a thread of the project's nor a backend that it sets escapes us.
    set_trace_backend(listener)
    with use_trace_backend(listener), trace("playground"):
        yield


def score_of(report: EvaluationReport, visit: VisitKey, code: ProjectCode) -> Score:
    return Score(
        name=report.name,
        policy_id=report.policy_id,
        node=visit[0],
        visit=visit[1],
        position=report.position,
        outcome=report.outcome,
        duration_seconds=report.duration_seconds,
        score=report.score,
        pass_status=report.pass_status,
        threshold=report.threshold,
        version=report.version,
        definition_digest=report.definition_digest,
        reason=report.reason,
        details=to_json(report.details),
        error_code=report.error_code,
        failure=_failure(report.exception, code) if report.exception else None,
        judge_calls=report.judge_calls or None,
    )


def _failure(error: BaseException, code: ProjectCode) -> Failure:
    if isinstance(error, ModelError):
        # The fault is the judge's, and a traceback would only lead through our own code.
        return Failure(error.code, f"Judge: {error}"[:MAX_MESSAGE])
    return code.failure(error)
