"""`evaluate()`: score an output from your own code."""

from collections.abc import Iterable
from typing import Literal

from studio.runtime.evaluation.base import EvaluatorLike
from studio.runtime.evaluation.batch import run_async
from studio.runtime.evaluation.errors import EvaluationBatchError
from studio.runtime.evaluation.outputs import ObservedAgentCallResult
from studio.runtime.evaluation.projection import project
from studio.runtime.evaluation.recording import start_recording
from studio.runtime.evaluation.result import EvaluationResult
from studio.runtime.evaluation.spec import DEFAULT_TIMEOUT_SECONDS, checked_timeout, read_specs
from studio.runtime.tracing.records import ObservationRef


async def evaluate(
    output: object,
    *,
    input: object = None,
    using: Iterable[EvaluatorLike],
    on_error: Literal["raise", "record"] = "raise",
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    observation: ObservationRef | None = None,
) -> dict[str, EvaluationResult]:
    """Run the evaluators in parallel, and return their results by name in the order given.

    Each has `timeout_seconds` to itself. When all have ended, `on_error="raise"` raises one
    failure as it was and several as `EvaluationBatchError`; `"record"` turns each into a result
    with no score. Async evaluators run on the caller's loop, and all see the original objects.
    """
    specs = read_specs(using)
    timeout = checked_timeout("timeout_seconds", timeout_seconds)
    if on_error not in ("raise", "record"):
        raise ValueError(f'on_error must be "raise" or "record", not {on_error!r}.')
    recording = start_recording(specs, _named_target(observation, output))
    context = project(output, input).context
    attempts = await run_async(specs, context, timeout=timeout, isolated=False)
    if recording is not None:
        recording.finish(attempts)
    if on_error == "raise":
        failures = [(each.spec.name, each.error) for each in attempts if each.error is not None]
        if failures:
            raise failures[0][1] if len(failures) == 1 else EvaluationBatchError(failures)
    return {attempt.spec.name: attempt.result for attempt in attempts}


def _named_target(observation: object, output: object) -> ObservationRef | None:
    if observation is None and isinstance(output, ObservedAgentCallResult):
        observation = output.observation
    if observation is None or isinstance(observation, ObservationRef):
        return observation
    raise TypeError(f"observation must be an ObservationRef, not {type(observation).__name__}.")
