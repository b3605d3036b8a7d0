"""Verified turns, each with its attempts."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Bundle
from sqlmodel import Session, col, func, select

from studio.playground.records.differences import Differ, Piece
from studio.playground.records.labels.targets import Target, event_target
from studio.playground.records.paging import Paging
from studio.playground.records.sources import Source, shortened
from studio.playground.records.verification.rows import (
    UNJUDGED,
    Outcome,
    in_words,
    of_event,
    outcome_of,
    reason_of,
    settled,
)
from studio.runtime.verification.event import VerificationEvent
from studio.store.tables import RunRow, VerificationRow
from studio.workspace.project import Project

PAGE_SIZE = 25

_Row = VerificationRow


@dataclass(frozen=True, slots=True)
class RunRef:
    id: str
    graph: str
    status: str
    error_code: str | None


@dataclass(frozen=True, slots=True)
class Attempt:
    """One call to the evaluator."""

    event: VerificationEvent
    whole: Mapping[str, Any] | None
    """The candidate as it was written. Only the Playground keeps it."""
    run: RunRef | None
    trace_id: str | None
    row_id: int

    @property
    def target(self) -> Target | None:
        """For its label, if it has a verdict."""
        event = self.event
        return event_target(
            self.row_id,
            self.run.id if self.run else None,
            event.event_id,
            event.policy_id,
            event.revisions,
            event.candidate_digest,
            event.decision,
        )

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.event)

    @property
    def reason(self) -> str:
        return in_words(reason_of(self.event))

    @property
    def ends_unjudged(self) -> bool:
        """As a turn's last, whether the revision that it asked for never came."""
        return self.outcome == "sent_back" and not (self.run and self.run.status == "running")

    @property
    def ending(self) -> tuple[Outcome, str]:
        """As a turn's last, the turn's outcome and its reason."""
        if self.ends_unjudged:
            return "stopped", in_words(UNJUDGED)
        return self.outcome, self.reason

    @property
    def recorded_at(self) -> float:
        return self.event.recorded_at.timestamp()

    @property
    def request(self) -> str | None:
        """As the evaluator saw it. Like `candidate`, it is `None` if it wasn't captured."""
        return _as_text(self._sent("request"))

    @property
    def candidate(self) -> str | None:
        return _as_text(self.whole or self._sent("candidate"))

    @property
    def evidence(self) -> Sequence[Mapping[str, Any]]:
        return self._sent("evidence") or ()

    def _sent(self, part: str) -> Any:
        return self.event.replay_request[part] if self.event.replay_request else None


@dataclass(frozen=True, slots=True)
class VerifiedTurn:
    id: str
    attempts: tuple[Attempt, ...]

    @property
    def last(self) -> Attempt:
        """It gives the turn's outcome."""
        return self.attempts[-1]

    @property
    def revision(self) -> tuple[Attempt, Attempt] | None:
        """Its first answer and its revised one, if it has both."""
        first, last = self.attempts[0], self.last
        return (first, last) if last.event.revisions > first.event.revisions else None

    @property
    def title(self) -> str:
        return shortened(self.last.request or "")


@dataclass(frozen=True, slots=True)
class ShownCandidate:
    pieces: Sequence[Piece] | None
    """`None` if it wasn't captured."""
    is_revision: bool = False
    same_as: int | None = None
    """The earlier attempt that judged this very candidate."""


def find_turns(
    project: Project, source: Source, policy_id: str, only: Collection[Outcome], page: int
) -> tuple[list[VerifiedTurn], Paging]:
    """Newest first. An empty `only` lets every outcome through."""
    wanted = [settled(source), col(_Row.policy_id) == policy_id]
    wanted.append(col(_Row.is_last).is_(True))
    if only:
        # As an expression, so that SQLite keeps to the index that is in time order.
        wanted.append(col(_Row.outcome).concat("").in_(only))
    newest = select(_Row.turn_id).where(*wanted).order_by(col(_Row.recorded_at).desc())
    with project.database.session() as session:
        paging = Paging(session.exec(select(func.count()).where(*wanted)).one(), PAGE_SIZE, page)
        ids = session.exec(newest.offset(paging.first - 1).limit(PAGE_SIZE)).all()
        found = {turn.id: turn for turn in _turns(session, source, col(_Row.turn_id).in_(ids))}
    return [found[id] for id in ids if id in found], paging


def find_revised(
    project: Project, source: Source, policy_id: str | None, but: Collection[str] = ()
) -> Iterator[VerifiedTurn]:
    """Those that have a first answer and a revised one, newest first."""
    if not project.has_records:
        return
    wanted = [settled(source), col(_Row.is_last).is_(True), of_event("revisions") > 0]
    wanted += [col(_Row.policy_id) == policy_id] if policy_id else []
    newest = select(_Row.turn_id).where(*wanted).order_by(col(_Row.recorded_at).desc())
    with project.database.session() as session:
        ids = session.exec(newest).all()
    turns = (read_turn(project, source, id) for id in ids if id not in but)
    yield from (turn for turn in turns if turn and turn.revision)


def read_turn(project: Project, source: Source, turn_id: str) -> VerifiedTurn | None:
    if not project.has_records:
        return None
    with project.database.session() as session:
        return next(iter(_turns(session, source, col(_Row.turn_id) == turn_id)), None)


def attempts_of_run(project: Project, run_id: str) -> list[Attempt]:
    with project.database.session() as session:
        return _attempts(session, col(RunRow.id) == run_id)


def last_attempts(project: Project, run_ids: Collection[str]) -> dict[str, Attempt]:
    """Of those runs that had a verified turn."""
    with project.database.session() as session:
        found = _attempts(session, col(RunRow.id).in_(run_ids) & col(_Row.is_last).is_(True))
    return {attempt.run.id: attempt for attempt in found if attempt.run}


def shown_candidates(turn: VerifiedTurn) -> list[ShownCandidate]:
    """One for each attempt, with the words marked that a revision took out or put in."""
    differ = Differ()
    firsts: dict[str, Attempt] = {}
    for attempt in turn.attempts:
        firsts.setdefault(attempt.event.candidate_digest, attempt)
    texts = {digest: each.candidate for digest, each in firsts.items()}
    pieces = {key: differ.texts(text, text).a for key, text in texts.items() if text is not None}
    revisions = set()
    for (before, old), (after, new) in pairwise(texts.items()):
        if old is not None and new is not None:
            difference = differ.texts(old, new)
            if before not in revisions:
                pieces[before] = difference.a
            pieces[after] = difference.b
            revisions.add(after)
    return [
        ShownCandidate(pieces.get(digest), digest in revisions)
        if firsts[digest := attempt.event.candidate_digest] is attempt
        else ShownCandidate(None, same_as=firsts[digest].event.attempt)
        for attempt in turn.attempts
    ]


def _turns(session: Session, source: Source, which: ColumnElement[bool]) -> list[VerifiedTurn]:
    attempts = _attempts(session, which & (col(_Row.source).concat("") == source))
    grouped = groupby(attempts, lambda attempt: attempt.event.turn_id)
    return [VerifiedTurn(id, tuple(each)) for id, each in grouped]


def _attempts(session: Session, which: ColumnElement[bool]) -> list[Attempt]:
    code = col(RunRow.failure)["code"].as_string()
    of_run = Bundle[Any]("of_run", col(RunRow.id), col(RunRow.graph), col(RunRow.status), code)
    query = select(_Row, of_run).outerjoin(RunRow).where(which)
    query = query.order_by(col(_Row.turn_id), col(_Row.attempt), col(_Row.id))
    return [
        Attempt(
            VerificationEvent.from_dict(json.loads(row.event)),
            json.loads(row.candidate or "null"),
            RunRef(*run) if run.id else None,
            row.trace_id,
            row.id,
        )
        for row, run in session.exec(query)
    ]


def _as_text(content: Mapping[str, Any] | None) -> str | None:
    if content is None:
        return None
    parts = [*content.get("data", ()), *content.get("files", ())]
    texts = [content.get("text"), *(json.dumps(p, ensure_ascii=False, indent=2) for p in parts)]
    return "\n\n".join(filter(None, texts))
