"""Scoring an output for a node or a server, in a way that can't fail the answer."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

from studio.runtime.evaluation import background
from studio.runtime.evaluation.attempt import Attempt
from studio.runtime.evaluation.batch import failed_attempts, run_async, run_blocking
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.copies import detached_context
from studio.runtime.evaluation.errors import ProjectionError
from studio.runtime.evaluation.projection import project
from studio.runtime.evaluation.recording import start_recording
from studio.runtime.evaluation.result import checked_fraction, outcome_of
from studio.runtime.evaluation.spec import Spec, checked_timeout, read_specs
from studio.runtime.tracing.backend import current_backend
from studio.runtime.tracing.spans import open_observation

logger = logging.getLogger("studio.runtime.flow")

When: TypeAlias = Literal["always", "final"]

_OFF = ("off", "false", "no", "0")
_scores_everything = False


@dataclass(frozen=True, slots=True)
class Scoring:
    """How the outputs of a node or a server are scored."""

    specs: Sequence[Spec]
    timeout: float | None
    when: When
    input_key: str | None
    output_key: str | None
    background: bool = False
    sample_rate: float = 1.0


def checked_scoring(
    evaluators: Iterable[object],
    timeout: float | None,
    when: When = "always",
    input_key: str | None = None,
    output_key: str | None = None,
    *,
    background: bool = False,
    sample_rate: float = 1.0,
) -> Scoring:
    """Refuse a mistake while the graph is built, since nothing may be raised once it runs."""
    if when not in ("always", "final"):
        raise ValueError(f'when must be "always" or "final", not {when!r}.')
    for argument, key in (("input_key", input_key), ("output_key", output_key)):
        if key is not None and not isinstance(key, str):
            raise TypeError(f"{argument} must name a state field, not be {type(key).__name__}.")
    if not isinstance(background, bool):
        raise TypeError(f"evaluator_background must be a bool, not {type(background).__name__}.")
    rate = checked_fraction("evaluator_sample_rate", sample_rate)
    seconds = checked_timeout("evaluator_timeout_seconds", timeout)
    specs = read_specs(evaluators)
    return Scoring(specs, seconds, when, input_key, output_key, background, rate)


def score_everything() -> None:
    """From now on, this process scores every output before it is returned."""
    global _scores_everything
    _scores_everything = True


def scoring_is_off() -> bool:
    return os.environ.get("STUDIO_EVALUATION", "").strip().lower() in _OFF


async def score_output(
    scoring: Scoring,
    output: object,
    input: object,
    *,
    place: str,
    then: Callable[[], None] | None = None,
) -> None:
    """Score and record. `place` names the output's maker in a log line, as in "node 'answer'".

    `then` is called once scoring is over, skipped or dropped, and not if it is cancelled.
    """
    if job := _job_to_wait_for(scoring, output, input, place, then):
        specs, timeout = scoring.specs, scoring.timeout
        job.finish(await run_async(specs, job.context, timeout=timeout, isolated=True))


def score_output_blocking(scoring: Scoring, output: object, input: object, *, place: str) -> None:
    if job := _job_to_wait_for(scoring, output, input, place, None):
        job.run()


class _Job:
    context: EvaluationContext

    def __init__(self, scoring: Scoring, place: str, then: Callable[[], None] | None) -> None:
        self._scoring = scoring
        self._place = place
        self._then = then
        self._recording = start_recording(scoring.specs, None)

    def run(self) -> None:
        self.finish(run_blocking(self._scoring.specs, self.context, timeout=self._scoring.timeout))

    def finish(self, attempts: Sequence[Attempt]) -> None:
        if self._recording is not None:
            self._recording.finish(attempts)
        else:
            self._log_errors(attempts)
        outcomes = (outcome_of(each.result, each.spec.threshold) for each in attempts)
        if "failed" in outcomes and self.context.output_unread:
            _warn_of_no_text(self._place)
        self.leave()

    def leave(self) -> None:
        if self._then is not None:
            self._then()

    def _log_errors(self, attempts: Sequence[Attempt]) -> None:
        # With no backend, a log line is the only sign of a broken evaluator.
        for attempt in attempts:
            if attempt.error is not None:
                logger.warning(
                    "Evaluator %r gave no score on %s: %s (%s).",
                    attempt.spec.name,
                    self._place,
                    attempt.result.error_code,
                    type(attempt.error).__name__,
                )


@lru_cache(maxsize=1024)
def _warn_of_no_text(place: str) -> None:
    """Once, as its evaluators may read `context.output` and need no text."""
    logger.warning(
        "An evaluator failed the output of %s, in which no text was found. If it reads "
        "context.output_text, name the field that holds the text with output_key.",
        place,
    )


def _job_to_wait_for(
    scoring: Scoring, output: object, input: object, place: str, then: Callable[[], None] | None
) -> _Job | None:
    """None when the output is skipped, unreadable or left to the background."""
    if not scoring.specs or scoring_is_off() or not _is_sampled(scoring.sample_rate):
        if then is not None:
            then()
        return None
    job, later = _Job(scoring, place, then), scoring.background and not _scores_everything
    try:
        context, calls_tools = project(
            output, input, input_key=scoring.input_key, output_key=scoring.output_key
        )
        is_skipped = calls_tools and scoring.when == "final"
        # The flow goes on, and may change these values before a later evaluator reads them.
        job.context = detached_context(context) if later and not is_skipped else context
    except Exception as cause:
        error = ProjectionError(f"Could not read the input or output of {place}.")
        error.__cause__ = cause
        job.finish(failed_attempts(scoring.specs, error))
        return None
    if is_skipped:
        job.leave()
    elif not later:
        return job
    elif not background.queue.submit(job.run):
        job.leave()
    return None


def _is_sampled(rate: float) -> bool:
    """By trace, so that one request is scored on all of its nodes or on none."""
    if rate == 1 or _scores_everything:
        return True
    within = open_observation(current_backend())
    # Not `random`: drawing from it would change what a seeded application does.
    seed = within.trace_id.encode() if within else os.urandom(8)
    return int.from_bytes(hashlib.sha256(seed).digest()[:6]) < rate * 2**48
