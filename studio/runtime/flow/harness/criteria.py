"""What an answer is held to, and how its scores add up. No model has a say in the sum."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from fractions import Fraction
from typing import Literal

from studio.runtime.evaluation.base import Evaluator, EvaluatorLike
from studio.runtime.evaluation.judging.rubric import MAX_CRITERIA, MAX_ID_CHARS
from studio.runtime.evaluation.result import checked_fraction
from studio.runtime.evaluation.spec import Spec, read_spec
from studio.runtime.verification.judgements import CriterionScore


class EvaluationStrategy(Evaluator):
    """Scores a criterion by a rule: write `evaluate`. Any evaluator can stand in for one."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            cls.name = cls.__name__


class _Scorer(Enum):
    JUDGE = "the judge"

    def __repr__(self) -> str:
        return f"<{self.value}>"


@dataclass(frozen=True, slots=True)
class Criterion:
    """No other criterion's score makes up for a `required` one that fails."""

    name: str
    description: str
    weight: float = 1.0
    required: bool = False
    _: KW_ONLY
    # Not None, which is what a lookup gives for a strategy that is missing.
    strategy: EvaluatorLike | Literal[_Scorer.JUDGE] = _Scorer.JUDGE
    min_score: float | None = None
    """By default its evaluator's threshold, else the harness's."""

    def __post_init__(self) -> None:
        name, weight = self.name, self.weight
        if not (isinstance(name, str) and name.strip() and len(name) <= MAX_ID_CHARS):
            raise ValueError(f"A criterion's name must be text of 1 to {MAX_ID_CHARS} characters.")
        if not (isinstance(self.description, str) and self.description.strip()):
            raise ValueError(f"The criterion {name!r} needs a description of what meets it.")
        if type(weight) not in (int, float) or not 0 <= weight < math.inf:
            raise ValueError(f"The weight of {name!r} must be a finite number from 0 up.")
        if not isinstance(self.required, bool):
            raise TypeError(f"required must be True or False for {name!r}.")
        if self.min_score is not None:
            checked_fraction(f"The min_score of {name!r}", self.min_score)
        try:
            rule_of(self)
        except TypeError as error:
            raise TypeError(f"The strategy of {name!r} is missing or unusable. {error}") from None


def rule_of(criterion: Criterion) -> Spec | None:
    """None if the judge scores it."""
    return None if criterion.strategy is _Scorer.JUDGE else read_spec(criterion.strategy)


def checked_criteria(criteria: object) -> tuple[Criterion, ...]:
    if not isinstance(criteria, list | tuple) or not 1 <= len(criteria) <= MAX_CRITERIA:
        raise ValueError(f"criteria must be a list of 1 to {MAX_CRITERIA}. There is no default.")
    for each in criteria:
        if not isinstance(each, Criterion):
            raise TypeError(f"Each of criteria is a Criterion, not {type(each).__name__}.")
    names = [each.name for each in criteria]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two criteria are called {repeated[0]!r}.")
    if not any(each.weight for each in criteria):
        raise ValueError("Every criterion has the weight 0, so there would be no total.")
    return tuple(criteria)


def scored(
    criterion: Criterion, threshold: float, score: float | None, reason: str
) -> CriterionScore:
    rule = rule_of(criterion)
    bars = (criterion.min_score, rule.threshold if rule else None, threshold)
    bar = next(each for each in bars if each is not None)
    return CriterionScore(
        name=criterion.name,
        passed=None if score is None else score >= bar,
        score=score,
        reason=reason,
        weight=float(criterion.weight),
        required=criterion.required,
        is_rule=rule is not None,
    )


def best_total(scores: Sequence[CriterionScore]) -> float:
    """The weighted mean, with full marks for any that are unscored."""
    # In decimals, or 0.7 and 0.9 would come to just under a threshold of 0.8.
    weights = [Fraction(repr(each.weight)) for each in scores]
    values = [Fraction(1 if each.score is None else repr(each.score)) for each in scores]
    return float(sum(w * v for w, v in zip(weights, values, strict=True)) / sum(weights))


def has_failed(scores: Sequence[CriterionScore], threshold: float) -> bool:
    """Whether it fails, whatever the unscored ones would have got."""
    misses_one = any(each.required and each.passed is False for each in scores)
    return misses_one or best_total(scores) < threshold
