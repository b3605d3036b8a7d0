"""A label, and its copy of what was judged."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pydantic import JsonValue

from studio.playground.records.sources import Source
from studio.runtime.verification.judgements import CriterionScore
from studio.runtime.verification.review.records import HeldEvidence

Queue: TypeAlias = Literal["passes", "failures", "all"]
Chosen: TypeAlias = Literal[Queue, "hand"]
"""The queue that drew it at random, or `hand` if the person picked it."""
Labellable: TypeAlias = Literal["passed", "failed", "unjudged"]
"""An error, a skipped evaluation and a policy gate's refusal claim nothing about quality."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Judged:
    """A score or a verdict, and what it was about. `None` is what wasn't recorded."""

    version: Literal[1] = 1
    kind: Literal["score", "attempt", "verification"]
    """Whose it is: an evaluator's, a harness's or a completion gate's, or an orchestrator's."""
    source: Source
    name: str
    policy_id: str
    policy_version: str | None = None
    definition_digest: str | None = None
    recorded_at: float
    run_id: str | None = None
    trace_id: str | None = None
    review_id: str | None = None
    node: str = ""
    visit: int | None = None
    route: str | None = None
    attempt: int | None = None
    candidate_digest: str | None = None
    outcome: Labellable
    verdict: str | None = None
    """In the judge's own word, which tells a `revise` from a `review`."""
    score: float | None = None
    threshold: float | None = None
    judge_model: str | None = None
    reason: str = ""
    criteria: tuple[CriterionScore, ...] = ()
    request: str | None = None
    answer: str | None = None
    evidence: tuple[HeldEvidence, ...] = ()
    has_all_evidence: bool = False
    """Whether `evidence` is known to be what a harness's judge was shown, even if that is none."""
    input: JsonValue = None
    """With `output`, what it takes to score the answer again."""
    output: JsonValue = None
    is_cut: bool = False
    """Whether the copy is less than the record that it was made from."""


@dataclass(frozen=True, slots=True)
class Label:
    id: str
    is_right: bool
    comment: str
    labelled_by: str
    labelled_at: float
    """Of its last change."""
    chosen: Chosen
    """When it was first labelled."""
    draw: int | None
    """Its score's place in the queues' order. It tells which hand-picked ones a sample passed."""


@dataclass(frozen=True, slots=True)
class Labelled:
    label: Label
    judged: Judged

    @property
    def should_pass(self) -> bool | None:
        """In the person's view. `None` for a score that has no verdict."""
        if self.judged.outcome == "unjudged":
            return None
        return (self.judged.outcome == "passed") == self.label.is_right
