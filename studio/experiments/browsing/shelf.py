"""A project's dataset runs and cases, read once for as long as they stay the same."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from studio.experiments.browsing.case_index import CaseIndex
from studio.experiments.browsing.exports import Export, find_exports
from studio.experiments.browsing.flips import Pairing
from studio.experiments.browsing.keeping import Kept
from studio.experiments.browsing.listing import ListedRun, Size, listed_runs, size_of
from studio.experiments.browsing.outcomes import Outcomes
from studio.experiments.cases.case import Selection
from studio.experiments.cases.preflight import Preflight, preflight
from studio.experiments.exchange import read_export
from studio.experiments.runs.records import read_dataset_run
from studio.experiments.summary import Measure, overall
from studio.store.errors import StoreError
from studio.workspace.errors import NotFound
from studio.workspace.files import CASES_FOLDER
from studio.workspace.flow import Flow
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project
from studio.workspace.survey import Survey

FILE = "file:"
"""Starts a reference to an exported run. Any other is a recorded run's id."""

_RATES_SECONDS = 0.3
_REST = 8
"""A run under way is read again after this many times as long as that last took."""


@dataclass(frozen=True, slots=True, eq=False)
class _Reading:
    """Stands for one survey, which is replaced whenever a file changes."""

    survey: Survey


class Shelf:
    def __init__(self, project: Project, survey: LiveSurvey) -> None:
        self._project, self._survey = project, survey
        self._reading: _Reading | None = None
        self._preflights = Kept[Preflight](3)
        self._indexes = Kept[CaseIndex](1)
        self._sizes = Kept[Size](2_000)
        self._rates = Kept[Measure | None](2_000)
        self._outcomes = Kept[Outcomes](4)
        self._pairings = Kept[Pairing](2)
        self._under_way: tuple[Outcomes, float] | None = None

    def preflight(self, flow: Flow | None, selection: Selection) -> Preflight:
        """With one repetition."""
        reading = self._now()
        return self._preflights.get(
            (reading, flow and flow.name, selection),
            lambda: preflight(self._project, reading.survey, flow, selection),
        )

    def cases(self, flow: Flow | None) -> CaseIndex:
        key = (self._now(), flow and flow.name)
        return self._indexes.get(key, lambda: CaseIndex(self.preflight(flow, Selection()).files))

    def case_files(self, flow: Flow | None, keys: Iterable[str]) -> Mapping[str, str]:
        """By key, of those that the project has. Most are found without reading any case."""
        usual = {key: f"{CASES_FOLDER}/{key}.json" for key in keys}
        if set(usual.values()).issubset(self._survey.listing().files):
            return usual
        return self.cases(flow).files

    def runs(self) -> list[ListedRun]:
        return listed_runs(self._project)

    def exports(self) -> dict[str, Export]:
        """By their references."""
        found = find_exports(self._project.root, self._survey.listing().folders)
        return {FILE + each.path: each for each in found}

    def size(self, run: ListedRun) -> Size:
        return self._sizes.get(run.id, lambda: size_of(self._project, run.id))

    def baseline_for(self, run: ListedRun, every: Sequence[ListedRun]) -> ListedRun | None:
        """The last completed run of its flow before it. One of the same cases and repetitions wins.

        A quick run of a few cases in between must not make every comparison `incomparable`.
        """
        before = every[every.index(run) + 1 :] if run in every else ()
        earlier = [it for it in before if it.status == "completed" and it.graph == run.graph]
        alike = (it for it in earlier if self.size(it) == self.size(run))
        return next(alike, earlier[0] if earlier else None)

    def rates(self, runs: Sequence[ListedRun]) -> dict[str, Measure | None]:
        """All checks of each run, by its id. Those for which there was no time come next time."""
        found, until = {}, time.monotonic() + _RATES_SECONDS
        for run in runs:
            if self._rates.has(run) or time.monotonic() < until:
                found[run.id] = self._rate(run)
        return found

    def find(self, reference: str) -> ListedRun | Export:
        if reference.startswith(FILE):
            if export := self.exports().get(reference):
                return export
            raise NotFound(f"The project has no exported run {reference.removeprefix(FILE)}.")
        if run := next((each for each in self.runs() if each.id == reference), None):
            return run
        raise NotFound("That dataset run is no longer on record.")

    def outcomes(self, found: ListedRun | Export) -> Outcomes:
        if isinstance(found, Export):
            path = self._project.root / found.path
            return self._outcomes.get(found, lambda: Outcomes(read_export(path)))
        if found.status == "running":
            return self._so_far(found)
        return self._outcomes.get(
            found, lambda: Outcomes(read_dataset_run(self._project, found.id))
        )

    def pairing(self, baseline: Outcomes, candidate: Outcomes) -> Pairing:
        return self._pairings.get((baseline, candidate), lambda: Pairing(baseline, candidate))

    def _now(self) -> _Reading:
        survey, reading = self._survey.current(), self._reading
        if reading is None or reading.survey is not survey:
            reading = self._reading = _Reading(survey)
        return reading

    def _rate(self, run: ListedRun) -> Measure | None:
        def read() -> Measure | None:
            if self._outcomes.has(run):
                return replace(self.outcomes(run).overall, by_case={})
            try:
                return replace(overall(read_dataset_run(self._project, run.id)), by_case={})
            except (NotFound, StoreError):  # Its own page says why. The others must be listed.
                return None

        return self._rates.get(run, read)

    def _so_far(self, run: ListedRun) -> Outcomes:
        """A page that follows a large run must not take the time that the run needs.

        So this may lack the latest results.
        """
        if (last := self._under_way) and last[0].run.id == run.id:
            outcomes, rests_until = last
            if len(outcomes.run.repeats) == run.done or time.monotonic() < rests_until:
                return outcomes
        began = time.thread_time()
        outcomes = Outcomes(read_dataset_run(self._project, run.id))
        _ = outcomes.measures, outcomes.overall
        self._under_way = outcomes, time.monotonic() + _REST * (time.thread_time() - began)
        return outcomes
