"""The one dataset run that a server has under way."""

import threading
from collections.abc import Callable
from contextlib import suppress

from studio.experiments.cases.preflight import preflight
from studio.experiments.runs.recording import Progress
from studio.experiments.runs.running import ActiveDatasetRun, cancel_run, runnable_flow
from studio.playground.interpreter import Interpreter
from studio.store.errors import StoreError
from studio.web.forms.dataset_form import DatasetForm
from studio.workspace.errors import Conflict, Refused
from studio.workspace.project import Project
from studio.workspace.survey import Survey, survey_project

TELLING_SECONDS = 0.3


class DatasetRunner:
    def __init__(
        self, project: Project, python: Interpreter | None, on_change: Callable[[], None]
    ) -> None:
        self._project = project
        self._python = python
        self._on_change = on_change
        self._last: ActiveDatasetRun | None = None
        self._starting = threading.Lock()
        self._is_stopped = False
        self._will_tell = threading.Lock()

    @property
    def active(self) -> ActiveDatasetRun | None:
        last = self._last
        return last if last and not last.done else None

    def start(self, flow_name: str | None, form: DatasetForm) -> str:
        """Return the run's id."""

        def begin(survey: Survey) -> ActiveDatasetRun:
            flow, selection = runnable_flow(survey, flow_name), form.selection
            return ActiveDatasetRun.start(
                self._project,
                survey,
                flow,
                preflight(self._project, survey, flow, selection, form.repetitions),
                selection,
                name=form.name or None,
                concurrency=form.concurrency,
                python=self._python,
                on_progress=self._progressed,
            )

        return self._take_turn(begin)

    def resume(self, run_id: str) -> None:
        self._take_turn(
            lambda survey: ActiveDatasetRun.resume(
                self._project, survey, run_id, python=self._python, on_progress=self._progressed
            )
        )

    def cancel(self, run_id: str) -> None:
        """Also one that another process runs."""
        if (active := self.active) and active.id == run_id:
            active.cancel()
        else:
            cancel_run(self._project, run_id)

    def tell_soon(self) -> None:
        """Have the pages look again in a moment, once for all who ask until then."""
        if self._will_tell.acquire(blocking=False):
            threading.Timer(TELLING_SECONDS, self._tell).start()

    def stop(self) -> None:
        """What was under way is recorded as cancelled, and can be resumed."""
        with self._starting:
            self._is_stopped = True
        if active := self.active:
            active.cancel()
            with suppress(Refused, StoreError):
                active.wait()

    def _take_turn(self, begin: Callable[[Survey], ActiveDatasetRun]) -> str:
        with self._starting:
            if self._is_stopped:
                raise Conflict("Studio is stopping.")
            if active := self.active:
                raise Conflict(f"{active.name} is running. Wait for it, or cancel it.")
            # Read afresh: the watcher may not have reported the last edit yet.
            started = self._last = begin(survey_project(self._project))
        self._on_change()
        return started.id

    def _progressed(self, _: Progress) -> None:
        if self.active:
            self.tell_soon()
        else:
            self._on_change()

    def _tell(self) -> None:
        self._will_tell.release()
        self._on_change()
