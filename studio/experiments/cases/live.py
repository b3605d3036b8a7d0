"""The cases of a project that stays open, validated again only where something changed."""

import threading

from studio.experiments.cases.issues import Issue
from studio.experiments.cases.topology import Topology, topology_of
from studio.experiments.cases.validation import (
    CheckedFile,
    check_files,
    check_text,
    with_ids_checked,
)
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project
from studio.workspace.survey import Survey


class LiveCases:
    def __init__(self, project: Project, survey: LiveSurvey) -> None:
        self._project, self._live = project, survey
        self._lock = threading.Lock()
        self._survey: Survey | None = None
        self._topology = Topology(project.files)
        self._files: dict[str, CheckedFile] = {}
        self._issues: tuple[Issue, ...] = ()

    def issues(self) -> tuple[Issue, ...]:
        """Of the saved files."""
        with self._lock:
            self._refresh()
            return self._issues

    def draft_issues(self, file: str, text: str) -> tuple[Issue, ...]:
        """Those that the file would have, were this text saved."""
        with self._lock:
            self._refresh()
            others = [each for each in self._files.values() if each.file != file]
            draft = check_text(file, text, self._topology)
        return with_ids_checked([draft, *others])[0].issues if draft.case else draft.issues

    def _refresh(self) -> None:
        survey = self._live.current()  # After any change to a file, this is another object.
        if survey is self._survey:
            return
        earlier = self._files if survey == self._survey else {}

        def unchanged(file: str) -> CheckedFile | None:
            known, source = earlier.get(file), self._live.file(file)
            return (
                known
                if known and known.case and source and source.checksum == known.checksum
                else None
            )

        self._topology = topology_of(self._project, survey, None)
        files = list(check_files(self._project, self._topology, unchanged))
        self._files, self._survey = {each.file: each for each in files}, survey
        self._issues = tuple(issue for each in with_ids_checked(files) for issue in each.issues)
