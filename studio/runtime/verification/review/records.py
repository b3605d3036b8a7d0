"""A held answer, and a person's decision on it. Neither ever changes the other."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from studio.runtime.serving.parts import Content
from studio.runtime.verification.judgements import Judgement

MAX_EDIT_CHARS = 1_000_000
MAX_COMMENT_CHARS = 4_000

Source: TypeAlias = Literal["harness", "completion_gate", "verification", "result_gate"]
Status: TypeAlias = Literal["pending", "approved", "rejected", "withdrawn"]
"""`withdrawn`: its task or run ended before anyone decided."""


@dataclass(frozen=True, slots=True)
class HeldEvidence:
    id: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Held:
    """All that a reviewer is shown."""

    version: Literal[1] = 1
    source: Source
    kind: Literal["answer", "tool_call"] = "answer"
    """A `tool_call` waits for approval before it is made. Its data parts have `name` and `args`."""
    place: str
    """The node's path, or the program's name."""
    reason: str
    """A code, such as `escalate_budget_exhausted`."""
    explanation: str
    """The same in a sentence."""
    policy_id: str = ""
    request: Content
    pending: Content
    is_editable: bool = True
    attempts: tuple[Judgement, ...] = ()
    evidence: tuple[HeldEvidence, ...] = ()

    @property
    def pending_text(self) -> str:
        return self.pending.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    approved: bool
    text: str | None = None
    """The reviewer's wording, in place of the held text."""
    comment: str = ""
    reviewer: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Owner:
    """A served app's task, a Playground run, or neither: a flow that its own program runs."""

    agent: str = ""
    task_id: str | None = None
    run_id: str | None = None
    thread_id: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """Times are seconds since 1970."""

    id: str
    owner: Owner
    held: Held
    held_at: float
    status: Status = "pending"
    decision: Decision | None = None
    decided_at: float | None = None
    taken_at: float | None = None
    """When the app acted on the decision. A gate or a guardrail may still have stopped it."""
    task_state: str | None = None
    """Of a served app's task, as it is now."""
