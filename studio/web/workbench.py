"""What the server holds while a project is open."""

import threading
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Request

from graph_ir import Catalog
from studio.experiments.browsing.shelf import Shelf
from studio.experiments.cases.live import LiveCases
from studio.playground.interpreter import Interpreter, project_interpreter
from studio.playground.reviews.watch import InboxWatch
from studio.playground.runner import Runner
from studio.web.dataset_runner import DatasetRunner
from studio.web.feed import Feed
from studio.workspace.flow import Flow
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project
from studio.workspace.watching import Changes, records_mark, watch_project
from studio.workspace.writing.saving import Saved


class Workbench:
    def __init__(
        self, project: Project, first_flow: str | None = None, python: Interpreter | None = None
    ) -> None:
        self.project = project
        self.first_flow = first_flow
        self.survey = LiveSurvey(project)
        self.cases = LiveCases(project, self.survey)
        self.feed = Feed()
        self.runner = Runner(project, python, self.feed.publish)
        self.datasets = DatasetRunner(project, python, self.records_changed)
        self.shelf = Shelf(project, self.survey)
        self.inbox = InboxWatch(project, self._reviews_changed)
        self.watch_error: str | None = None
        self._python = python
        self._announced: dict[str, str] = {}
        self._announced_records: tuple[int, int] | None = None
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._inbox_watcher = threading.Thread(target=self._watch_inbox, name="inbox", daemon=True)

    def start(self) -> None:
        self._watcher.start()
        self._inbox_watcher.start()

    def stop(self) -> None:
        self._stopping.set()
        self.datasets.stop()
        self.runner.stop()
        self._watcher.join()
        self._inbox_watcher.join()

    def flow(self, name: str | None) -> Flow | None:
        """The flow of this name or, if a page remembers one that is gone, the first.

        While a file can't be read, a flow that isn't found may be in it, and none stands in.
        """
        survey = self.survey.current()
        if name and survey.broken:
            return survey.find(name)
        return survey.find(name) or survey.find(self.first_flow) or next(iter(survey.flows), None)

    def flow_name(self, name: str | None) -> str | None:
        flow = self.flow(name)
        return flow.name if flow else name

    def catalog(self, flow: Flow | None) -> Catalog:
        return flow.catalog if flow else self.survey.current().catalog

    def interpreter(self, flow: Flow | None) -> Interpreter:
        home = flow.home.folder if flow else ""
        return self._python or project_interpreter(self.project.root, home)

    def saved(self, saved: Saved) -> None:
        """Show our own save at once, without waiting for the watcher."""
        if saved.changed:
            self._announced[saved.file.path] = saved.file.checksum
            self._announced_records = records_mark(self.project)
            self.changed(Changes(frozenset({saved.file.path}), records=True))

    def noticed(self, changes: Changes) -> None:
        """The watcher also reports our own saves, for which every region would be fetched twice."""
        files = changes.files and frozenset(filter(self._is_news, changes.files))
        mark = records_mark(self.project)
        is_news = files is None or mark is None or mark != self._announced_records
        self.changed(replace(changes, files=files, records=changes.records and is_news))

    def changed(self, changes: Changes) -> None:
        if changes.files is None or changes.files:
            self.survey.changed(changes.files)
        self.feed.publish(changes)

    def records_changed(self) -> None:
        self.feed.publish(Changes(frozenset(), records=True))

    def _reviews_changed(self) -> None:
        self.feed.publish(Changes(frozenset(), reviews=True))

    def _watch_inbox(self) -> None:
        self.inbox.follow(lambda: self.feed.is_heard, self._stopping)

    def _watch(self) -> None:
        try:
            for changes in watch_project(self.project, self._stopping):
                self.noticed(changes)
            self.watch_error = "The project's folder is gone."
        except (OSError, RuntimeError) as error:
            self.watch_error = str(error)
        self.changed(Changes(None))

    def _is_news(self, path: str) -> bool:
        checksum = self._announced.pop(path, None)
        if checksum is None or not self.project.files.has_checksum(path, checksum):
            return True
        read = self.survey.file(path)
        return read is None or read.checksum != checksum


def _workbench(request: Request) -> Workbench:
    workbench: Workbench = request.app.state.workbench
    return workbench


Bench = Annotated[Workbench, Depends(_workbench)]
