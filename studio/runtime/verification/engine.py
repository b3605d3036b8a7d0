"""The one state machine behind every kind of verification.

    candidate → structure → gates → judge → accept | revise | hold | fail

`transition` is pure. Whoever drives it does the checking, judging and storing, and reports each
result as a finding.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

Stage: TypeAlias = Literal[
    "candidate", "structure", "gates", "judge", "accept", "revise", "hold", "fail"
]
Objection: TypeAlias = Literal[
    "malformed", "blocked", "weak", "review", "unseen", "unsafe", "exhausted", "unjudged"
]
"""Why a candidate did not pass."""


@dataclass(frozen=True, slots=True)
class Rules:
    blocking: bool = True
    """If not, every candidate is accepted, along with the objection that would have stopped it."""
    max_revisions: int = 1
    holds: frozenset[Objection] = frozenset()
    """The objections that wait for a person. The others fail."""
    trusts_partial: bool = True
    """Whether a pass counts though the judge saw only part of the candidate."""


@dataclass(frozen=True, slots=True)
class Progress:
    stage: Stage = "candidate"
    candidate_digest: str = ""
    revisable: bool = True
    judge_calls: int = 0
    revisions: int = 0
    objection: Objection | None = None


@dataclass(frozen=True, slots=True)
class Proposed:
    digest: str
    revisable: bool = True
    """False if making the candidate had effects that another answer would not undo."""


@dataclass(frozen=True, slots=True)
class Checked:
    sound: bool = True
    repairable: bool = False


@dataclass(frozen=True, slots=True)
class Gated:
    allowed: bool = True


@dataclass(frozen=True, slots=True)
class Judged:
    decision: Literal["pass", "revise", "review"]
    partial: bool = False


@dataclass(frozen=True, slots=True)
class Unjudged:
    """The judge gave no usable verdict. If `retryable`, the candidate stays before it."""

    retryable: bool = False


Finding: TypeAlias = Proposed | Checked | Gated | Judged | Unjudged


def transition(rules: Rules, progress: Progress, finding: Finding) -> Progress:
    """Raise ValueError for a finding that the stage doesn't wait for: no stage can be skipped."""
    match progress.stage, finding:
        case "candidate" | "revise", Proposed(digest, revisable):
            revisions = progress.revisions + (progress.stage == "revise")
            return Progress("structure", digest, revisable, progress.judge_calls, revisions)
        case "structure", Checked(sound=True):
            return replace(progress, stage="gates")
        case "structure", Checked(repairable=repairable):
            return _objected(rules, progress, "malformed", repairable=repairable)
        case "gates", Gated(allowed=True):
            return replace(progress, stage="judge")
        case "gates", Gated():
            return _objected(rules, progress, "blocked")
        case "judge", Judged() | Unjudged() as verdict:
            counted = replace(progress, judge_calls=progress.judge_calls + 1, objection=None)
            return _after_judging(rules, counted, verdict)
    raise ValueError(f"The stage {progress.stage} takes no {type(finding).__name__}.")


def _after_judging(rules: Rules, progress: Progress, verdict: Judged | Unjudged) -> Progress:
    if isinstance(verdict, Unjudged):
        if verdict.retryable and rules.blocking:
            return replace(progress, objection="unjudged")
        return _objected(rules, progress, "unjudged")
    if verdict.decision == "pass" and (rules.trusts_partial or not verdict.partial):
        return replace(progress, stage="accept")
    if progress.revisions and progress.revisions >= rules.max_revisions:
        return _objected(rules, progress, "exhausted")
    if verdict.decision == "revise":
        return _objected(rules, progress, "weak", repairable=True)
    return _objected(rules, progress, "review" if verdict.decision == "review" else "unseen")


def _objected(
    rules: Rules, progress: Progress, objection: Objection, *, repairable: bool = False
) -> Progress:
    if not rules.blocking:
        return replace(progress, stage="accept", objection=objection)
    if repairable:
        if progress.revisable and progress.revisions < rules.max_revisions:
            return replace(progress, stage="revise", objection=objection)
        objection = "exhausted" if progress.revisable else "unsafe"
    stage: Stage = "hold" if objection in rules.holds else "fail"
    return replace(progress, stage=stage, objection=objection)
