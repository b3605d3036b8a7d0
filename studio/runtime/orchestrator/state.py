"""What a workflow's checkpoints hold. They are plain JSON, so reading one makes no object."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from pydantic import TypeAdapter

from studio.runtime.orchestrator.completion.hooks import CompletionVerdict
from studio.runtime.orchestrator.completion.termination import TerminationReason
from studio.runtime.orchestrator.memory import WorkMemory
from studio.runtime.serving.parts import Content
from studio.runtime.verification.engine import Progress
from studio.runtime.verification.judgements import Judgement

Step: TypeAlias = Literal[
    "select",
    "control",
    "call",
    "provisional",
    "snapshot",
    "verify",
    "revise",
    "pre_verify",
    "judge",
    "post_verify",
    "stop",
    "hold",
    "finalize",
    "review",
    "guardrail",
    "accept",
    "rollback",
    "__end__",
]


@dataclass(frozen=True, slots=True)
class TurnRecord:
    """One request, from its route to its answer. It may span several messages and tasks."""

    id: str = ""
    request: Content = field(default_factory=Content)
    """With the caller's replies to questions, and without the bytes of files."""
    digests: tuple[str, ...] = ()
    """Of those messages, to know one that is sent again."""
    route: str = ""
    program: str | None = None
    files: tuple[dict[str, str], ...] = ()
    """Those of a failed task's earlier messages, which its retry doesn't bring."""


@dataclass(frozen=True, slots=True)
class Call:
    """It is stored before it is made, which is how a cut-off one is known."""

    id: str
    name: str
    arguments: dict[str, Any]
    is_child: bool
    read_only: bool
    waiting: tuple[str, str] | None = None
    """The task and context ids of a child that has asked a question."""
    retry_in: str | None = None
    """The conversation in which a child keeps the work of a task that failed."""

    @property
    def source(self) -> str:
        return f"{'agent' if self.is_child else 'tool'}:{self.name}"


@dataclass(frozen=True, slots=True)
class Observed:
    """A call's result. With no call, it tells the controller what was wrong with its reply."""

    call: Call | None
    result: Content | None = None
    error: str | None = None
    is_in_doubt: bool = False
    """Whether it failed in a way that may have left its side effect."""


@dataclass(frozen=True, slots=True)
class Execution:
    status: Literal["running", "completed", "accepted", "rolled_back"] = "running"
    steps: int = 0
    tool_calls: int = 0
    side_effects: bool = False
    pending: Call | None = None
    observations: tuple[Observed, ...] = ()
    candidate: Content | None = None
    feedback: dict[str, Any] | None = None
    revisions: int = 0
    inherited: int = 0
    """How many of the observations come from a gate's earlier attempts."""
    seconds: float = 0.0
    """Counted only under a limit, as `cost` is."""
    cost: float = 0.0

    def observe(self, observed: Observed) -> "Execution":
        return replace(self, pending=None, observations=(*self.observations, observed))

    def complete(self, candidate: Content) -> "Execution":
        return replace(self, status="completed", pending=None, candidate=candidate)

    def again(self, feedback: dict[str, Any]) -> "Execution":
        """Another attempt, with new rounds and all that the earlier ones have learnt."""
        return replace(
            self,
            status="running",
            steps=0,
            tool_calls=0,
            feedback=feedback,
            revisions=self.revisions + 1,
            inherited=len(self.observations),
        )

    def accept_completed(self) -> "Execution":
        return replace(self, status="accepted")

    def roll_back(self) -> "Execution":
        return replace(self, status="rolled_back", pending=None, candidate=None)


@dataclass(frozen=True, slots=True, kw_only=True)
class VerifyCheckpoint:
    """The terms on which a turn's verification began, and how far it has come."""

    version: Literal[1] = 1
    policy_id: str
    policy_digest: str
    evaluator: str
    target: str | None = None
    """The evaluator's URL. None until the registry has given one."""
    progress: Progress


@dataclass(frozen=True, slots=True)
class Fault:
    """Found by a structural check, or by PreVerify."""

    code: str
    explanation: str = ""
    is_repairable: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class GateCheckpoint:
    """How a gated program's latest attempt ended, and how far its verification has come."""

    version: Literal[1] = 1
    termination: TerminationReason | None = None
    """None while the loop goes on. See `Work.termination`."""
    is_control_run: bool = False
    was_skipped: bool = False
    digest: str = ""
    """Of the gate's settings, once a candidate has come before it."""
    progress: Progress = field(default_factory=Progress)
    requirements: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    verdict: CompletionVerdict | None = None
    instructions: tuple[str, ...] = ()
    """From hooks, for the next attempt."""
    escalation: str | None = None
    pending_text: str | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    message: str
    retry_at: Step | None = None
    """Where the same message goes on, if it is sent again."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Work:
    """A conversation's memory, and its latest turn."""

    version: Literal[1] = 1
    message: str = ""
    """Which message of which task this is the work on."""
    next: Step = "__end__"
    """If it is no end and nothing is running, the turn was cancelled there."""
    turn: TurnRecord = TurnRecord()
    execution: Execution = Execution()
    verification: VerifyCheckpoint | None = None
    gate: GateCheckpoint | None = None
    attempts: tuple[Judgement, ...] = ()
    """Kept only where a person may come to read them."""
    released: Content | None = None
    """A held candidate, as a person let it go on."""
    approved: Content | None = None
    """What `result_gate` sent for review, as a person approved it."""
    response: Content | None = None
    reply_at: Step | None = None
    """If the response is a question: where its reply goes on."""
    failure: Failure | None = None
    memory: WorkMemory = field(default_factory=WorkMemory)
    has_personal_source: bool = False
    """For good, once one is called: an answer may quote it long after its result is forgotten."""

    @property
    def termination(self) -> TerminationReason | None:
        """Of a gated turn that nothing is running. A cancelled step can write nothing more."""
        if self.gate and self.next != "__end__" and self.failure is None:
            return TerminationReason.CANCELLED
        return self.gate.termination if self.gate else None


_WORK = TypeAdapter(Work)


def read_work(values: Mapping[str, Any]) -> Work:
    """Raise ValueError for another version's. A field that isn't there has its default."""
    return _WORK.validate_python(values)


def stored(work: Work) -> dict[str, Any]:
    return dict(_WORK.dump_python(work, mode="json"))
