"""Whether a run is still being seen through, and asking it to stop, from any Studio process."""

from pathlib import Path

from filelock import FileLock, Timeout

from studio.workspace.errors import FileAccessFailed
from studio.workspace.project import Project

CLAIM_SECONDS = 1.0
"""Whoever only asks whether a run is claimed holds its claim for a moment."""


class Claim:
    """A lock held for the life of a run. The system frees it if Studio dies."""

    def __init__(self, project: Project, run_id: str, wait_seconds: float = 0) -> None:
        self._file = project.state_file(f"run-{run_id}.lock")
        self._cancel = project.state_file(f"run-{run_id}.cancel")
        self._lock = FileLock(self._file, thread_local=False)
        try:
            self._lock.acquire(wait_seconds)
        except Timeout:
            raise
        except OSError as error:
            folder = self._file.parent
            raise FileAccessFailed(f"Can't write to {folder}: {error.strerror}.") from None

    @property
    def cancel_requested(self) -> bool:
        return self._cancel.exists()

    def release(self) -> None:
        self._lock.release()
        self._file.unlink(missing_ok=True)
        self._cancel.unlink(missing_ok=True)


def journal_path(project: Project, run_id: str) -> Path:
    """Where the run's worker keeps its states. Only whoever holds the claim may change it."""
    return project.state_file(f"run-{run_id}.states")


def is_claimed(project: Project, run_id: str) -> bool:
    try:
        Claim(project, run_id).release()
    except Timeout:
        return True
    return False


def request_cancel(project: Project, run_id: str) -> None:
    if is_claimed(project, run_id):
        project.state_file(f"run-{run_id}.cancel").touch()
