"""Scoring one visit to a node, in a way that can't fail the node."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Literal, TypeAlias

from studio.runtime.evaluation.attempt import Attempt
from studio.runtime.evaluation.batch import failed_attempts, run_async, run_blocking
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.copies import snapshot
from studio.runtime.evaluation.errors import ProjectionError
from studio.runtime.evaluation.projection import project
from studio.runtime.evaluation.recording import Recording, start_recording
from studio.runtime.evaluation.spec import Spec, checked_timeout, read_specs
from studio.runtime.langchain_run import run_metadata
from studio.runtime.tracing.backend import current_backend
from studio.runtime.tracing.spans import Span

logger = logging.getLogger("studio.runtime.flow")

When: TypeAlias = Literal["always", "final"]

# A run's metadata also holds whatever its caller configured, which may be personal.
_TRACED_METADATA = ("stage", "langgraph_node", "langgraph_step", "langgraph_checkpoint_ns")


@dataclass(frozen=True, slots=True)
class Scoring:
    """How a node is scored."""

    specs: Sequence[Spec]
    timeout: float | None
    when: When
    input_key: str | None
    output_key: str | None


def checked_scoring(
    evaluators: Iterable[object],
    timeout: float | None,
    when: When,
    input_key: str | None,
    output_key: str | None,
) -> Scoring:
    """Refuse a mistake while the graph is built, since nothing may be raised once it runs."""
    if when not in ("always", "final"):
        raise ValueError(f'when must be "always" or "final", not {when!r}.')
    for argument, key in (("input_key", input_key), ("output_key", output_key)):
        if key is not None and not isinstance(key, str):
            raise TypeError(f"{argument} must name a state field, not be {type(key).__name__}.")
    seconds = checked_timeout("evaluator_timeout_seconds", timeout)
    return Scoring(read_specs(evaluators), seconds, when, input_key, output_key)


class Visit:
    """One run of a node. Its `with` block is the node's observation."""

    def __init__(self, scoring: Scoring, name: str, state: object) -> None:
        run = run_metadata()
        self._scoring = scoring
        self._name = run.get("langgraph_node", name)
        self._state = snapshot(state)
        self._span: Span | None = None
        if current_backend() is not None:
            metadata = {key: run[key] for key in _TRACED_METADATA if key in run}
            self._span = Span(self._name, "span", metadata)

    def __enter__(self) -> "Visit":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._span is not None:
            self._span.__exit__(kind, error, traceback)

    def current(self) -> AbstractContextManager[None]:
        """Make the node the target of scores, and the parent of observations, in a block."""
        return nullcontext() if self._span is None else self._span.current()

    def score(self, output: object) -> None:
        if (context := self._context(output)) is not None:
            specs, timeout = self._scoring.specs, self._scoring.timeout
            recording = start_recording(specs, None)
            self._finish(recording, run_blocking(specs, context, timeout=timeout))

    async def ascore(self, output: object) -> None:
        if (context := self._context(output)) is not None:
            specs, timeout = self._scoring.specs, self._scoring.timeout
            recording = start_recording(specs, None)
            self._finish(recording, await run_async(specs, context, timeout=timeout, isolated=True))

    def _context(self, output: object) -> EvaluationContext | None:
        """What the evaluators are given. None when they are not to run."""
        scoring = self._scoring
        try:
            context, calls_tools = project(
                output, self._state, input_key=scoring.input_key, output_key=scoring.output_key
            )
        except Exception as cause:
            error = ProjectionError(f"Could not read the input or output of node {self._name!r}.")
            error.__cause__ = cause
            recording = start_recording(scoring.specs, None)
            self._finish(recording, failed_attempts(scoring.specs, error))
            return None
        return None if calls_tools and scoring.when == "final" else context

    def _finish(self, recording: Recording | None, attempts: Sequence[Attempt]) -> None:
        if recording is not None:
            recording.finish(attempts)
            return
        # With no backend, a log line is the only sign of a broken evaluator.
        for attempt in attempts:
            if attempt.error is not None:
                logger.warning(
                    "Evaluator %r gave no score on node %r: %s (%s).",
                    attempt.spec.name,
                    self._name,
                    attempt.result.error_code,
                    type(attempt.error).__name__,
                )
