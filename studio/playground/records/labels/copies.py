"""Copying a recorded score or verdict, with what it was about."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import JsonValue
from sqlmodel import Session, col, select

from studio.playground.records.attempts import HARNESS, attempted
from studio.playground.records.labels.candidates import with_candidate
from studio.playground.records.labels.label import Judged
from studio.playground.records.labels.pools import POOLS
from studio.playground.records.labels.targets import OUTCOMES, Target
from studio.playground.records.labels.texts import exchanged, spelled, within_limits
from studio.playground.records.sources import traced
from studio.playground.records.verification.turns import Attempt
from studio.runtime.verification.event import VerificationEvent
from studio.runtime.verification.judgements import CriterionScore
from studio.runtime.verification.review.records import HeldEvidence
from studio.store.tables import ImportedScoreRow, RunRow, ScoreRow, VerificationRow, VisitRow
from studio.workspace.project import Project

VERIFICATION = "verification"
"""Stands for a score's name where an orchestrator gave the verdict."""


@dataclass(frozen=True, slots=True)
class Item:
    """Something to label."""

    target: Target
    draw: int | None
    judged: Judged


def read_item(project: Project, target: Target) -> Item | None:
    """`None` if its row is gone, or is now another score's."""
    if target.row is None or not project.has_records:
        return None
    pool, number = POOLS[target.row[0]], target.row[1]
    with project.database.session() as session:
        # One view of the tables, though the run may be deleted between two queries.
        session.connection().exec_driver_sql("BEGIN")
        found = list(pool.targets(session, pool.naming.where(col(pool.table.id) == number)))
        if not found or found[0][1].label_id != target.label_id:
            return None
        if pool.table is ScoreRow:
            judged = _of_score(project, session, session.get_one(ScoreRow, number))
        elif pool.table is ImportedScoreRow:
            judged = _of_imported(project, session, session.get_one(ImportedScoreRow, number))
        else:
            judged = _of_event(session, session.get_one(VerificationRow, number))
    return Item(target, found[0][0], within_limits(judged))


def _of_score(project: Project, session: Session, row: ScoreRow) -> Judged:
    run_id, typed = session.exec(
        select(RunRow.id, RunRow.input).where(RunRow.number == row.run)
    ).one()
    here = (VisitRow.run == row.run, VisitRow.node == row.node, VisitRow.visit == row.visit)
    visit = session.exec(select(VisitRow).where(*here)).first()
    given, gave = (visit.input, visit.output) if visit else (None, None)
    judged = _scored(row, given, gave, source="playground", run_id=run_id, visit=row.visit)
    judged = replace(judged, request=judged.request or typed)
    match row.judge_calls:
        case [{"model": str(model)}, *_] if not judged.judge_model:
            judged = replace(judged, judge_model=model)
    if judged.kind == "attempt":
        judged = with_candidate(project, judged, visit.harness if visit else None)
        if row.name == HARNESS and (shown := _evidence_in(row.judge_calls)) is not None:
            return replace(judged, evidence=shown, has_all_evidence=True)
    return judged


def _evidence_in(judge_calls: JsonValue) -> tuple[HeldEvidence, ...] | None:
    """Unless its answer was held, only the prompt has what a harness showed its judge."""
    match judge_calls:
        case [{"messages": [*_, {"content": str(prompt)}]}, *_]:
            with suppress(ValueError):
                match json.loads(prompt.removeprefix("<material>").removesuffix("</material>")):
                    case {"output": _, **rest} if isinstance(
                        by_id := rest.get("evidence", {}), dict
                    ):
                        return tuple(HeldEvidence(id, str(text)) for id, text in by_id.items())
    return None


def _of_imported(project: Project, session: Session, row: ImportedScoreRow) -> Judged:
    about = traced(session, row)
    judged = _scored(row, about.input, about.output, source="production", trace_id=row.trace_id)
    request = None if about.input is None else judged.request or spelled(about.input)
    judged = replace(judged, request=request)
    return with_candidate(project, judged) if judged.kind == "attempt" else judged


def _scored(
    row: ScoreRow | ImportedScoreRow, given: JsonValue, gave: JsonValue, **whence: Any
) -> Judged:
    request, answer = exchanged(given, gave)
    judged = Judged(
        kind="score",
        name=row.name,
        policy_id=row.policy_id or "",
        policy_version=row.version,
        definition_digest=row.definition_digest,
        recorded_at=row.recorded_at,
        node=row.node,
        outcome=OUTCOMES[row.outcome or ""],
        score=row.score,
        threshold=row.threshold,
        reason=row.reason or "",
        request=request,
        answer=answer,
        input=given,
        output=gave,
        **whence,
    )
    if (found := attempted(row.details)) is None:
        return judged
    return replace(
        judged,
        kind="attempt",
        attempt=found.number,
        candidate_digest=found.candidate_digest,
        verdict=found.verdict,
        judge_model=found.judge_model,
        criteria=found.criteria,
    )


def _of_event(session: Session, row: VerificationRow) -> Judged:
    event = VerificationEvent.from_dict(json.loads(row.event))
    attempt = Attempt(event, json.loads(row.candidate or "null"), None, row.trace_id, row.id)
    return Judged(
        kind="verification",
        source="production" if row.run is None else "playground",
        name=VERIFICATION,
        policy_id=event.policy_id,
        definition_digest=event.policy_digest,
        recorded_at=row.recorded_at,
        run_id=session.exec(select(RunRow.id).where(RunRow.number == row.run)).first(),
        trace_id=row.trace_id,
        node=event.agentic_program,
        route=event.route_decision,
        attempt=event.attempt,
        candidate_digest=event.candidate_digest,
        outcome=OUTCOMES[event.decision],
        verdict=event.decision,
        reason="" if event.redacted else event.summary,
        criteria=tuple(
            CriterionScore(name=c.id, passed=c.passed, reason="" if event.redacted else c.feedback)
            for c in event.criteria
        ),
        request=attempt.request,
        answer=attempt.candidate,
        evidence=tuple(HeldEvidence(each["id"], each["summary"]) for each in attempt.evidence),
        input=event.replay_request,
        output=json.loads(row.candidate or "null"),
    )
