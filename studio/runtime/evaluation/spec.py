"""Evaluators and their timeout, checked before anything runs."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from studio.runtime.evaluation.base import checked_label
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.policy import digest_text
from studio.runtime.evaluation.result import checked_threshold

DEFAULT_TIMEOUT_SECONDS = 90.0


class Delegating:
    """Marks an evaluator whose `evaluate` only runs `function`, so that we can run that."""

    function: Callable[[EvaluationContext], Any]


class Judged:
    """Marks a judge, or an evaluator that has one, whose model is part of the policy."""

    @property
    def policy_variant(self) -> str:
        raise NotImplementedError


class Spec(NamedTuple):
    evaluator: object
    name: str
    threshold: float | None
    version: str | None
    function: Callable[[EvaluationContext], Any]
    is_async: bool

    @property
    def policy_variant(self) -> str | None:
        """For a judge from the registry, it is settled only once the evaluator has run."""
        if isinstance(self.evaluator, Judged):
            return self.evaluator.policy_variant
        held = list(getattr(self.evaluator, "__dict__", {}).values())
        variants = [each.policy_variant for each in held if issubclass(type(each), Judged)]
        return f"{self.version}-{digest_text(' '.join(variants))}" if variants else self.version

    @property
    def lane(self) -> Hashable:
        """Equal for evaluators that are made again for each request, so they reuse workers."""
        code: object = getattr(self.function, "__code__", type(self.function))
        return self.name, code


def read_specs(evaluators: Iterable[object]) -> list[Spec]:
    if isinstance(evaluators, str) or not isinstance(evaluators, Iterable):
        raise TypeError(f"Give the evaluators as a list, not as {type(evaluators).__name__}.")
    specs = [read_spec(evaluator) for evaluator in evaluators]
    names = [spec.name for spec in specs]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"Duplicate evaluator name {repeated!r}. Give each score its own name.")
    return specs


def read_spec(evaluator: Any) -> Spec:
    if isinstance(evaluator, type):
        raise TypeError(f"{evaluator.__name__} is a class. Pass {evaluator.__name__}(...).")
    delegates = isinstance(evaluator, Delegating)
    function = evaluator.function if delegates else getattr(evaluator, "evaluate", None)
    if not callable(function) or not hasattr(evaluator, "name"):
        raise TypeError(
            f"This {type(evaluator).__name__} is not an evaluator. Decorate a function with "
            '@evaluator("name"), or pass an object that has `name` and `evaluate`.'
        )
    threshold = getattr(evaluator, "threshold", None)
    version = getattr(evaluator, "version", None)
    return Spec(
        evaluator,
        checked_label("name", evaluator.name),
        None if threshold is None else checked_threshold(threshold),
        None if version is None else checked_label("version", version),
        function,
        is_async_callable(function),
    )


def is_async_callable(function: Callable[..., object]) -> bool:
    return inspect.iscoroutinefunction(function) or (
        not inspect.isroutine(function) and inspect.iscoroutinefunction(type(function).__call__)
    )


def checked_timeout(argument: str, seconds: object) -> float | None:
    if seconds is None:
        return None
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise TypeError(f"{argument} must be a number or None, not {type(seconds).__name__}.")
    if not 0 < seconds < math.inf:
        raise ValueError(f"{argument} must be positive and finite, or None for no limit.")
    return float(seconds)
