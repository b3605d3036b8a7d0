"""Following a dataset run in a terminal or a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from studio.cli import output
from studio.cli.interrupts import on_interrupt

if TYPE_CHECKING:
    from studio.experiments.results import DatasetRun
    from studio.experiments.runs.recording import Progress
    from studio.experiments.runs.running import ActiveDatasetRun

LOGGED_EVERY_SECONDS = 10.0


class ShownProgress:
    """One line that is written over in a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._logged_at, self._notes, self._line = time.monotonic(), 0, ""

    def __call__(self, progress: Progress) -> None:
        for note in progress.notes[self._notes :]:
            self.clear()
            output.say(note, to_stderr=True)
        self._notes = len(progress.notes)
        line = (
            f"{progress.done:,} of {progress.planned:,}: {progress.passed:,} passed, "
            f"{progress.failed:,} failed, {progress.not_evaluated:,} not evaluated, "
            f"{progress.errored:,} errored"
        )
        is_due = time.monotonic() - self._logged_at > LOGGED_EVERY_SECONDS
        if self._is_terminal:
            typer.echo(f"\r{line}", nl=False, err=True)
        elif line != self._line and (is_due or progress.done == progress.planned):
            output.say(line, to_stderr=True)
            self._logged_at, self._line = time.monotonic(), line

    def clear(self) -> None:
        if self._is_terminal:
            typer.echo("\r\x1b[K", nl=False, err=True, color=True)


def see_through(begin: Callable[[ShownProgress], ActiveDatasetRun]) -> DatasetRun:
    """Ctrl+C cancels the run."""
    shown = ShownProgress()
    active = begin(shown)
    try:
        with on_interrupt(active.cancel):
            output.say(f"Running {active.name} ({active.id}).", to_stderr=True)
            return active.wait()
    finally:
        shown.clear()
