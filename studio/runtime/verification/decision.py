"""What an evaluator answers, and what the controller is told of it."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

from studio.runtime.bounded_json import bounded_text
from studio.runtime.verification import fields
from studio.runtime.verification.errors import VerificationContractError

VERIFICATION_DECISION_SCHEMA = "llamon.orchestrator.verification-decision.v1"
VERIFICATION_FEEDBACK_SCHEMA = "llamon.orchestrator.verification-feedback.v1"

MAX_CRITERIA = 32
MAX_FEEDBACK_CHARS = 500
# A decision has no limit on these two. They are cut where they are passed on or recorded.
KEPT_SUMMARY_CHARS = 1_000
KEPT_ID_CHARS = 128

Verdict: TypeAlias = Literal["pass", "revise", "review"]


@dataclass(frozen=True, slots=True)
class VerificationCriterion:
    id: str
    passed: bool
    feedback: str = ""

    def __post_init__(self) -> None:
        _check_criterion(self.id, self.passed, self.feedback, "criterion")

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "passed": self.passed, "feedback": self.feedback}


@dataclass(frozen=True, slots=True)
class VerificationDecision:
    """An evaluator's verdict. One that breaks the contract can't be made."""

    decision: Verdict
    summary: str
    criteria: tuple[VerificationCriterion, ...]

    def __post_init__(self) -> None:
        fields.one_of(self.decision, "decision", get_args(Verdict))
        fields.text(self.summary, "summary")
        object.__setattr__(self, "criteria", checked_criteria(self.criteria))
        if not self.criteria:
            raise VerificationContractError("criteria must not be empty.")
        if len({criterion.id for criterion in self.criteria}) < len(self.criteria):
            raise VerificationContractError("criteria has one id twice.")
        all_passed = all(criterion.passed for criterion in self.criteria)
        if self.decision == "pass" and not all_passed:
            raise VerificationContractError('decision is "pass", but a criterion failed.')
        if self.decision != "pass" and all_passed:
            raise VerificationContractError(
                f'decision is "{self.decision}", which needs a criterion that failed.'
            )

    @classmethod
    def from_dict(cls, value: object) -> "VerificationDecision":
        """Read a decision part exactly as it is, or raise `VerificationContractError`."""
        names = ("schema", "decision", "summary", "criteria")
        given = fields.with_only_fields(value, "The verification decision", names)
        fields.one_of(given["schema"], "schema", [VERIFICATION_DECISION_SCHEMA])
        return cls(given["decision"], given["summary"], read_criteria(given["criteria"]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": VERIFICATION_DECISION_SCHEMA,
            "decision": self.decision,
            "summary": self.summary,
            "criteria": [criterion.to_dict() for criterion in self.criteria],
        }

    def feedback_part(self) -> dict[str, Any]:
        """The data part for a revision. It has the passed criteria too, as what to preserve."""
        return {
            "schema": VERIFICATION_FEEDBACK_SCHEMA,
            "decision": self.decision,
            "summary": bounded_text(self.summary, KEPT_SUMMARY_CHARS),
            "criteria": [criterion.to_dict() for criterion in with_short_ids(self.criteria)],
        }


def read_criteria(value: object) -> tuple[VerificationCriterion, ...]:
    criteria = []
    for item, place in fields.items(value, "criteria", MAX_CRITERIA):
        given = fields.with_only_fields(item, place, ("id", "passed", "feedback"))
        _check_criterion(given["id"], given["passed"], given["feedback"], place)
        criteria.append(VerificationCriterion(**given))
    return tuple(criteria)


def checked_criteria(value: object) -> tuple[VerificationCriterion, ...]:
    listed = fields.items(
        list(value) if isinstance(value, tuple) else value, "criteria", MAX_CRITERIA
    )
    for criterion, place in listed:
        if not isinstance(criterion, VerificationCriterion):
            raise fields.wrong_type(place, "a VerificationCriterion", criterion)
    return tuple(criterion for criterion, _ in listed)


def with_short_ids(
    criteria: tuple[VerificationCriterion, ...],
) -> tuple[VerificationCriterion, ...]:
    return tuple(replace(each, id=bounded_text(each.id, KEPT_ID_CHARS)) for each in criteria)


def _check_criterion(id: object, passed: object, feedback: object, place: str) -> None:
    if not fields.text(id, f"{place}.id").strip():
        raise VerificationContractError(f"{place}.id must not be blank.")
    fields.flag(passed, f"{place}.passed")
    fields.text(feedback, f"{place}.feedback", MAX_FEEDBACK_CHARS)
