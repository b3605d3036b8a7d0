"""What the server holds while a project is open."""

import threading
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request

from graph_ir import Catalog
from studio.playground.interpreter import Interpreter, project_interpreter
from studio.playground.launch import prepare_launch
from studio.playground.running import ActiveRun
from studio.store.errors import StoreError
from studio.web.feed import Feed
from studio.workspace.errors import Refused
from studio.workspace.flow import Flow
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project
from studio.workspace.saving import Saved
from studio.workspace.survey import survey_project
from studio.workspace.watching import Changes, watch_project

MAX_ACTIVE_RUNS = 4


class Workbench:
    def __init__(
        self, project: Project, first_flow: str | None = None, python: Interpreter | None = None
    ) -> None:
        self.project = project
        self.first_flow = first_flow
        self.survey = LiveSurvey(project)
        self.feed = Feed()
        self.watch_error: str | None = None
        self._python = python
        self._runs: list[ActiveRun] = []
        self._starting = threading.Lock()
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="watcher", daemon=True)

    def start(self) -> None:
        self._watcher.start()

    def stop(self) -> None:
        self._stopping.set()
        for run in self._runs:
            with suppress(Refused, StoreError):
                run.cancel()
                run.wait()
        self._watcher.join()

    def flow(self, name: str | None) -> Flow | None:
        """The flow of this name or, if a page remembers one that is gone, the first."""
        survey = self.survey.current()
        return survey.find(name) or survey.find(self.first_flow) or next(iter(survey.flows), None)

    def catalog(self, flow: Flow | None) -> Catalog:
        return flow.catalog if flow else self.survey.current().catalog

    def interpreter(self, flow: Flow | None) -> Interpreter:
        home = flow.home.folder if flow else ""
        return self._python or project_interpreter(self.project.root, home)

    def start_run(self, flow_name: str | None, typed: str) -> None:
        # Read afresh: the watcher may not have reported the last edit yet.
        survey = survey_project(self.project)
        flow = survey.flow(flow_name)
        launch = prepare_launch(self.project, survey.settings, flow, typed, self._python)
        with self._starting:
            self._runs = [run for run in self._runs if not run.done]
            if len(self._runs) >= MAX_ACTIVE_RUNS:
                raise Refused(f"{MAX_ACTIVE_RUNS} runs are under way. Wait for one, or cancel it.")
            run = ActiveRun(self.project, launch, self._recorded)
            self._runs.append(run)
        self._recorded()

    def saved(self, saved: Saved) -> None:
        """Show our own save at once, without waiting for the watcher."""
        if saved.changed:
            self.changed(Changes(frozenset({saved.file.path}), records=True))

    def changed(self, changes: Changes) -> None:
        if changes.files is None or changes.files:
            self.survey.changed(changes.files)
        self.feed.publish(changes)

    def _recorded(self) -> None:
        self.feed.publish(Changes(frozenset(), records=True))

    def _watch(self) -> None:
        try:
            for changes in watch_project(self.project, self._stopping):
                self.changed(changes)
            self.watch_error = "The project's folder is gone."
        except (OSError, RuntimeError) as error:
            self.watch_error = str(error)
        self.changed(Changes(None))


def _workbench(request: Request) -> Workbench:
    workbench: Workbench = request.app.state.workbench
    return workbench


Bench = Annotated[Workbench, Depends(_workbench)]
