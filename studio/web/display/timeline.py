"""A run's visits as steps: one after another, with a step's parallel visits side by side."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from studio.playground.protocol import VisitKey
from studio.playground.records.runs import Run, Visit

SHOWN_VISITS = 300
_LEAST_BAR = 1.0


@dataclass(frozen=True, slots=True)
class Stop:
    visit: Visit
    name: str
    """The node's, without the path of the subgraph that it is drawn in."""
    numbered: bool
    is_retry: bool
    start: float
    length: float
    """Like `start`, in hundredths of the whole run."""
    steps: list[list[Stop]]


@dataclass(frozen=True, slots=True)
class Timeline:
    steps: list[list[Stop]]
    first: int
    """How many visits come before those that are shown."""
    earlier: Visit | None
    later: Visit | None
    """The nearest visits that are not shown."""


def timeline(run: Run, chosen: VisitKey | None) -> Timeline:
    """A long run shows its last visits, or the stretch that holds the chosen one."""
    keys = [visit.key for visit in run.visits]
    after = len(keys) - 1 - keys.index(chosen) if chosen in keys else 0
    end = len(keys) - after // SHOWN_VISITS * SHOWN_VISITS
    first = max(end - SHOWN_VISITS, 0)
    shown = set(keys[first:end])
    counts = Counter(node for node, _ in keys)
    total = max((visit.offset + (visit.seconds or 0) for visit in run.visits), default=0) or 1
    inside: dict[VisitKey | None, list[Visit]] = defaultdict(list)
    for visit in run.visits[first:end]:
        inside[visit.inside if visit.inside in shown else None].append(visit)

    def steps(parent: VisitKey | None) -> list[list[Stop]]:
        found: list[list[Stop]] = []
        for visit in inside[parent]:
            start = min(100 * visit.offset / total, 100 - _LEAST_BAR)
            length = 100 - start if visit.seconds is None else 100 * visit.seconds / total
            name = visit.node.removeprefix(f"{parent[0]}/") if parent else visit.node
            numbered = counts[visit.node] > 1 or visit.visit > 1
            last = (
                [stop.visit for stop in found[-1] if _share_a_step(stop.visit, visit)]
                if found
                else []
            )
            is_retry = any(_is_retried_by(other, visit) for other in last)
            stop = Stop(
                visit, name, numbered, is_retry, start, max(length, _LEAST_BAR), steps(visit.key)
            )
            if last and not is_retry:
                found[-1].append(stop)
            else:
                found.append([stop])
        return found

    earlier = run.visits[first - 1] if first else None
    return Timeline(steps(None), first, earlier, run.visits[end] if end < len(keys) else None)


def _share_a_step(first: Visit, second: Visit) -> bool:
    return first.step is not None and (first.step, first.inside) == (second.step, second.inside)


def _is_retried_by(attempt: Visit, visit: Visit) -> bool:
    has_failed = (
        attempt.status == "failed" and attempt.offset + (attempt.seconds or 0) <= visit.offset
    )
    return has_failed and attempt.node == visit.node
