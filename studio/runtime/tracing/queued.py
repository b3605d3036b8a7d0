"""What the backends that write or send records have in common."""

import weakref
from collections.abc import Callable
from dataclasses import replace

from studio.runtime.tracing.backend import FLUSH_SECONDS, TraceBackend
from studio.runtime.tracing.delivery import Delivery, DeliveryStats, Sender
from studio.runtime.tracing.records import EvaluationReport, Observation, Record, Score
from studio.runtime.tracing.settings import capture_setting, traces_stay_local


class QueuedBackend(TraceBackend):
    """Queues each record for a thread, less what may not leave the process."""

    def __init__(
        self,
        make_sender: Callable[[], Sender],
        *,
        capture_content: bool | None,
        queue_size: int,
        linger_seconds: float,
    ) -> None:
        self.capture_content = capture_setting(capture_content)
        self._delivery = Delivery(type(self).__name__, make_sender, queue_size, linger_seconds)
        weakref.finalize(self, self._delivery.close).atexit = False

    def on_observation(self, observation: Observation) -> None:
        has_content = observation.input is not None or observation.output is not None
        if has_content and observation.kind != "evaluator" and not self.capture_content:
            output = observation.output if observation.redacted else None
            observation = replace(observation, input=None, output=output)
        self._put(observation)

    def on_score(self, score: Score) -> None:
        if score.comment is not None and not self.capture_content:
            score = replace(score, comment=None)
        self._put(score)

    def on_evaluation(self, report: EvaluationReport) -> None:
        # Senders write neither the exception nor the judge's calls, whoever made the report.
        self._put(report)

    def flush(self, timeout_seconds: float | None = FLUSH_SECONDS) -> bool:
        """Wait for what is queued. False if time ran out, or records were or are being lost."""
        return self._delivery.flush(timeout_seconds)

    def stats(self) -> DeliveryStats:
        return self._delivery.stats()

    def _put(self, record: Record) -> None:
        if not traces_stay_local():
            self._delivery.put(record)
