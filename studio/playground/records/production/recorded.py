"""Imported scores that `record_score()` gave. They have no policy and no verdict."""

import json
import math
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlmodel import Session, col, func

from studio.playground.records.paging import Paging
from studio.playground.records.sources import IN_TIME_ORDER, Traced, shortened, traced
from studio.store.tables import ImportedScoreRow, ImportedTallyRow
from studio.workspace.project import Project

LISTED_NAMES = 200
LISTED_CATEGORIES = 10

_name, _type = col(ImportedScoreRow.name), col(ImportedScoreRow.data_type)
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
    tally = ImportedTallyRow
    names, kinds = col(tally.name), col(tally.data_type)
    means = func.sum(tally.total) / func.nullif(func.sum(tally.numbers), 0)
    query = select(names, kinds, func.sum(tally.samples), means).where(kinds > "")
    query = query.where(names == name) if name is not None else query
    summaries = []
    with project.database.session() as session:
        groups = session.execute(query.group_by(kinds, names).order_by(names, kinds).limit(most))
        for named, kind, samples, mean in groups.all():
            these = (_name == named) & (_type == kind)
            counts = _commonest(session, named, kind) if kind in ("boolean", "categorical") else {}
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


def _commonest(session: Session, name: str, data_type: str) -> dict[str, int]:
    values, samples = col(ImportedTallyRow.value), func.sum(ImportedTallyRow.samples)
    query = select(values, samples).filter_by(name=name, data_type=data_type).group_by(values)
    rows = session.execute(query.order_by(samples.desc(), values).limit(LISTED_CATEGORIES))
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
