"""What either engine is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from studio.runtime.bounded_json import bounded_text
from studio.runtime.verification.personal_data import personal_data_in, texts_in
from studio.runtime.verification.review.records import HeldEvidence

EVIDENCE_CHARS = 48_000
_LEAST_ITEM_CHARS = 400
_CUT = "\n[The rest was cut.]"


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    request: str
    answer: str
    termination_reason: str
    evidence: tuple[HeldEvidence, ...]
    requirements: tuple[str, ...]

    @property
    def material(self) -> dict[str, Any]:
        """The answer is never cut, as a pass would then cover what nobody read."""
        room = _share([len(each.text) for each in self.evidence])
        evidence = [
            {"id": it.id, "text": it.text if len(it.text) <= room else _cut(it.text, room)}
            for it in self.evidence
        ]
        return {
            "request": self.request,
            "evidence": evidence,
            "answer": self.answer,
            "termination_reason": self.termination_reason,
        }

    @property
    def may_be_personal(self) -> bool:
        """Read uncut, since half of a number is no longer found and is still someone's."""
        evidence = [each.text for each in self.evidence]
        whole = texts_in([self.request, self.answer, self.requirements, evidence])
        return bool(personal_data_in(whole))


@dataclass(frozen=True, slots=True)
class Opinion:
    """A pass has no misses."""

    misses: tuple[str, ...]
    reflection: str
    retryable: bool


def numbered(requirements: Sequence[str]) -> dict[str, str]:
    """Each by the code that a miss of it has."""
    return {f"requirement_{at}": text for at, text in enumerate(requirements, 1)}


def _share(lengths: list[int]) -> int:
    """The most that one item may take. Short ones leave their room to the long."""
    left = EVIDENCE_CHARS
    for done, length in enumerate(sorted(lengths)):
        if length > (even := left // (len(lengths) - done)):
            return max(even, _LEAST_ITEM_CHARS)
        left -= length
    return EVIDENCE_CHARS


def _cut(text: str, room: int) -> str:
    return bounded_text(text, room) + _CUT
