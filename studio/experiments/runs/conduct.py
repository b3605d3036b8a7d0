"""All that is heard of one run of one case."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from pydantic import JsonValue

from studio.experiments.runs.steps import Calls
from studio.experiments.runs.values import as_text
from studio.playground.protocol import (
    Called,
    Calling,
    CaseEvent,
    Change,
    Changed,
    Ended,
    Harnessed,
    Printed,
    Routed,
    Score,
    Scored,
    Turned,
    Verified,
    Visited,
    VisitKey,
)


@dataclass(slots=True)
class Visit:
    start: Visited
    end: Visited | None = None
    rank: float = float("inf")
    """Its place in the order of the visits' ends, in which an inner one comes first."""
    changes: tuple[Change, ...] | None = None
    prints: str = ""
    harness: JsonValue = None

    @property
    def key(self) -> VisitKey:
        return self.start.node, self.start.visit

    @property
    def status(self) -> str:
        return self.end.status if self.end else "stopped"


@dataclass(slots=True)
class Conduct:
    visits: dict[VisitKey, Visit] = field(default_factory=dict)
    """In the order of their starts."""
    scores: list[Score] = field(default_factory=list)
    routes: list[list[str]] = field(default_factory=list)
    verified: list[Verified] = field(default_factory=list)
    made: list[Calling] = field(default_factory=list)
    returned: dict[int, Any] = field(default_factory=dict)
    last: Turned = field(default_factory=lambda: Turned(Ended("cancelled")))
    diverged_at: Calling | None = None
    _ranks: Iterator[int] = field(default_factory=count)

    @property
    def calls(self) -> Calls:
        return Calls(sorted(self.made, key=lambda call: call.number), self.returned)

    @property
    def status(self) -> str:
        return "diverged" if self.diverged_at else self.last.ended.status

    @property
    def answer(self) -> str:
        """An answer that has only data reads as its JSON."""
        text, data = self.last.ended.answer, self.last.data
        return text if text.strip() or not data else "\n".join(map(as_text, data))

    @property
    def open_visits(self) -> list[Visit]:
        return [visit for visit in self.visits.values() if visit.end is None]

    def hear(self, event: CaseEvent) -> None:
        match event:
            case Visited(status="running"):
                self.visits[event.node, event.visit] = Visit(event)
            case Visited() if visit := self.visits.get((event.node, event.visit)):
                visit.end, visit.rank = event, next(self._ranks)
            case Changed() if visit := self.visits.get(event.visit):
                visit.changes = event.changes
            case Printed() if visit := self.visits.get(event.visit):
                visit.prints += event.text
            case Harnessed() if visit := self.visits.get(event.visit):
                visit.harness = event.record
            case Routed() if [event.source, event.target] not in self.routes:
                self.routes.append([event.source, event.target])
            case Scored():
                self.scores.append(event.score)
            case Verified():
                self.verified.append(event)
            case Calling():
                self.made.append(event)
            case Called():
                self.returned[event.number] = event.output
            case Turned():
                self.last = event
