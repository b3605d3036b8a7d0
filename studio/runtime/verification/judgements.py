"""What was found about one candidate, in the one form that records and reviews show."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

from studio.runtime.serving.parts import Content

Verdict: TypeAlias = Literal["passed", "failed", "review", "blocked", "bypassed", "error"]
"""`blocked` is a policy gate's. `bypassed` and `error` both mean that the judge gave nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CriterionScore:
    name: str
    passed: bool | None
    """None if it was not scored."""
    score: float | None = None
    reason: str = ""
    weight: float | None = None
    required: bool = False
    is_rule: bool = False
    """Whether code scored it, and not the judge."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgement:
    attempt: int
    """From 1."""
    candidate_digest: str
    verdict: Verdict
    code: str = ""
    """Of the gate that blocked it, or of what kept the judge from a verdict."""
    reason: str = ""
    score: float | None = None
    threshold: float | None = None
    criteria: tuple[CriterionScore, ...] = ()
    corrections: tuple[str, ...] = ()
    """What the next attempt was told to mend."""
    policy_id: str = ""
    criteria_version: str | None = None
    judge_model: str | None = None
    self_judged: bool | None = None
    """Whether the judge was the generating model. None if that model is not known."""
    candidate: Content | None = None

    def without_content(self) -> Self:
        """Reasons go too, as they may quote a candidate that was never released."""
        criteria = tuple(replace(each, reason="") for each in self.criteria)
        return replace(self, reason="", criteria=criteria, corrections=(), candidate=None)
