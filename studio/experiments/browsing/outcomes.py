"""A dataset run case by case: each one's result, and the repeat that shows why."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from studio.experiments.browsing.searching import holding, searchable
from studio.experiments.results import DatasetRun, Repeat
from studio.experiments.summary import (
    Measure,
    Result,
    Tally,
    faults_of,
    measures_of,
    overall,
    result_of,
    results_of,
    worst,
)

RESULTS: tuple[Result, ...] = ("failed", "errored", "not_evaluated", "passed")
"""In the order in which cases are listed."""


@dataclass(frozen=True, slots=True)
class CaseOutcome:
    """One case under one check or, where `check` is empty, under all."""

    key: str
    input: str
    check: str
    tally: Tally
    result: Result
    """The worst of its repeats'."""
    repeats: Sequence[Repeat]

    @property
    def telling(self) -> Repeat:
        """The first repeat that has the case's result."""
        return self.repeat_with(self.result)

    @property
    def faults(self) -> list[tuple[str, str]]:
        """Those of `telling`. A flow that raised is why a check that it never reached errored."""
        every = faults_of(self.telling)
        own = [fault for fault in every if self.check in ("", fault[0])]
        return own or (every[:1] if self.result == "errored" else [])

    def has(self, result: str) -> bool:
        """In any of its repeats."""
        return bool(getattr(self.tally, result))

    def result_in(self, repeat: Repeat) -> Result:
        if not self.check:
            return result_of(repeat)
        is_lost = repeat.status == "failed" and self.tally.errored
        return results_of(repeat).get(self.check, "errored" if is_lost else "not_evaluated")

    def repeat_with(self, result: Result) -> Repeat:
        """Failing that, the first."""
        return min(self.repeats, key=lambda each: self.result_in(each) != result)


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseFilter:
    check: str = ""
    node: str = ""
    """The first failing node of any repeat."""
    text: str = ""


class Outcomes:
    """Each figure is worked out when it is first asked for, and then kept."""

    def __init__(self, run: DatasetRun) -> None:
        self.run = run
        self._listed: dict[str, list[CaseOutcome]] = {}

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        return {each.name: each for each in measures_of(self.run)}

    @cached_property
    def overall(self) -> Measure:
        return overall(self.run)

    @cached_property
    def thin(self) -> set[str]:
        """The checks whose scored share would fail a gate on its default terms."""
        return {name for name, each in self.measures.items() if each.is_thin}

    @cached_property
    def digests(self) -> Mapping[str, str]:
        run = self.run
        return {"cases": run.cases_digest, "code": run.code_digest, "policies": run.policies_digest}

    @cached_property
    def failing_nodes(self) -> list[str]:
        return sorted({node for each in self.run.repeats if (node := each.first_failing_node)})

    def case(self, key: str, check: str = "") -> CaseOutcome:
        tally = (self.measures[check] if check else self.overall).by_case[key]
        result = worst(each for each in RESULTS if getattr(tally, each))
        return CaseOutcome(key, self.run.cases[key].input, check, tally, result, self._repeats[key])

    def cases(self, wanted: CaseFilter) -> list[CaseOutcome]:
        """Those that have a result so far, the worst first."""
        if wanted.check and wanted.check not in self.measures:
            return []
        if wanted.check not in self._listed:
            every = (self.case(key, wanted.check) for key in sorted(self._repeats))
            self._listed[wanted.check] = sorted(every, key=lambda it: RESULTS.index(it.result))
        found = self._listed[wanted.check]
        if node := wanted.node:
            found = [it for it in found if any(r.first_failing_node == node for r in it.repeats)]
        if wanted.text.strip():
            holds = holding(wanted.text)
            found = [it for it in found if holds(self.texts[it.key])]
        return found

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """What a search looks through, by case: its key, input, answers and faults."""
        return {
            key: searchable(
                key,
                self.run.cases[key].input,
                *dict.fromkeys(each.answer for each in repeats),
                *dict.fromkeys(why for each in repeats for _, why in faults_of(each)),
            )
            for key, repeats in self._repeats.items()
        }

    @cached_property
    def _repeats(self) -> Mapping[str, list[Repeat]]:
        by_case = defaultdict(list)
        for repeat in sorted(self.run.repeats, key=lambda each: each.repetition):
            by_case[repeat.case].append(repeat)
        return dict(by_case)
