"""Scoring a dataset run's repeats as they end, and keeping them."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from sqlmodel import col, update

from studio.experiments.results import Repeat, Status
from studio.experiments.runs.changes import Witness
from studio.experiments.runs.patterns import Patterns
from studio.experiments.runs.rows import Finished, add_repeats
from studio.experiments.runs.scoring import score_repeat
from studio.experiments.runs.terms import SEEN, Seen
from studio.experiments.runs.underway import Underway
from studio.experiments.summary import result_of
from studio.playground.protocol import NAMES, Loaded, Ready
from studio.runtime.hiding import Keys
from studio.store.tables import DatasetRunRow
from studio.workspace.flow import Flow
from studio.workspace.project import Project

WRITE_SECONDS = 0.05
"""Results that come closer together than this share a transaction."""
_NAMES = NAMES | {"case", "first_failing_node", "routes"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """Counts of the repeats that are on record, by their result on all checks."""

    planned: int
    passed: int = 0
    failed: int = 0
    not_evaluated: int = 0
    errored: int = 0
    notes: tuple[str, ...] = ()
    """What has slowed the run down, for whoever waits for it."""

    @property
    def done(self) -> int:
        return self.passed + self.failed + self.not_evaluated + self.errored

    def after(self, repeats: Iterable[Repeat]) -> "Progress":
        progress = self
        for result in map(result_of, repeats):
            progress = replace(progress, **{result: getattr(progress, result) + 1})
        return progress


class DatasetRecording:
    def __init__(
        self,
        project: Project,
        run_id: str,
        flow: Flow,
        keys: Keys,
        seen: Seen,
        progress: Progress,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self.progress = progress
        self._project, self._id, self._flow = project, run_id, flow
        self._keys, self._on_progress = keys, on_progress
        self._witness = Witness(seen, flow)
        self._stored = SEEN.dump_json(seen)
        self._patterns = Patterns()
        self._digests: dict[str, str] = {}
        self._unwritten: list[Finished] = []
        self._written_at = 0.0

    def loaded(self, event: Loaded) -> None:
        self._witness.loaded(event)
        if event.file.endswith(".py"):
            self._digests[event.file] = event.digest

    def ready(self, event: Ready) -> None:
        self._witness.ready(event)

    def finished(self, underway: Underway) -> None:
        seconds = time.monotonic() - underway.began
        repeat = score_repeat(*underway.job, underway.conduct, self._patterns)
        repeat = self._hide_keys(underway, repeat)
        self._witness.checked(repeat.checks)
        self._unwritten.append(
            Finished(underway, replace(repeat, run_id=underway.id, seconds=seconds))
        )

    def noted(self, note: str) -> None:
        self.progress = replace(self.progress, notes=(*self.progress.notes, note))
        self._on_progress(self.progress)

    def tick(self) -> None:
        if self._unwritten and time.monotonic() - self._written_at > WRITE_SECONDS:
            self._write()
            self._on_progress(self.progress)

    def end(self, status: Status, failure: str) -> None:
        self._patterns.close()
        self._write(status=status, failure=failure, ended_at=time.time())

    def _hide_keys(self, underway: Underway, repeat: Repeat) -> Repeat:
        """In its conduct too. The outcomes stay those of what the flow really did."""
        if (hidden := self._keys.hide_within(underway.conduct, but=_NAMES)) != underway.conduct:
            # A reason quotes only a text's start, which could be half a key that can't be found.
            safer = score_repeat(*underway.job, hidden, self._patterns)
            is_alike = [it.outcome for it in safer.checks] == [it.outcome for it in repeat.checks]
            repeat = replace(repeat, checks=safer.checks) if is_alike else repeat
            repeat = replace(repeat, answer=safer.answer, failure=safer.failure)
            underway.conduct = hidden
        return self._keys.hide_within(repeat, but=_NAMES)

    def _write(self, **columns: object) -> None:
        some, self._unwritten = self._unwritten, []
        if (seen := SEEN.dump_json(self._witness.seen)) != self._stored:
            columns["seen"] = seen.decode()
        with self._project.database.session() as session:
            if columns:
                own = col(DatasetRunRow.id) == self._id
                session.exec(update(DatasetRunRow).where(own).values(columns))
            add_repeats(session, self._id, self._flow.name, self._digests, some)
        self._stored, self._written_at = seen, time.monotonic()
        self.progress = self.progress.after(each.repeat for each in some)
