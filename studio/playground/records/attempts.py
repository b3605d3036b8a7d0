"""The scores that are a harness's or a completion gate's verdict on one attempt."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue, TypeAdapter, ValidationError
from sqlalchemy import ColumnElement, exists
from sqlalchemy.orm import aliased
from sqlmodel import col, func

from studio.runtime.verification.judgements import CriterionScore
from studio.store.tables import ScoreRow

HARNESS, GATE = "harness", "completion_gate"
"""The names of their scores."""

_CRITERION = TypeAdapter(CriterionScore)


@dataclass(frozen=True, slots=True)
class Attempted:
    number: int
    candidate_digest: str
    verdict: str
    code: str
    judge_model: str | None
    listed: list[JsonValue]

    @property
    def criteria(self) -> tuple[CriterionScore, ...]:
        """Less any that the limit on a score's details cut short."""
        found = []
        for each in self.listed:
            with suppress(ValidationError):
                found.append(_CRITERION.validate_python(each))
        return tuple(found)


def attempted(details: JsonValue) -> Attempted | None:
    """From a score's details. `None` for an evaluator's score."""
    match details:
        case {
            "attempt": int(number),
            "candidate_digest": str(digest),
            "verdict": str(verdict),
            **rest,
        }:
            code, model, listed = map(rest.get, ("code", "judge_model", "criteria"))
            return Attempted(
                number,
                digest,
                verdict,
                code if isinstance(code, str) else "",
                model if isinstance(model, str) else None,
                listed if isinstance(listed, list) else [],
            )
    return None


def was_revised() -> ColumnElement[bool]:
    """Of a score's row: whether a later attempt took the place of its candidate."""
    later = aliased(ScoreRow)
    number, later_number = (func.json_extract(t.details, "$.attempt") for t in (ScoreRow, later))
    return col(ScoreRow.name).in_((HARNESS, GATE)) & exists().where(
        *(getattr(later, each) == getattr(ScoreRow, each) for each in ("run", "node", "name")),
        # Each of a gate's attempts is a visit of its own.
        (col(later.visit) == ScoreRow.visit) | (col(later.name) == GATE),
        later_number > number,
    )
