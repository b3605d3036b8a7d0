"""What a node shows of each of its evaluators."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from studio.playground.protocol import Score
from studio.playground.records.footprints import Rate, Recent, Spot

IsEarlier = Callable[[Score], bool]


@dataclass(frozen=True, slots=True)
class Badge:
    name: str
    score: Score | None = None
    earlier: bool = False
    """Whether the evaluator has been edited since it gave this score."""
    rate: Rate | None = None
    absence: str = ""
    """Why there is no score, or no rate."""


def recent_badge(
    spot: Spot, latest: Mapping[Spot, Score], recent: Recent | None, is_earlier: IsEarlier
) -> Badge:
    """The latest score and, given `recent`, the pass rate."""
    score = latest.get(spot)
    if score is None:
        return Badge(spot[1], absence="No score yet")
    rate = recent.rate(spot, is_earlier) if recent else None
    absence = "No recent samples" if recent and not rate else ""
    return Badge(spot[1], score, is_earlier(score), rate, absence)


def run_badge(
    spot: Spot,
    scores: Mapping[Spot, Sequence[Score]],
    visit: tuple[str, int] | None,
    is_earlier: IsEarlier,
) -> Badge:
    """The chosen visit's score, else the last one's, with a rate if the node was scored again."""
    node, name = spot
    found, absence = scores.get(spot, ()), "Not scored in this run"
    if visit and visit[0] == node:
        found, absence = [s for s in found if s.visit == visit[1]], "Not scored on this visit"
    if not found:
        return Badge(name, absence=absence)
    earlier = is_earlier(found[-1])
    outcomes: Counter[str] = Counter(s.outcome for s in found if s.policy_id == found[-1].policy_id)
    return Badge(name, found[-1], earlier, Rate(outcomes, earlier) if len(found) > 1 else None)


def unreadable_badge(spot: Spot) -> Badge:
    return Badge(spot[1], absence="Scores can't be read")
