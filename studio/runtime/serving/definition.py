"""What is served, apart from how: the agent, its scoring, and its one completion point."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeAlias

from studio.runtime.evaluation.automatic import Scoring, score_output
from studio.runtime.serving.adapters import check_chain
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import AgentRequest, Completed, evaluated_input

PartsPolicy: TypeAlias = Literal["replace", "append"]


@dataclass(frozen=True, slots=True)
class ServedAgent:
    agent: Agent
    scoring: Scoring
    name: str = "agent"
    upstream_parts_policy: PartsPolicy = "replace"

    def __post_init__(self) -> None:
        if self.upstream_parts_policy not in ("replace", "append"):
            raise ValueError(
                'upstream_parts_policy must be "replace" or "append", '
                f"not {self.upstream_parts_policy!r}."
            )
        check_chain(self.agent, self.upstream_parts_policy)

    @property
    def place(self) -> str:
        return f"agent {self.name!r}"

    def answer(self, request: AgentRequest, completed: Completed) -> Content:
        """What the caller gets: under `append`, the parts that it sent come before the agent's."""
        own = completed.answer
        if self.upstream_parts_policy == "replace":
            return own
        asked = evaluated_input(request)
        sent = checked_content("", asked["input_data"], asked["input_files"])
        return Content(
            own.text,
            (*(part for part in sent.data if part not in own.data), *own.data),
            (*(file for file in sent.files if file not in own.files), *own.files),
        )

    async def score(
        self, request: AgentRequest, completed: Completed, then: Callable[[], None] | None = None
    ) -> None:
        """Score the agent's own output, for whatever trace or observation is open."""
        asked = evaluated_input(request)
        await score_output(self.scoring, completed.output, asked, place=self.place, then=then)


class Captured(BaseException):
    """Ends a program that was about to serve. No `except Exception` of its own stops this."""

    def __init__(self, served: ServedAgent) -> None:
        super().__init__(served.name)
        self.served = served


Hold: TypeAlias = Callable[[ServedAgent], Awaitable[None]]

# Not a context variable: the program may make its app on a thread of its own.
_captures: list[Hold | None] = []


@contextmanager
def capturing(hold: Hold | None = None) -> Iterator[None]:
    """In this block, making an app awaits `hold(served)` and then raises `Captured`."""
    _captures.append(hold)
    try:
        yield
    finally:
        _captures.pop()


async def yield_to_capture(served: ServedAgent) -> None:
    if not _captures:
        return
    if hold := _captures[-1]:
        await hold(served)
    raise Captured(served)
