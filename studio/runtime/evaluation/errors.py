"""How an evaluation fails."""

from collections.abc import Iterable
from typing import ClassVar

_WRONG_LOOP_ENDINGS = ("is bound to a different event loop", "attached to a different loop")


class EvaluationError(Exception):
    """A failure that the runtime names. `code` and `summary` are safe to put in a trace."""

    code: ClassVar[str] = "evaluator_raised"
    summary: ClassVar[str] = "The evaluator raised an exception."


class InvalidResultError(EvaluationError, TypeError, ValueError):
    code = "invalid_result"
    summary = "The evaluator must return a float from 0 to 1, a bool, None or an EvaluationResult."


class EvaluatorTimeoutError(EvaluationError, TimeoutError):
    code = "evaluator_timeout"
    summary = "The evaluator did not finish in time."


class PoolFullError(EvaluationError, RuntimeError):
    code = "pool_full"
    summary = "The evaluator did not start: its earlier calls hold all of its workers."


class WrongEventLoopError(EvaluationError):
    """Names a failure that asyncio raises as a bare RuntimeError, with no hint of the cure."""

    code = "wrong_event_loop"
    summary = (
        "The evaluator used an async client or lock that belongs to another event loop. "
        "Give it one of its own, or make it a sync evaluator with a sync client."
    )


class ProjectionError(EvaluationError):
    code = "projection_failed"
    summary = "The input or output raised an exception when it was read."


def kind_of(error: BaseException) -> type[EvaluationError]:
    """The named failure that an exception amounts to."""
    if isinstance(error, EvaluationError):
        return type(error)
    # An SDK may have wrapped asyncio's error in a connection error of its own.
    for each in (error, error.__cause__):
        message = each.args[0] if type(each) is RuntimeError and each.args else None
        if isinstance(message, str) and message.endswith(_WRONG_LOOP_ENDINGS):
            return WrongEventLoopError
    return EvaluationError


class EvaluationBatchError(Exception):
    """Several evaluators failed. `failures` holds `(name, exception)` in the order given."""

    def __init__(self, failures: Iterable[tuple[str, BaseException]]) -> None:
        self.failures = tuple(failures)
        super().__init__(self.failures)

    def __str__(self) -> str:
        listed = ", ".join(f"{name} ({type(error).__name__})" for name, error in self.failures)
        return f"{len(self.failures)} evaluators failed: {listed}. See .failures for each."
