"""What the application's own checks are given, and what they return."""

from collections.abc import Awaitable, Collection, Sequence
from dataclasses import dataclass

from studio.runtime.evaluation.outputs import Part
from studio.runtime.orchestrator.memory import WorkMemory
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.verification.review.records import Held, Source


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """An answer that nobody has seen yet."""

    id: str
    """The same each time that a hook is asked about this turn, also after a restart."""
    text: str
    data: tuple[Part, ...]
    files: tuple[Part, ...]
    request: str
    route: str
    memory: WorkMemory
    held: Held | None = None
    """For a `HumanReviewPort`: why it waits, with the attempts and the evidence."""


@dataclass(frozen=True, slots=True)
class FinalResponse:
    """What the caller will get. `data` and `files` each take one mapping or several."""

    text: str = ""
    data: Part | Sequence[Part] = ()
    files: Part | Sequence[Part] = ()

    @property
    def content(self) -> Content:
        return checked_content(self.text, self.data, self.files)


@dataclass(frozen=True, slots=True)
class ReviewDecision:
    approved: bool
    text: str | None = None
    """The reviewer's wording, in place of the candidate's."""

    def __post_init__(self) -> None:
        if not isinstance(self.approved, bool) or not isinstance(self.text, str | None):
            raise TypeError("ReviewDecision takes True or False, and may take a text.")


class HumanReviewPort:
    """The way to the people who decide what a gate or an evaluator leaves to them."""

    sources: Collection[Source] | None = None
    """Whose reviews it takes. By default only `result_gate`'s if there is one, and else all."""

    def review(
        self, candidate: Candidate
    ) -> ReviewDecision | Awaitable[ReviewDecision | None] | None:
        """None while nobody has decided. It is asked again with the same `candidate.id`."""
        raise NotImplementedError
