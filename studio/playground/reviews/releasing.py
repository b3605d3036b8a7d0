"""Going on with held runs once their reviews are decided, and giving one up."""

import threading
from collections.abc import Callable
from contextlib import suppress

from filelock import Timeout
from sqlmodel import select

from studio.playground.claims import CLAIM_SECONDS, Claim, is_claimed, request_cancel
from studio.playground.protocol import Ended, Failure
from studio.playground.recording import close_run
from studio.playground.records.runs import Run, read_run
from studio.playground.reviews.held_runs import decided_questions, withdraw_reviews
from studio.store.errors import StoreError
from studio.store.tables import RunRow
from studio.workspace.errors import Refused
from studio.workspace.project import Project

RETRY_SECONDS = 0.1
_CANCELLED = Ended(
    "cancelled", failure=Failure("cancelled", "The run was cancelled as it waited for a review.")
)


class NoRoom(Refused):
    """As many runs are under way as one server allows."""


def is_releasable(project: Project, run: Run) -> bool:
    """Branches of one step go on together, so the run waits for the last of its reviews."""
    if run.status != "held":
        return False
    return len(decided_questions(project, run.id, run.questions)) == len(run.questions)


def cancel_run(project: Project, run: Run) -> None:
    """Stop it if it is under way. If it waits for a review, end it and withdraw that."""
    if run.status != "running" and any(question.review_id for question in run.questions):
        with suppress(Timeout):
            return _give_up(project, run.id)
    return request_cancel(project, run.id)


def _give_up(project: Project, run_id: str) -> None:
    claim = Claim(project, run_id, CLAIM_SECONDS)
    try:
        with project.database.session() as session:
            row = session.exec(select(RunRow).where(RunRow.id == run_id)).first()
            if row is None or row.status not in ("held", "interrupted"):
                return
            close_run(session, row, _CANCELLED, row.ended_at)
        withdraw_reviews(project, run_id)
    finally:
        claim.release()


class Releases:
    """A review may be decided while its run's other branches still work, or while the server has
    no room for one more run. That run goes on as soon as it can."""

    def __init__(self, project: Project, go_on: Callable[[Run], object]) -> None:
        self._project = project
        self._go_on = go_on
        self._stopping = threading.Event()
        self._waiting: list[threading.Thread] = []

    def release(self, run_id: str) -> None:
        """Raise what keeps the run from starting now, unless waiting will mend it."""
        if not self._try(run_id):
            thread = threading.Thread(target=self._keep_trying, args=(run_id,), name="release")
            thread.start()
            self._waiting = [*filter(threading.Thread.is_alive, self._waiting), thread]

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._waiting:
            thread.join()

    def _keep_trying(self, run_id: str) -> None:
        # The run then stays held, and its Continue button says what is wrong.
        with suppress(Refused, StoreError):
            while not self._stopping.wait(RETRY_SECONDS) and not self._try(run_id):
                pass

    def _try(self, run_id: str) -> bool:
        """Whether there is nothing left to wait for."""
        if is_claimed(self._project, run_id):
            return False
        run = read_run(self._project, run_id)
        try:
            if is_releasable(self._project, run):
                self._go_on(run)
        except NoRoom:
            return False
        return run.status != "running"
