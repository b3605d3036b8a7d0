"""A task, and the pure steps from one of its states to the next."""

import os
import uuid
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from studio.runtime.serving.parts import Content
from studio.runtime.serving.turns import AgentRequest, InputRequired, TurnFailed
from studio.runtime.verification.review.desk import awaited_review

State: TypeAlias = Literal[
    "working", "scoring", "input_required", "completed", "failed", "canceled"
]
"""A caller sees `scoring` as working. Its answer is stored, and can no longer be cancelled."""

RUNNING: tuple[State, ...] = ("working", "scoring")
FINISHED: tuple[State, ...] = ("completed", "failed", "canceled")


@dataclass(frozen=True, slots=True)
class Said:
    role: Literal["user", "agent"]
    id: str
    content: Content
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    context_id: str
    state: State = "working"
    updated_at: int = 0
    trace_id: str = ""
    """Of its latest turn."""
    history: tuple[Said, ...] = ()
    remark: Said | None = None
    """The question that it waits on, or why it failed."""
    kept: Any = None
    answer: Content | None = None
    recoveries: int = 0
    """How often its latest turn was cut off and taken again."""
    woken_by: str | None = None
    """The review whose decision started its latest turn, in place of a message."""
    is_unheard: bool = False
    """Whether its caller may still take it for held, and so knows of no later question."""

    @property
    def awaited_review(self) -> str | None:
        asked = self.remark.content.data if self.remark and self.state == "input_required" else ()
        return next(filter(None, map(awaited_review, asked)), None)

    @property
    def request(self) -> AgentRequest:
        """The latest message, as the agent gets it."""
        *earlier, latest = [self._request(said) for said in self.history if said.role == "user"]
        if self.woken_by:
            latest = replace(latest, message_id=f"review-{self.woken_by}")
        resumed = bool(earlier or self.woken_by)
        return replace(latest, resumed=resumed, state=self.kept, earlier=tuple(earlier))

    def given(self, message: Said) -> "Task":
        history = (*self.history, *filter(None, [self.remark]), message)
        return replace(self._working(), history=history, woken_by=None, is_unheard=False)

    def woken(self, review_id: str) -> "Task":
        return replace(self._working(), woken_by=review_id, is_unheard=True)

    def heard(self) -> "Task":
        return replace(self, is_unheard=False)

    def recovered(self) -> "Task":
        return replace(self, recoveries=self.recoveries + 1)

    def asking(self, question: InputRequired) -> "Task":
        remark = Said("agent", new_id(), question.question)
        return replace(self, state="input_required", remark=remark, kept=question.state)

    def answered(self, answer: Content) -> "Task":
        return replace(self, state="scoring", answer=answer, kept=None)

    def completed(self) -> "Task":
        return replace(self, state="completed")

    def failed(self, failure: TurnFailed) -> "Task":
        cause: dict[str, Any] = {"errorCode": failure.code}
        if failure.retryable:
            cause["retryable"] = True
        remark = Said("agent", new_id(), Content(failure.message), cause)
        return replace(self, state="failed", remark=remark, kept=None)

    def canceled(self) -> "Task":
        return replace(self, state="canceled", remark=None, kept=None)

    def _working(self) -> "Task":
        trace_id = os.urandom(16).hex()
        return replace(self, state="working", remark=None, trace_id=trace_id, recoveries=0)

    def _request(self, said: Said) -> AgentRequest:
        return AgentRequest(
            said.content.text,
            said.content.data,
            said.content.files,
            context_id=self.context_id,
            task_id=self.id,
            message_id=said.id,
            metadata=said.metadata,
        )


def new_id() -> str:
    return str(uuid.uuid4())
