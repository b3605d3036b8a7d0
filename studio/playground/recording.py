"""Writing a run's events to the database as they come."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from sqlalchemy import Update
from sqlmodel import Session, col, delete, select, update

from studio.playground.launch import Launch
from studio.playground.protocol import (
    Busy,
    Changed,
    Ended,
    Event,
    Harnessed,
    Loaded,
    Printed,
    Rerun,
    Resume,
    Retry,
    Routed,
    Scored,
    Verified,
    Visited,
    VisitKey,
)
from studio.playground.records.verification.rows import columns_of
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.event import VerificationEvent
from studio.store.tables import RunRow, ScoreRow, VerificationRow, VisitRow
from studio.workspace.errors import Conflict
from studio.workspace.project import Project


class Recording:
    """A resumed or retried run goes on in its own record, on a clock that leaves out the wait."""

    def __init__(self, project: Project, launch: Launch) -> None:
        self._database = project.database
        start = launch.request.start
        self._resume = start if isinstance(start, Resume) else None
        self._is_retry_ahead = isinstance(start, Retry)
        self._visits: dict[VisitKey, int] = {}
        self._enclosing: set[VisitKey] = set()
        self._waited = 0.0
        self._waited_as = "interrupted"
        with self._database.session() as session:
            goes_on = isinstance(start, Resume | Retry)
            self._run = self._reopen(session, launch) if goes_on else _new_run(launch)
            session.add(self._run)
        self._earlier_log = self._run.log

    def add(self, events: Sequence[Event], log: str) -> bool:
        """Return whether there was anything new."""
        log = self._earlier_log + log
        if not events and log == self._run.log:
            return False
        with self._database.session() as session:
            session.add(self._run)
            self._run.log = log
            for event in _with_prints_joined(events):
                self._add(session, event)
        return True

    def end(self, ended: Ended) -> None:
        run, now = self._run, time.time() - self._waited
        if self._is_retry_ahead and ended.failure:
            # No step ran, so the work is still there to go on with.
            ended = Ended("failed", failure=replace(ended.failure, retryable=True))
        with self._database.session() as session:
            session.add(run)
            if self._resume and ended.failure:
                # No node ran, so mending the code is all that it takes to answer again.
                run.status, run.ended_at, run.position = self._waited_as, now, None
                run.failure = asdict(ended.failure)
            else:
                self._settle_answers()
                close_run(session, run, ended, now)

    def _reopen(self, session: Session, launch: Launch) -> RunRow:
        run = session.exec(select(RunRow).where(RunRow.id == launch.request.run_id)).first()
        if self._is_retry_ahead:
            if run is None or not (isinstance(run.failure, dict) and run.failure.get("retryable")):
                raise Conflict("This run has been retried already.")
        elif run is None or run.status not in ("interrupted", "held"):
            raise Conflict("This run no longer waits for an answer.")
        self._waited_as = run.status
        self._waited = time.time() - (run.ended_at or run.started_at)
        run.status, run.ended_at, run.failure = "running", None, None
        visits = select(VisitRow.node, VisitRow.visit, VisitRow.id, col(VisitRow.inside))
        for node, visit, id, inside in session.exec(visits.where(VisitRow.run == run.number)):
            self._visits[node, visit] = id
            if isinstance(inside, list):
                self._enclosing.add((str(inside[0]), int(str(inside[1]))))
        return run

    def _settle_answers(self) -> None:
        if self._resume:
            given, run = self._resume.answers, self._run
            asked = (question for question in run.questions if not question.get("review_id"))
            answered = [q | {"answer": given[id]} for q in asked if (id := q["id"]) in given]
            run.answers, run.questions, self._resume = [*run.answers, *answered], [], None

    def _add(self, session: Session, event: Event) -> None:
        run = self._run
        match event:
            case Loaded():
                run.digests = run.digests | {event.file: event.digest}
            case Routed() if [event.source, event.target] not in run.routes:
                run.routes = [*run.routes, [event.source, event.target]]
            case Busy():
                run.position = asdict(event.place) if event.place else None
            case Scored():
                fields = asdict(event.score)
                session.add(
                    ScoreRow(run=run.number, graph=run.graph, recorded_at=time.time(), **fields)
                )
            case Verified():
                self._add_verification(session, event)
            case Visited(status="running"):
                self._is_retry_ahead = False
                self._settle_answers()
                self._begin(session, event)
            case Visited():
                failure = asdict(event.failure) if event.failure else None
                ending = self._visit((event.node, event.visit)).values(
                    status=event.status,
                    ended_at=event.time - self._waited,
                    output=event.output,
                    failure=failure,
                    note=event.note,
                )
                session.exec(ending)
            case Changed():
                changes = [asdict(change) for change in event.changes]
                session.exec(self._visit(event.visit).values(changes=changes))
            case Harnessed():
                session.exec(self._visit(event.visit).values(harness=event.record))
            case Printed():
                session.exec(self._visit(event.visit).values(prints=VisitRow.prints + event.text))

    def _add_verification(self, session: Session, verified: Verified) -> None:
        try:
            event = VerificationEvent.from_dict(verified.event)
        except VerificationContractError as error:
            self._earlier_log += f"A verification event can't be read, and is left out. {error}\n"
            return
        # A re-run that goes on with a kept turn takes the place of what followed in that turn.
        row = VerificationRow
        later = (col(row.turn_id) == event.turn_id) & (col(row.attempt) >= event.attempt)
        session.exec(delete(row).where(later, col(row.run).is_not(None)))
        columns = columns_of(event, verified.candidate)
        session.add(row(run=self._run.number, source="playground", **columns))

    def _begin(self, session: Session, event: Visited) -> None:
        at = event.time - self._waited
        key = (event.node, event.visit)
        if key in self._visits:
            again = {"status": "running", "started_at": at, "ended_at": None, "failure": None}
            if key in self._enclosing:
                # It still spans the visits that it has had inside it.
                del again["started_at"]
            session.exec(self._visit(key).values(again))
            return
        row = VisitRow(
            run=self._run.number,
            node=event.node,
            visit=event.visit,
            status="running",
            started_at=at,
            step=event.step,
            inside=list(event.inside) if event.inside else None,
            input=event.input,
            note=event.note,
        )
        session.add(row)
        session.flush()
        self._visits[key] = row.id

    def _visit(self, key: VisitKey) -> Update:
        statement = update(VisitRow).where(col(VisitRow.id) == self._visits.get(key))
        return statement.execution_options(synchronize_session=False)


def _with_prints_joined(events: Sequence[Event]) -> list[Event]:
    """A statement for each would keep the database from saves while a node prints in a loop."""
    printed: dict[VisitKey, list[str]] = {}
    for event in events:
        if isinstance(event, Printed):
            printed.setdefault(event.visit, []).append(event.text)
    others = [event for event in events if not isinstance(event, Printed)]
    return [*others, *(Printed(visit, "".join(texts)) for visit, texts in printed.items())]


def close_run(session: Session, run: RunRow, ended: Ended, now: float | None) -> None:
    run.status, run.ended_at, run.position = ended.status, now, None
    run.output, run.answer = ended.output, ended.answer
    run.failure = asdict(ended.failure) if ended.failure else None
    run.questions = [asdict(question) for question in ended.questions]
    run.said = [asdict(message) for message in ended.said]
    unfinished = (col(VisitRow.run) == run.number) & (col(VisitRow.status) == "running")
    session.exec(update(VisitRow).where(unfinished).values(status="stopped", ended_at=now))


def _new_run(launch: Launch) -> RunRow:
    request = launch.request
    run = RunRow(
        id=request.run_id,
        graph=launch.setup.graph,
        status="running",
        input=launch.typed,
        started_at=time.time(),
        thread=request.turn.thread if request.turn else None,
        previous=launch.previous,
        rerun_of=launch.rerun_of,
    )
    if isinstance(request.start, Rerun):
        run.rerun_from, run.edited = list(request.start.visit), request.start.edit is not None
    return run
