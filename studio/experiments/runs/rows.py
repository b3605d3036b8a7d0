"""Finished repeats as rows: each one's result, and an ordinary record of its run.

The Playground writes a run's events one by one, for a page that follows it. Nobody follows a
repeat, so these are written whole, and many at a time.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import insert
from sqlmodel import Session

from studio.experiments.results import Repeat
from studio.experiments.runs.conduct import Conduct, Visit
from studio.experiments.runs.terms import REPEATS
from studio.experiments.runs.underway import Underway
from studio.experiments.runs.values import as_text
from studio.playground.protocol import Failure, Score
from studio.playground.records.verification.rows import columns_of
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.event import VerificationEvent
from studio.store.tables import RepeatRow, RunRow, ScoreRow, VerificationRow, VisitRow

_Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Finished:
    underway: Underway
    repeat: Repeat

    @property
    def ended_at(self) -> float:
        return self.underway.started_at + self.repeat.seconds


def add_repeats(
    session: Session, owner: str, graph: str, digests: Mapping[str, str], some: Sequence[Finished]
) -> None:
    connection = session.connection()
    rows: dict[type, list[_Row]] = defaultdict(list)
    shared = {"dataset_run": owner, "graph": graph, "digests": digests}
    for finished in some:
        conduct, repeat = finished.underway.conduct, finished.repeat
        number = connection.execute(insert(RunRow), _run(finished) | shared).lastrowid
        of_run: dict[type, Iterator[_Row]] = {
            VisitRow: (_visit(each, finished.ended_at) for each in conduct.visits.values()),
            ScoreRow: (_score(each) | {"graph": graph} for each in conduct.scores),
            VerificationRow: _verifications(conduct),
        }
        for table, found in of_run.items():
            rows[table] += [row | {"run": number} for row in found]
        key = {"dataset_run": owner, "case": repeat.case, "repetition": repeat.repetition}
        rows[RepeatRow].append(key | {"result": REPEATS.dump_json(repeat).decode()})
    for table, listed in rows.items():
        if listed:
            connection.execute(insert(table), listed)


def _run(finished: Finished) -> _Row:
    underway, repeat = finished.underway, finished.repeat
    ended = underway.conduct.last.ended
    failure = Failure("diverged", repeat.failure) if repeat.status == "diverged" else ended.failure
    return {
        "id": underway.id,
        "status": "failed" if failure else ended.status,
        "input": as_text(underway.job.case.document["input"]),
        "started_at": underway.started_at,
        "ended_at": finished.ended_at,
        "answer": ended.answer,
        "output": ended.output,
        # Its states weren't kept, so it can't be retried.
        "failure": asdict(failure) | {"retryable": False} if failure else None,
        "position": None,
        "routes": underway.conduct.routes,
        "log": underway.log,
        "rerun_from": None,
        # What it held is in no inbox, so there is no review to point to.
        "questions": [asdict(each) for each in ended.questions if not each.review_id],
    }


def _visit(visit: Visit, run_ended_at: float) -> _Row:
    start, end = visit.start, visit.end
    return {
        "node": start.node,
        "visit": start.visit,
        "status": visit.status,
        "started_at": start.time,
        "ended_at": end.time if end else run_ended_at,
        "step": start.step,
        "inside": start.inside,
        "failure": asdict(end.failure) if end and end.failure else None,
        "prints": visit.prints,
        "changes": None if visit.changes is None else list(map(_shallow, visit.changes)),
        "output": end.output if end else None,
        "input": start.input,
        "note": (end or start).note,
        "harness": visit.harness,
    }


def _score(score: Score) -> _Row:
    return _shallow(score) | {
        "failure": asdict(score.failure) if score.failure else None,
        "judge_calls": list(map(asdict, score.judge_calls)) if score.judge_calls else None,
        "recorded_at": time.time(),
    }


def _verifications(conduct: Conduct) -> Iterator[_Row]:
    for verified in conduct.verified:
        with suppress(VerificationContractError):
            event = VerificationEvent.from_dict(verified.event)
            yield columns_of(event, verified.candidate) | {"source": "playground"}


def _shallow(value: Any) -> _Row:
    return {each.name: getattr(value, each.name) for each in fields(value)}
