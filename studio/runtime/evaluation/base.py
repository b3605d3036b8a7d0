"""What an evaluator is."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import Any, Protocol, Self, TypeAlias

from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.origin import remember_origin
from studio.runtime.evaluation.result import EvaluationResult, checked_threshold

Returned: TypeAlias = EvaluationResult | float | bool | None

MAX_LABEL_CHARS = 200


class EvaluatorLike(Protocol):
    """The least that an evaluator needs. `threshold` and `version` are read when present."""

    @property
    def name(self) -> str: ...

    def evaluate(self, context: EvaluationContext, /) -> Returned | Awaitable[Returned]: ...


class Evaluator(ABC):
    """Subclass this and write `evaluate`, sync or async.

    Set `name`, `threshold` and `version` as class attributes, as instance attributes or through
    this constructor. With no threshold, scores are recorded without a verdict.
    """

    name: str
    threshold: float | None = None
    version: str = "v1"

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # Here and not in __init__, which a subclass or a dataclass may never call.
        evaluator = super().__new__(cls)
        remember_origin(evaluator, args, kwargs)
        return evaluator

    def __init__(
        self, name: str | None = None, *, threshold: float | None = None, version: str | None = None
    ) -> None:
        if name is not None:
            self.name = checked_label("name", name)
        if threshold is not None:
            self.threshold = checked_threshold(threshold)
        if version is not None:
            self.version = checked_label("version", version)

    @abstractmethod
    def evaluate(self, context: EvaluationContext) -> Returned | Awaitable[Returned]:
        """Score one output, or return None to leave it unscored."""


def checked_label(field: str, label: object) -> str:
    if not isinstance(label, str):
        raise TypeError(f"An evaluator's {field} must be a string, not {type(label).__name__}.")
    if not label.strip() or len(label) > MAX_LABEL_CHARS:
        raise ValueError(
            f"An evaluator's {field} must be 1 to {MAX_LABEL_CHARS} characters, and not blank."
        )
    return label
