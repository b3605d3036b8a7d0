"""The survey of a project that stays open while its files change."""

import threading
from dataclasses import replace

from studio.workspace.files import Listing, SourceFile
from studio.workspace.flow import Flow
from studio.workspace.project import Project
from studio.workspace.reading import Reading
from studio.workspace.survey import Survey, survey_project


class LiveSurvey:
    """Reads again only after a change, and keeps a flow's last good reading while it is broken."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._reading = Reading(project.files)
        self._lock = threading.Lock()
        self._survey: Survey | None = None
        self._last_good: dict[str, Flow] = {}

    def current(self) -> Survey:
        with self._lock:
            if self._survey is None:
                self._survey = self._with_last_good(survey_project(self._project, self._reading))
            return self._survey

    def listing(self) -> Listing:
        with self._lock:
            return self._reading.listing

    def file(self, path: str) -> SourceFile | None:
        with self._lock:
            return self._reading.file(path)

    def changed(self, paths: frozenset[str] | None = None) -> None:
        """Note that these files changed or, with no paths, that any may have."""
        with self._lock:
            self._reading.forget(paths)
            self._survey = None

    def _with_last_good(self, survey: Survey) -> Survey:
        flows = {flow.name: flow for flow in survey.flows}
        for name, good in self._last_good.items():
            files = good.files | flows[name].files if name in flows else good.files
            # A module that the flow was read without needn't parse now either.
            files -= good.unreadable - good.essential_files
            errors = [e for e in survey.broken if e.file in files or not e.file.endswith(".py")]
            if errors and (name not in flows or errors[0].file in files):
                flows[name] = replace(good, stale=errors[0])
        order = [*self._last_good, *flows] if survey.broken else list(flows)
        self._last_good = {name: flows[name] for name in order if name in flows}
        return replace(survey, flows=tuple(self._last_good.values()))
