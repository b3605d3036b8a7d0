"""Writing a run's events to the database as they come."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from sqlmodel import Session, col, update

from studio.playground.protocol import Busy, Ended, Event, Loaded, Place, Routed, Scored, Visited
from studio.store.tables import RunRow, ScoreRow, VisitRow
from studio.workspace.project import Project


class Recording:
    def __init__(self, project: Project, run_id: str, graph: str, typed: str) -> None:
        self._database = project.database
        self._run = RunRow(
            id=run_id, graph=graph, status="running", input=typed, started_at=time.time()
        )
        self._open_visits: dict[tuple[str, int], VisitRow] = {}
        self.position: Place | None = None
        with self._database.session() as session:
            session.add(self._run)

    def add(self, events: Sequence[Event], log: str) -> bool:
        """Return whether there was anything new."""
        if not events and log == self._run.log:
            return False
        with self._database.session() as session:
            session.add(self._run)
            self._run.log = log
            for event in events:
                self._add(session, event)
        return True

    def end(self, ended: Ended) -> None:
        with self._database.session() as session:
            session.add(self._run)
            close_run(session, self._run, ended, time.time())

    def _add(self, session: Session, event: Event) -> None:
        run = self._run
        match event:
            case Loaded():
                run.digests = run.digests | {event.file: event.digest}
            case Routed():
                run.routes = [*run.routes, [event.source, event.target]]
            case Busy():
                self.position = event.place
                run.position = asdict(event.place) if event.place else None
            case Scored():
                fields = asdict(event.score)
                session.add(
                    ScoreRow(run=run.number, graph=run.graph, recorded_at=time.time(), **fields)
                )
            case Visited(status="running"):
                self._open_visits[event.node, event.visit] = started = VisitRow(
                    run=run.number,
                    node=event.node,
                    visit=event.visit,
                    status=event.status,
                    started_at=event.time,
                )
                session.add(started)
            case Visited() if visit := self._open_visits.pop((event.node, event.visit), None):
                visit.status, visit.ended_at = event.status, event.time
                session.add(visit)


def close_run(session: Session, run: RunRow, ended: Ended, now: float | None) -> None:
    run.status, run.ended_at, run.position = ended.status, now, None
    run.output, run.answer = ended.output, ended.answer
    run.failure = asdict(ended.failure) if ended.failure else None
    unfinished = (col(VisitRow.run) == run.number) & (col(VisitRow.status) == "running")
    session.exec(update(VisitRow).where(unfinished).values(status="stopped", ended_at=now))
