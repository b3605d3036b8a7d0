"""The one state machine behind every kind of verification.

    candidate → structure → gates → judge → accept | revise | hold | fail

`transition` is pure. Whoever drives it does the checking, judging and storing, and reports each
result as a finding. Under rules that have hooks, those are heard between a verdict and its end.
Nothing leaves `hold` but by a person's decision.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

Stage: TypeAlias = Literal[
    "candidate",
    "structure",
    "gates",
    "judge",
    "post_verify",
    "stop",
    "accept",
    "revise",
    "hold",
    "fail",
]
Objection: TypeAlias = Literal[
    "malformed",
    "blocked",
    "weak",
    "review",
    "unseen",
    "unsafe",
    "exhausted",
    "unjudged",
    "escalated",
    "overruled",
    "unfinished",
]
"""Why a candidate did not pass. The last three are a hook's doing: it escalated, it accepted a
failed candidate, or it wanted more of one that had passed."""


@dataclass(frozen=True, slots=True)
class Rules:
    blocking: bool = True
    """If not, every candidate is accepted, along with the objection that would have stopped it."""
    max_revisions: int = 1
    holds: frozenset[Objection] = frozenset()
    """The objections that wait for a person. The others fail."""
    trusts_partial: bool = True
    """Whether a pass counts though the judge saw only part of the candidate."""
    passes_unjudged: bool = False
    """Whether a sound candidate goes on when the judge gives nothing. That is not blocking."""
    judges_malformed: bool = False
    """Whether a repairable structural fault still goes to the judge, who can't overrule it."""
    has_hooks: bool = False


@dataclass(frozen=True, slots=True)
class Progress:
    stage: Stage = "candidate"
    candidate_digest: str = ""
    revisable: bool = True
    judge_calls: int = 0
    revisions: int = 0
    objection: Objection | None = None
    """It stays when a person approves: that is no pass."""
    is_malformed: bool = False
    is_repairable: bool = False
    """While hooks are heard: whether another attempt is called for."""
    is_decided: bool = False
    """Whether a person ended it."""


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
    """A refusal counts at any stage that makes a call, and on what a person has approved."""

    allowed: bool = True


@dataclass(frozen=True, slots=True)
class Judged:
    decision: Literal["pass", "revise", "review"]
    partial: bool = False


@dataclass(frozen=True, slots=True)
class Unjudged:
    """The judge gave no usable verdict. If `retryable`, the candidate stays before it."""

    retryable: bool = False


@dataclass(frozen=True, slots=True)
class PostVerified:
    """None leaves it to the verdict."""

    action: Literal["accept", "revise", "escalate"] | None = None


@dataclass(frozen=True, slots=True)
class Stopped:
    continues: bool = False


@dataclass(frozen=True, slots=True)
class Decided:
    """By a person."""

    approved: bool


Finding: TypeAlias = (
    Proposed | Checked | Gated | Judged | Unjudged | PostVerified | Stopped | Decided
)


def transition(rules: Rules, progress: Progress, finding: Finding) -> Progress:
    """Raise ValueError for a finding that the stage doesn't wait for: no stage can be skipped."""
    match progress.stage, finding:
        case "candidate" | "revise", Proposed(digest, revisable):
            revisions = progress.revisions + (progress.stage == "revise")
            return Progress("structure", digest, revisable, progress.judge_calls, revisions)
        case "structure", Checked(sound=True):
            return replace(progress, stage="gates")
        case "structure", Checked(repairable=True) if rules.judges_malformed:
            return replace(progress, stage="gates", is_malformed=True)
        case "structure", Checked(repairable=repairable):
            return _objected(rules, progress, "malformed", repairable=repairable)
        case "gates", Gated(allowed=True):
            return replace(progress, stage="judge")
        case "candidate" | "revise" | "gates" | "judge", Gated(allowed=False):
            return _ended(rules, progress, "blocked")
        case "hold", Gated(allowed=False):
            return replace(progress, stage="fail", objection="blocked")
        case "judge", Judged() | Unjudged() as verdict:
            counted = replace(progress, judge_calls=progress.judge_calls + 1, objection=None)
            return _after_judging(rules, counted, verdict)
        case "post_verify", PostVerified(action):
            return _after_post_verify(rules, progress, action)
        case "stop", Stopped(continues):
            if progress.objection is None and not continues:
                return replace(progress, stage="accept")
            return _ended(rules, progress, progress.objection or "unfinished", repairable=True)
        case "hold", Decided(approved):
            return replace(progress, stage="accept" if approved else "fail", is_decided=True)
    raise ValueError(f"The stage {progress.stage} takes no {type(finding).__name__}.")


def _after_judging(rules: Rules, progress: Progress, verdict: Judged | Unjudged) -> Progress:
    if isinstance(verdict, Unjudged):
        if verdict.retryable and rules.blocking:
            return replace(progress, objection="unjudged")
        if rules.passes_unjudged and not progress.is_malformed:
            return replace(progress, stage="accept", objection="unjudged")
        return _objected(rules, progress, "unjudged")
    if verdict.decision == "pass" and (rules.trusts_partial or not verdict.partial):
        if progress.is_malformed:
            return _objected(rules, progress, "malformed", repairable=True)
        return replace(progress, stage="post_verify" if rules.has_hooks else "accept")
    if not rules.has_hooks and progress.revisions and progress.revisions >= rules.max_revisions:
        return _objected(rules, progress, "exhausted")
    if verdict.decision == "revise":
        return _objected(rules, progress, "weak", repairable=True)
    return _objected(rules, progress, "review" if verdict.decision == "review" else "unseen")


def _after_post_verify(rules: Rules, progress: Progress, action: str | None) -> Progress:
    objection = progress.objection
    if action == "escalate":
        return _ended(rules, progress, "escalated")
    if action == "accept" and objection:
        return _ended(rules, progress, "overruled")
    # A hook may overrule the judge's "don't retry". It can't make a repair signal of no verdict.
    is_final = action is None or objection != "review"
    if objection and is_final and not progress.is_repairable:
        return _ended(rules, progress, objection)
    if action == "revise":
        objection = objection or "unfinished"
    return replace(progress, stage="stop", objection=objection)


def _objected(
    rules: Rules, progress: Progress, objection: Objection, *, repairable: bool = False
) -> Progress:
    if rules.has_hooks:
        return replace(progress, stage="post_verify", objection=objection, is_repairable=repairable)
    return _ended(rules, progress, objection, repairable=repairable)


def _ended(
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
