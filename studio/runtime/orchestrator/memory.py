"""What a conversation remembers of its results."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

from studio.runtime.bounded_json import bounded_text, bounded_value
from studio.runtime.serving.parts import Content

KEPT_RESULTS = 20
"""Of the committed ones, and again of the quarantined."""
KEPT_CHARS = 4_000
KEPT_DATA_BYTES = 8_192
ANSWER = "answer"

Status: TypeAlias = Literal["provisional", "committed", "quarantined"]


@dataclass(frozen=True, slots=True)
class WorkResult:
    source: str
    """`answer`, or `tool:NAME` or `agent:ALIAS` for what a call returned."""
    request: str
    text: str
    data: tuple[Any, ...] = ()
    status: Status = "provisional"

    @classmethod
    def of(cls, source: str, request: str, content: Content) -> Self:
        """Cut to a size that every checkpoint can carry. Files stay out."""
        data = bounded_value(list(content.data), KEPT_CHARS, KEPT_DATA_BYTES)
        parts = tuple(data) if isinstance(data, list) else ()
        texts = (bounded_text(text, KEPT_CHARS) for text in (request, content.text))
        return cls(source, next(texts), next(texts), parts)

    def as_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "request": self.request,
            "text": self.text,
            "data": list(self.data),
        }


@dataclass(frozen=True, slots=True)
class WorkMemory:
    """Oldest first. Only committed results are ever shown to a controller or a child."""

    results: tuple[WorkResult, ...] = ()

    @property
    def provisional(self) -> tuple[WorkResult, ...]:
        return self._having("provisional")

    @property
    def committed(self) -> tuple[WorkResult, ...]:
        return self._having("committed")

    @property
    def quarantined(self) -> tuple[WorkResult, ...]:
        return self._having("quarantined")

    def propose(self, results: Iterable[WorkResult]) -> "WorkMemory":
        return WorkMemory((*self.results, *results))

    def commit(self, answer: WorkResult) -> "WorkMemory":
        """`answer` is what the caller got, which a reviewer or a guardrail may have changed."""
        results = (answer if _is_open_answer(each) else each for each in self.results)
        return _settled(results, "committed")

    def quarantine(self) -> "WorkMemory":
        return _settled(self.results, "quarantined")

    def withdraw_answer(self) -> "WorkMemory":
        """Quarantine the answer alone: its revision rests on the same observations."""
        return WorkMemory(
            tuple(
                replace(each, status="quarantined") if _is_open_answer(each) else each
                for each in self.results
            )
        )

    def _having(self, status: Status) -> tuple[WorkResult, ...]:
        return tuple(each for each in self.results if each.status == status)


def _is_open_answer(result: WorkResult) -> bool:
    return result.status == "provisional" and result.source == ANSWER


def _settled(results: Iterable[WorkResult], status: Status) -> WorkMemory:
    memory = WorkMemory(
        tuple(replace(it, status=status) if it.status == "provisional" else it for it in results)
    )
    return WorkMemory((*memory.quarantined[-KEPT_RESULTS:], *memory.committed[-KEPT_RESULTS:]))
