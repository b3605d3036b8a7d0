"""What people's labels and ratings add to a verification policy's rollout."""

from collections import Counter
from dataclasses import dataclass

from studio.experiments.calibration.agreement import Rate
from studio.playground.records.labels.stored import list_briefly
from studio.playground.records.sources import Source
from studio.playground.records.verification.ratings import Says, count_ratings
from studio.playground.records.verification.rollout import revised_turns, turns_by_route
from studio.workspace.project import Project

GUIDE_TURNS = 200
GUIDE_LABELS_A_ROUTE = 50


@dataclass(frozen=True, slots=True)
class Route:
    name: str | None
    """`None` for the labels on a served app's reviews, which name no route."""
    turns: int
    labels: int
    needless_revise: Rate
    needless_review: Rate
    wrong_passes: Rate

    @property
    def has_enough(self) -> bool:
        return self.labels >= GUIDE_LABELS_A_ROUTE


@dataclass(frozen=True, slots=True)
class LabelledRollout:
    routes: tuple[Route, ...]
    """The busiest first."""
    whole: Route
    hand_picked: int
    revised_turns: int
    ratings: Counter[Says]

    @property
    def routes_short(self) -> int:
        return sum(bool(each.turns) and not each.has_enough for each in self.routes)

    @property
    def meets_guide(self) -> bool:
        return self.whole.turns >= GUIDE_TURNS and not self.routes_short


def labelled_rollout(project: Project, source: Source, policy_id: str) -> LabelledRollout:
    """A `revise` or a `review` was needless if a person labelled it wrong."""
    turns = turns_by_route(project, source, policy_id)
    labels = [each for each in list_briefly(project, policy_id) if each.judged.source == source]
    cells: dict[str | None, Counter[tuple[str, bool]]] = {route: Counter() for route in turns}
    for each in labels:
        verdict = _verdict(each.judged.outcome, each.judged.verdict)
        cells.setdefault(each.judged.route, Counter())[verdict, each.label.is_right] += 1
    routes = (_route(name, turns.get(name, 0), own) for name, own in cells.items())
    return LabelledRollout(
        tuple(sorted(routes, key=lambda route: (-route.turns, route.name or ""))),
        _route(None, sum(turns.values()), sum(cells.values(), Counter())),
        sum(each.label.chosen == "hand" for each in labels),
        revised_turns(project, source, policy_id),
        count_ratings(project, source, policy_id),
    )


def _verdict(outcome: str, word: str | None) -> str:
    """A review's record calls a `revise` failed."""
    return "pass" if outcome == "passed" else "review" if word == "review" else "revise"


def _route(name: str | None, turns: int, cells: Counter[tuple[str, bool]]) -> Route:
    wrong = (
        Rate(cells[verdict, False], cells[verdict, False] + cells[verdict, True])
        for verdict in ("revise", "review", "pass")
    )
    return Route(name, turns, cells.total(), *wrong)
