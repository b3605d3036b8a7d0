"""One turn of an agent: what it is given, and the ways in which it ends."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

from studio.runtime.evaluation.outputs import Part
from studio.runtime.serving.parts import Content, checked_content, plain_json, sendable_text

OnToken: TypeAlias = Callable[[str, str], None]
"""Takes a draft's id and its next piece of text. Another id starts the answer afresh."""


@dataclass(frozen=True, slots=True)
class AgentRequest:
    """A caller's message."""

    text: str = ""
    data: tuple[Part, ...] = ()
    files: tuple[Part, ...] = ()
    _: KW_ONLY
    context_id: str = ""
    task_id: str = ""
    message_id: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    resumed: bool = False
    """Whether this message answers the agent's `InputRequired`."""
    state: Any = None
    """What that `InputRequired` kept."""
    earlier: tuple["AgentRequest", ...] = ()
    """The caller's earlier messages in this task, oldest first."""

    @property
    def a2a_data(self) -> tuple[Part, ...]:
        return self.data


@dataclass(frozen=True, slots=True)
class InputRequired:
    """Return this to ask the caller. `state` is JSON that stays here, for the resumed turn."""

    text: str = ""
    data: Part | Sequence[Part] = ()
    files: Part | Sequence[Part] = ()
    _: KW_ONLY
    state: Any = None

    def __post_init__(self) -> None:
        # Here, so that a mistake is raised from the agent's own line.
        checked_content(self.text, self.data, self.files)
        object.__setattr__(self, "state", plain_json(self.state))

    @property
    def question(self) -> Content:
        return checked_content(self.text, self.data, self.files)


class TurnFailed(Exception):
    """Raise this to fail the task with a message and a code that are meant for the caller.

    `retryable` tells the caller that the same message may succeed later.
    """

    def __init__(
        self, message: str, *, code: str = "AGENT_FAILED", retryable: bool = False
    ) -> None:
        if not isinstance(message, str) or not isinstance(code, str):
            raise TypeError("TurnFailed takes a message and a code that are both strings.")
        super().__init__(message)
        self.message = sendable_text(message)
        self.code = sendable_text(code)
        self.retryable = bool(retryable)


@dataclass(frozen=True, slots=True)
class Completed:
    answer: Content
    """What the caller gets."""
    output: object
    """What evaluators get: the agent's own return value, or the flow's state."""


TurnEnd: TypeAlias = Completed | InputRequired


def evaluated_input(request: AgentRequest) -> dict[str, Any]:
    """All that the caller said in the task: a resumed turn's "yes" alone is no question."""
    messages = (*request.earlier, request)
    data = [dict(part) for message in messages for part in message.data]
    return {
        **{name: value for part in data for name, value in part.items()},
        "input_text": "\n".join(message.text for message in messages if message.text),
        "input_data": data,
        "input_files": [dict(file) for message in messages for file in message.files],
    }
