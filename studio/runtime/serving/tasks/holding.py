"""A trace backend that holds records back from the real one."""

import threading

from studio.runtime.tracing.backend import TraceBackend, captures_content, hand_over, is_local
from studio.runtime.tracing.records import EvaluationReport, Observation, Record, Score


class HoldingBackend(TraceBackend):
    def __init__(self, backend: TraceBackend) -> None:
        self.backend = backend
        self.local = is_local(backend)
        self.capture_content = captures_content(backend)
        self._held: list[Record] | None = []
        self._lock = threading.Lock()

    def release(self) -> list[Record]:
        """Take what is held. Later records, as of an evaluator that timed out, pass through."""
        with self._lock:
            held, self._held = self._held, None
        return held or []

    def on_observation(self, observation: Observation) -> None:
        self._hold(observation)

    def on_score(self, score: Score) -> None:
        self._hold(score)

    def on_evaluation(self, report: EvaluationReport) -> None:
        self._hold(report)

    def _hold(self, record: Record) -> None:
        with self._lock:
            if self._held is not None:
                self._held.append(record)
                return
        hand_over(self.backend, record)
