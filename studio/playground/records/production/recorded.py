"""Imported scores that `record_score()` gave. They have no policy and no verdict."""

import json
import math
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Float, cast, select
from sqlmodel import Session, col, func

from studio.playground.records.paging import Paging
from studio.playground.records.sources import IN_TIME_ORDER, Traced, shortened, traced
from studio.store.tables import ImportedScoreRow
from studio.workspace.project import Project

LISTED_NAMES = 200
LISTED_CATEGORIES = 10

_name, _type = col(ImportedScoreRow.name), col(ImportedScoreRow.data_type)
_value = col(ImportedScoreRow.value)
# Unlike IS NOT NULL, a range can use the index.
_RECORDED = _type > ""


@dataclass(frozen=True, slots=True)
class RecordedScore:
    id: int
    data_type: str
    value: bool | float | str
    comment: str | None
    recorded_at: float
    traced: Traced

    @property
    def shown(self) -> str:
        return _shown(self.value)


@dataclass(frozen=True, slots=True)
class RecordedSummary:
    """Of one name and one type of value."""

    name: str
    data_type: str
    samples: int
    mean: float | None
    """Of numbers only."""
    counts: dict[str, int]
    """Of booleans and categories: the commonest values, in that order."""
    latest: RecordedScore

    @property
    def shown(self) -> str:
        if self.mean is not None:
            return f"mean {round(self.mean, 2) if abs(self.mean) >= 1 else f'{self.mean:.2g}'}"
        if not self.counts:
            return f"latest: {shortened(self.latest.shown)}"
        parts = [f"{shortened(value)} ×{count:,}" for value, count in self.counts.items()]
        if others := self.samples - sum(self.counts.values()):
            parts.append(f"others ×{others:,}")
        return ", ".join(parts)


def summarise_recorded(
    project: Project, name: str | None = None, most: int | None = None
) -> list[RecordedSummary]:
    if not project.has_records:
        return []
    query = select(_name, _type, func.count(), func.avg(cast(_value, Float))).where(_RECORDED)
    query = query.where(_name == name) if name is not None else query
    summaries = []
    with project.database.session() as session:
        groups = session.execute(query.group_by(_type, _name).order_by(_name, _type).limit(most))
        for named, kind, samples, mean in groups.all():
            these = (_name == named) & (_type == kind)
            counts = _commonest(session, these) if kind in ("boolean", "categorical") else {}
            mean = mean if kind == "numeric" and mean is not None and math.isfinite(mean) else None
            summaries += [
                RecordedSummary(named, kind, samples, mean, counts, latest)
                for latest in _newest(session, these, 0, 1)
            ]
    return summaries


def read_recorded(project: Project, name: str, paging: Paging) -> list[RecordedScore]:
    """One page of them, newest first."""
    if not paging.total:
        return []
    with project.database.session() as session:
        return _newest(session, _RECORDED & (_name == name), paging.first - 1, paging.size)


def _shown(value: bool | float | str) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    return value if isinstance(value, str) else f"{value:.10g}"


def _commonest(session: Session, these: ColumnElement[bool]) -> dict[str, int]:
    query = select(_value, func.count()).where(these).group_by(_value)
    rows = session.execute(query.order_by(func.count().desc(), _value).limit(LISTED_CATEGORIES))
    return {_shown(json.loads(value)): count for value, count in rows}


def _newest(
    session: Session, these: ColumnElement[bool], skip: int, most: int
) -> list[RecordedScore]:
    query = select(ImportedScoreRow).where(these).order_by(*(c.desc() for c in IN_TIME_ORDER))
    return [
        RecordedScore(
            row.id,
            row.data_type or "",
            json.loads(row.value or ""),
            row.reason,
            row.recorded_at,
            traced(session, row),
        )
        for row in session.scalars(query.offset(skip).limit(most)).all()
    ]
