"""`@evaluator`: a function as an evaluator."""

import inspect
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.base import Evaluator, Returned, checked_label
from studio.runtime.evaluation.batch import run_async
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.result import EvaluationResult, checked_threshold
from studio.runtime.evaluation.spec import Delegating, read_spec

if TYPE_CHECKING:
    from studio.runtime.evaluation.judging.judged import JudgedFunctionEvaluator

ScoreFunction: TypeAlias = Callable[[EvaluationContext], Returned | Awaitable[Returned]]


class FunctionEvaluator(Evaluator, Delegating):
    """What `@evaluator` makes of a function."""

    def __init__(self, function: ScoreFunction, name: str, threshold: float, version: str) -> None:
        super().__init__(name, threshold=threshold, version=version)
        self.function = function
        self.__doc__ = function.__doc__

    async def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        """Run the function, on a worker thread if it is sync, with no time limit or record."""
        (attempt,) = await run_async([read_spec(self)], context, timeout=None, isolated=False)
        if attempt.error is not None:
            raise attempt.error
        return attempt.result

    def __repr__(self) -> str:
        return f"<evaluator {self.name!r} threshold={self.threshold} version={self.version!r}>"


@overload
def evaluator(
    name: str, *, threshold: float = ..., version: str = ..., judge_llm: None = ...
) -> Callable[[ScoreFunction], FunctionEvaluator]: ...


@overload
def evaluator(
    name: str, *, threshold: float = ..., version: str = ..., judge_llm: LLMConfig
) -> Callable[[Callable[..., Awaitable[Returned]]], "JudgedFunctionEvaluator"]: ...


def evaluator(
    name: str, *, threshold: float = 0.5, version: str = "v1", judge_llm: LLMConfig | None = None
) -> Callable[[Any], Evaluator]:
    """Make a sync or async function of one `EvaluationContext` into an evaluator.

    The function returns a float from 0 to 1, a bool, an `EvaluationResult`, or None to leave the
    output unscored. A score passes when it is at least `threshold`. With `judge_llm`, the function
    is async, and is also given an `EvaluationJudge` as the keyword-only `judge`.
    """
    if callable(name):
        raise TypeError('@evaluator needs the name of its score: write @evaluator("name").')
    checked_label("name", name)
    checked_label("version", version)
    checked_threshold(threshold)

    def decorate(function: ScoreFunction) -> Evaluator:
        if judge_llm is None:
            _check_function(name, function)
            return FunctionEvaluator(function, name, threshold, version)
        from studio.runtime.evaluation.judging.judged import JudgedFunctionEvaluator

        judged = JudgedFunctionEvaluator(function, name, threshold, version, judge_llm)
        _check_function(name, function, judge=None)
        return judged

    return decorate


def _check_function(name: str, function: ScoreFunction, **given: object) -> None:
    if not callable(function):
        raise TypeError(f"Evaluator {name!r} must be a function, not {type(function).__name__}.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"Evaluator {name!r} must return its score, not yield it.")
    try:
        # A decorator beneath ours may supply the other arguments of what it wraps.
        signature = inspect.signature(function, follow_wrapped=False)
    except ValueError:
        return
    try:
        signature.bind(None, **given)
    except TypeError as error:
        hint = " For a judge, pass judge_llm= to @evaluator." if "'judge'" in str(error) else ""
        raise TypeError(
            f"Evaluator {name!r} must be callable with the context alone: {error}.{hint}"
        ) from None
