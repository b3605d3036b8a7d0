"""A dataset run under way: claimed, seen through on a thread of its own, and kept as it goes."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Self

from sqlmodel import col, update

from studio.experiments.cases.case import Selection
from studio.experiments.cases.preflight import Preflight, preflight
from studio.experiments.results import DatasetRun, RunCase, Status
from studio.experiments.runs import changes
from studio.experiments.runs.recording import DatasetRecording, Progress
from studio.experiments.runs.records import (
    claim_of,
    read_dataset_run,
    run_names,
    terms_of,
    tidy_name,
)
from studio.experiments.runs.scheduling import Schedule
from studio.experiments.runs.scoring import located
from studio.experiments.runs.terms import PLANS, SEEN, Plan
from studio.experiments.runs.underway import Job
from studio.experiments.runs.values import as_text
from studio.playground.claims import Claim, request_cancel
from studio.playground.interpreter import Interpreter, named_interpreter
from studio.playground.launch import Launch, prepare_launch
from studio.playground.protocol import Dataset
from studio.runtime.bounded_json import bounded_text
from studio.store.tables import DatasetRunRow
from studio.workspace.errors import Conflict, InvalidInput, Refused
from studio.workspace.flow import Flow
from studio.workspace.project import Project
from studio.workspace.survey import Survey

DEFAULT_CONCURRENCY = 4
MAX_CONCURRENCY = 64
"""As many as an evaluator has threads."""
MAX_NAME = 100
_INPUT_CHARACTERS = 500

OnProgress = Callable[[Progress], None]


class ActiveDatasetRun:
    """Made by `start` or `resume`. `on_progress` is called, from another thread, as results are
    recorded, and once more when the run is `done`."""

    def __init__(
        self,
        project: Project,
        row: tuple[str, str],
        claim: Claim,
        recording: DatasetRecording,
        work: tuple[Schedule, Flow, Launch],
        on_progress: OnProgress,
    ) -> None:
        self.id, self.name = row
        self._project, self._claim, self._recording = project, claim, recording
        self._on_progress = on_progress
        self._error: Exception | None = None
        self._cancelled, self._done = threading.Event(), threading.Event()
        threading.Thread(target=self._run, args=work, name=f"dataset-run-{self.id}").start()

    @classmethod
    def start(
        cls,
        project: Project,
        survey: Survey,
        flow: Flow,
        checked: Preflight,
        selection: Selection,
        *,
        name: str | None = None,
        concurrency: int = DEFAULT_CONCURRENCY,
        timeout_seconds: float | None = None,
        python: Interpreter | None = None,
        on_progress: OnProgress = lambda _: None,
    ) -> Self:
        """`checked` is the preflight of `selection`. Its `stop` is raised."""
        if checked.stop:
            raise checked.stop
        if timeout_seconds is None:
            timeout_seconds = survey.settings.run_timeout_seconds
        schedule = _schedule(checked, set(), concurrency, timeout_seconds)
        launch = prepare_launch(project, survey.settings, flow, "{}", python)
        seen = changes.first_seen(flow, checked.cases, launch.setup.environment)
        plan = Plan(
            population=checked.population,
            selection=selection,
            cases={it.key: _listed(it.digest, it.document["input"]) for it in checked.cases},
            concurrency=concurrency,
            timeout_seconds=timeout_seconds,
            python=str(python.path) if python and python.origin == "--python" else None,
        )
        row = DatasetRunRow(
            id=secrets.token_hex(6),
            name=_unused_name(project) if name is None else checked_name(name),
            graph=flow.name,
            status="running",
            started_at=time.time(),
            seen=SEEN.dump_json(seen).decode(),
            plan=PLANS.dump_json(plan).decode(),
        )
        claim = Claim(project, row.id)
        try:
            with project.database.session() as session:
                session.add(row)
        except BaseException:
            claim.release()
            raise
        progress = Progress(planned=len(schedule.waiting))
        keys = launch.setup.keys
        recording = DatasetRecording(project, row.id, flow, keys, seen, progress, on_progress)
        work = (schedule, flow, launch)
        return cls(project, (row.id, row.name), claim, recording, work, on_progress)

    @classmethod
    def resume(
        cls,
        project: Project,
        survey: Survey,
        reference: str,
        *,
        concurrency: int | None = None,
        python: Interpreter | None = None,
        on_progress: OnProgress = lambda _: None,
    ) -> Self:
        """Run what it lacks. Raise `RunChanged` if its cases, code or policies are others now."""
        found = read_dataset_run(project, reference)
        claim = claim_of(project, found)
        try:
            run = read_dataset_run(project, found.id)
            if run.status == "completed":
                raise Conflict(f"{run.name} has all of its results, so there is nothing to resume.")
            plan, seen = terms_of(project, run.id)
            flow = survey.flow(run.graph)
            checked = preflight(project, survey, flow, plan.selection, run.population.repetitions)
            changes.require_same_cases(run.cases, checked.cases)
            if checked.stop:
                raise checked.stop
            done = {(each.case, each.repetition) for each in run.repeats}
            at_once = plan.concurrency if concurrency is None else concurrency
            schedule = _schedule(checked, done, at_once, plan.timeout_seconds)
            python = python or (named_interpreter(plan.python) if plan.python else None)
            launch = prepare_launch(project, survey.settings, flow, "{}", python)
            now = changes.first_seen(flow, checked.cases, launch.setup.environment)
            # With no result yet, the fault that stopped it may be mended.
            seen = seen if done else now
            changes.require_same_project(project, seen, now)
            reopened = update(DatasetRunRow).where(col(DatasetRunRow.id) == run.id)
            reopened = reopened.values(status="running", ended_at=None, failure="")
            with project.database.session() as session:
                session.exec(reopened.values(seen=SEEN.dump_json(seen).decode()))
        except BaseException:
            claim.release()
            raise
        progress = Progress(planned=run.planned).after(run.repeats)
        keys = launch.setup.keys
        recording = DatasetRecording(project, run.id, flow, keys, seen, progress, on_progress)
        work = (schedule, flow, launch)
        return cls(project, (run.id, run.name), claim, recording, work, on_progress)

    @property
    def progress(self) -> Progress:
        return self._recording.progress

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def cancel(self) -> None:
        """The repeats under way are given up, and `resume` runs them again."""
        self._cancelled.set()

    def wait(self) -> DatasetRun:
        """Return once the run's end is recorded, or raise what kept it from going on."""
        self._done.wait()
        if self._error:
            raise self._error
        return read_dataset_run(self._project, self.id)

    def _is_cancelled(self) -> bool:
        if self._claim.cancel_requested:
            self._cancelled.set()
        return self._cancelled.is_set()

    def _run(self, schedule: Schedule, flow: Flow, launch: Launch) -> None:
        request = replace(launch.request, journal=None)
        order = Dataset(
            request, flow.catalog.file, changes.attached_refs(flow), schedule.concurrency
        )
        status: Status = "interrupted"
        try:
            failure = schedule.see_through(launch.setup, order, self._recording, self._is_cancelled)
            status = "failed" if failure else "cancelled" if schedule.unfinished else "completed"
            why = located(failure) if failure else ""
        except Exception as error:
            self._error, why = error, error.message if isinstance(error, Refused) else str(error)
        try:
            self._recording.end(status, why)
        except Exception as error:
            self._error = self._error or error
        finally:
            self._claim.release()
            self._done.set()
            self._on_progress(self.progress)


def cancel_run(project: Project, run_id: str) -> None:
    """From any process."""
    request_cancel(project, read_dataset_run(project, run_id).id)


def runnable_flow(survey: Survey, graph: str | None) -> Flow:
    """A graph that is built on the way to its server can be reached only through that."""
    flow = survey.flow(graph)
    return (survey.server_of(flow) or flow) if graph is None and not flow.graph.entry else flow


def checked_name(typed: str) -> str:
    name = tidy_name(typed)
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InvalidInput(f"A run's name is from 1 to {MAX_NAME} printable characters.")
    return name


def _unused_name(project: Project) -> str:
    taken = run_names(project)
    names = (f"run-{number}" for number in count(len(taken) + 1))
    return next(name for name in names if name not in taken)


def _listed(digest: str, given: object) -> RunCase:
    return RunCase(digest=digest, input=bounded_text(as_text(given), _INPUT_CHARACTERS))


def _schedule(
    checked: Preflight, done: set[tuple[str, int]], concurrency: int, timeout_seconds: float
) -> Schedule:
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise InvalidInput(f"The concurrency must be from 1 to {MAX_CONCURRENCY}.")
    if not 0 < timeout_seconds < math.inf:
        raise InvalidInput("The timeout must be a positive number of seconds.")
    jobs = (
        Job(case, repetition)
        for repetition in range(1, checked.population.repetitions + 1)
        for case in checked.cases
        if (case.key, repetition) not in done
    )
    return Schedule(jobs, concurrency, timeout_seconds)
