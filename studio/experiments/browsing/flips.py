"""A comparison case by case: what changed on each, and the two answers behind it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from studio.experiments.browsing.outcomes import Outcomes
from studio.experiments.browsing.searching import holding
from studio.experiments.comparing.paired import Change, Flip, compare
from studio.experiments.comparing.words import conclusion
from studio.experiments.results import Repeat
from studio.experiments.summary import Measure, Result, faults_of
from studio.playground.records.differences import Differ, TextDifference

KINDS = ("loss", "dropped", "gain", "added")
"""In the order in which cases are listed."""

SHOWN_CHARACTERS = 1_500

_TELLING: dict[str, tuple[Result, Result]] = {
    "loss": ("passed", "failed"),
    "dropped": ("passed", "errored"),
    "gain": ("failed", "passed"),
    "added": ("errored", "passed"),
}


@dataclass(frozen=True, slots=True)
class Side:
    repeat: Repeat
    faults: Sequence[tuple[str, str]]
    """Under the checks that changed, and the flow's own if it raised."""


@dataclass(frozen=True, slots=True)
class FlippedCase:
    key: str
    input: str
    flips: Sequence[Flip]
    baseline: Side
    candidate: Side
    answers: TextDifference


class Pairing:
    """Two runs, compared once."""

    def __init__(self, baseline: Outcomes, candidate: Outcomes) -> None:
        self.baseline = baseline
        self.candidate = candidate
        self.comparison = compare(baseline.run, candidate.run)
        self.conclusion = conclusion(self.comparison)

    @cached_property
    def gaps(self) -> list[tuple[Change, Mapping[str, Measure]]]:
        """The checks that only one run scored on some case, or with sides that scored little."""
        found: list[tuple[Change, Mapping[str, Measure]]] = []
        sides = {"baseline": self.baseline, "candidate": self.candidate}
        for change in self.comparison.changes:
            name = change.name
            thin = {side: it.measures[name] for side, it in sides.items() if name in it.thin}
            if thin or change.count("dropped") or change.count("added"):
                found.append((change, thin))
        return found

    def flips(self, check: str = "", text: str = "") -> Mapping[str, list[list[Flip]]]:
        """By kind, and under "" of every kind. Each inner list is one case's."""
        holds = holding(text)
        found: dict[str, dict[str, list[Flip]]] = {kind: defaultdict(list) for kind in ("", *KINDS)}
        for flip in self._flips:
            if check in ("", flip.check) and (not text or holds(self._text_of(flip.case))):
                found[""][flip.case].append(flip)
                found[flip.kind][flip.case].append(flip)
        return {kind: list(by_case.values()) for kind, by_case in found.items()}

    def side_by_side(self, cases: Sequence[Sequence[Flip]]) -> list[FlippedCase]:
        """Of several repeats, each side has one that shows the case's first change."""
        differ, shown = Differ(), []
        for flips in cases:
            key, (was, now) = flips[0].case, _TELLING[flips[0].kind]
            before, after = _side(self.baseline, flips, was), _side(self.candidate, flips, now)
            answers = differ.texts(before.repeat.answer, after.repeat.answer, SHOWN_CHARACTERS)
            text = self.candidate.run.cases[key].input
            shown.append(FlippedCase(key, text, flips, before, after, answers))
        return shown

    @cached_property
    def _flips(self) -> list[Flip]:
        return sorted(self.comparison.flips, key=lambda flip: (KINDS.index(flip.kind), flip.case))

    def _text_of(self, key: str) -> str:
        return f"{self.baseline.texts[key]}\n{self.candidate.texts[key]}"


def _side(outcomes: Outcomes, flips: Sequence[Flip], result: Result) -> Side:
    repeat = outcomes.case(flips[0].case, flips[0].check).repeat_with(result)
    changed = {flip.check for flip in flips}
    faults = [it for it in faults_of(repeat) if it[0] in changed or repeat.status == "failed"]
    return Side(repeat, faults)
