"""Every recorded score as CSV, for a spreadsheet, or as JSON Lines, for a program."""

import codecs
import csv
import io
import json
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import JsonValue
from sqlalchemy import and_, select
from sqlmodel import col, func

from studio.playground.records.figures import exact_time
from studio.playground.records.sources import IN_TIME_ORDER, Source
from studio.runtime.bounded_json import LINE_ENDS
from studio.store.tables import (
    IN_PLAYGROUND,
    ImportedContentRow,
    ImportedScoreRow,
    RunRow,
    ScoreRow,
)
from studio.workspace.project import Project

Format = Literal["csv", "jsonl"]
FORMAT_VERSION = 1

_COLUMNS = {
    "run_id": col(RunRow.id),
    "time": col(ScoreRow.recorded_at),
    "graph": col(ScoreRow.graph),
    "node": col(ScoreRow.node),
    "visit": col(ScoreRow.visit),
    "name": col(ScoreRow.name),
    "policy_id": col(ScoreRow.policy_id),
    "version": col(ScoreRow.version),
    "threshold": col(ScoreRow.threshold),
    "score": col(ScoreRow.score),
    "outcome": col(ScoreRow.outcome),
    "error_code": col(ScoreRow.error_code),
    "reason": col(ScoreRow.reason),
    "details": col(ScoreRow.details),
    "duration_seconds": col(ScoreRow.duration_seconds),
    "input": col(RunRow.input),
}
_IMPORTED_COLUMNS = {
    "trace_id": col(ImportedScoreRow.trace_id),
    "observation_id": func.nullif(ImportedScoreRow.observation_id, ""),
    "time": col(ImportedScoreRow.recorded_at),
    **{
        name: getattr(ImportedScoreRow, name)
        for name in (*_COLUMNS, "data_type", "value")
        if name in ImportedScoreRow.model_fields
    },
    "input": col(ImportedContentRow.input),
    "output": col(ImportedContentRow.output),
}
_BATCH = 200
# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows, unguarded.
_CELL_UNITS = 32_000
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\u200b-\u200f\u2060\ufeff]*[=+\-@＝＋－＠]")
# An id such as 12e345678901 or 004512783390, which a spreadsheet would turn into another number.
_FALSE_NUMBER = re.compile(r"[0-9]+[eE][0-9]+|[0-9]{12,}|0[0-9]+")

_Record = dict[str, JsonValue]


@dataclass(frozen=True, slots=True)
class Export:
    scores: int
    chunks: Iterator[bytes]


def export_scores(
    project: Project,
    form: Format,
    graph: str | None = None,
    name: str | None = None,
    source: Source = "playground",
) -> Export:
    """The scores on record now, oldest first. They are read a few at a time, as they are sent."""
    is_imported = source == "production"
    table, columns = (ImportedScoreRow, _IMPORTED_COLUMNS) if is_imported else (ScoreRow, _COLUMNS)
    order = IN_TIME_ORDER if is_imported else (col(ScoreRow.id),)
    query = select(*columns.values()).order_by(*order)
    if is_imported:
        about = and_(
            col(ImportedContentRow.trace_id) == ImportedScoreRow.trace_id,
            col(ImportedContentRow.observation_id) == ImportedScoreRow.observation_id,
        )
        query = query.outerjoin_from(ImportedScoreRow, ImportedContentRow, about)
    else:
        query = query.join_from(ScoreRow, RunRow)
    wanted = [
        columns[column] == value
        for column, value in (("graph", graph), ("name", name))
        if value is not None and column in columns
    ]
    if not is_imported:
        wanted.append(col(ScoreRow.run).not_in(select(col(RunRow.number)).where(~IN_PLAYGROUND)))
    ids = array("q")
    if project.has_records:
        with project.database.session() as session:
            every = select(col(table.id)).where(*wanted).order_by(*order)
            ids.extend(session.connection().scalars(every))

    def batches() -> Iterator[list[_Record]]:
        # A few ids at a time, so that no reader is held open while a slow client catches up.
        for start in range(0, len(ids), _BATCH):
            some = col(table.id).in_(ids[start : start + _BATCH].tolist())
            with project.database.session() as session:
                rows = session.connection().execute(query.where(some, *wanted)).all()
            if rows:
                yield [_record(columns, row) for row in rows]

    chunks = _as_csv(columns, batches()) if form == "csv" else _as_json_lines(batches())
    return Export(len(ids), chunks)


def _record(columns: Iterable[str], row: Sequence[Any]) -> _Record:
    record = dict(zip(columns, row, strict=True))
    if record.get("value") is not None:
        record["value"] = json.loads(record["value"])
    return record | {"time": exact_time(record["time"])}


def _as_json_lines(batches: Iterable[list[_Record]]) -> Iterator[bytes]:
    for batch in batches:
        lines = (_json({"format_version": FORMAT_VERSION} | record) + "\n" for record in batch)
        yield "".join(lines).encode(errors="backslashreplace")


def _as_csv(columns: Iterable[str], batches: Iterable[list[_Record]]) -> Iterator[bytes]:
    # Without the mark, Excel reads the file in the system's own encoding and garbles Korean.
    yield codecs.BOM_UTF8 + ",".join(columns).encode() + b"\r\n"
    for batch in batches:
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_cell, record.values()) for record in batch)
        yield text.getvalue().encode()


def _cell(value: JsonValue) -> str | float | None:
    if isinstance(value, bool):
        return _json(value)
    if value is None or isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else _json(value) if value else ""
    units = text.encode("utf-16-le", errors="replace")
    text = units[: 2 * _CELL_UNITS].decode("utf-16-le", errors="ignore")
    text += "…" * (len(units) > 2 * _CELL_UNITS)
    return f"'{text}" if _FORMULA.match(text) or _FALSE_NUMBER.fullmatch(text) else text


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False).translate(LINE_ENDS)
