"""Importing a file of cases: all of its rows, or none."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from studio.experiments.cases.adding import Placed, Shelf, personal_data_of
from studio.experiments.cases.importing.delimited import delimited_rows
from studio.experiments.cases.importing.documents import Defaults, document_of, needs_review
from studio.experiments.cases.importing.json_lines import json_rows
from studio.experiments.cases.importing.rows import Columns, Row, Rows
from studio.experiments.cases.importing.texts import KOREAN, decoded, encoding_of
from studio.experiments.cases.importing.workbooks import workbook_rows
from studio.experiments.cases.names import locale_of
from studio.experiments.cases.shape import quoted
from studio.experiments.cases.topology import topology_of
from studio.experiments.cases.validation import folded
from studio.playground.records.figures import counted
from studio.workspace.errors import FileAccessFailed, InvalidInput, NameTaken, Refused, TooLarge
from studio.workspace.project import Project
from studio.workspace.survey import Survey
from studio.workspace.writing.history import Cause
from studio.workspace.writing.saving import save_all

MAX_BYTES = 50 * 1024 * 1024
_LISTED = 20
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class NeedsReview(Refused):
    code = "needs_review"


class BadRows(Refused):
    code = "bad_rows"


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    path: Path
    columns: Columns
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class Import:
    name: str
    cases: Sequence[Placed]
    notes: Sequence[str]


def plan_import(
    project: Project, survey: Survey, source: Source, defaults: Defaults, *, overwrite: bool
) -> Import:
    """What importing would write. Any row that can't become a case refuses the whole file."""
    name = unicodedata.normalize("NFC", source.path.name.encode(errors="replace").decode())
    try:
        within, table, remarks = _read(source)
        if not table.rows:
            raise InvalidInput("It has no rows below its header.")
    except Refused as error:
        raise type(error)(f"{name}: {error.message}") from None
    traced = [row for row in table.rows if needs_review(row.values)]
    if traced and not (defaults.reviewed_by or "").strip():
        raise NeedsReview(
            f"{name} has {counted(len(traced), 'row')} from traces, as on {traced[0].place}. "
            "A trace becomes a case only after review: check each input and what it expects, "
            "take out personal data, then import with --reviewed-by NAME."
        )
    planner = _Planner(Shelf(project, topology_of(project, survey, None)), defaults, overwrite)
    for row in table.rows:
        planner.take(row, f"{name}, {within}{row.place}")
    if planner.problems:
        heading = f"Nothing was imported from {name}: {counted(len(planner.problems), 'bad row')}."
        advice = ["Pass --overwrite to replace the cases that differ."] * planner.has_clash
        raise BadRows("\n  ".join([heading, *_first(planner.problems), *advice]))
    notes = [*remarks, *_first(planner.notes), *_first(planner.warnings)]
    if defaults.locale is None and (korean := sum(map(_is_stray_korean, table.rows))):
        notes.append(
            f"The locale is en for {counted(korean, 'row')} in Korean. To have ko, pass "
            "--locale ko, or add a locale column."
        )
    if bare := sum("expected" not in row.values for row in table.rows):
        notes.append(f"Nothing is expected of {counted(bare, 'row')}: only evaluators judge those.")
    if table.unused:
        notes.append(
            f"These columns aren't used: {', '.join(map(quoted, table.unused[:_LISTED]))}."
        )
    return Import(name, planner.cases, notes)


def apply_import(project: Project, plan: Import) -> None:
    edits = [each.edit for each in plan.cases if each.outcome != "unchanged"]
    save_all(project, edits, Cause(f"importing {plan.name}"))


class _Planner:
    def __init__(self, shelf: Shelf, defaults: Defaults, overwrite: bool) -> None:
        self._shelf, self._defaults, self._overwrite = shelf, defaults, overwrite
        self._seen: dict[str, tuple[Row, dict[str, Any]]] = {}
        self.cases: list[Placed] = []
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.has_clash = False

    def take(self, row: Row, origin: str) -> None:
        try:
            self._take(row, origin)
        except Refused as error:
            self.problems.append(f"{row.place}: {error.message}")
            self.has_clash |= isinstance(error, NameTaken)

    def _take(self, row: Row, origin: str) -> None:
        if row.problem:
            raise InvalidInput(row.problem)
        document = document_of(row.values, origin, self._defaults)
        case_id, content = document["id"], document | {"provenance": None}
        key = folded(f"{document['context']['locale']}/{case_id}")
        first, its_content = self._seen.setdefault(key, (row, content))
        if first is not row:
            if content != its_content:
                shared = f"the id {quoted(case_id)}" if "id" in row.values else "this input"
                raise InvalidInput(f"It differs from {first.place}, which has {shared} too.")
            self.notes.append(f"{row.place}: Skipped, as it repeats {first.place}.")
            return
        self.cases.append(self._shelf.place(document, overwrite=self._overwrite))
        if isinstance(written := row.values.get("id"), str) and written != case_id:
            self.notes.append(f"{row.place}: The id {quoted(written)} is now {quoted(case_id)}.")
        if found := personal_data_of(document):
            self.warnings.append(f"{row.place}: It may hold personal data: {found}.")


def _is_stray_korean(row: Row) -> bool:
    is_placed = "locale" in row.values or isinstance(row.values.get("context"), dict)
    return not is_placed and locale_of(str(row.values.get("input"))) == "ko"


def _read(source: Source) -> tuple[str, Rows, list[str]]:
    """The words for the sheet, its rows, and notes. Content decides, not the suffix."""
    try:
        with source.path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise FileAccessFailed(f"It can't be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise TooLarge("It is over 50 MiB, the limit for one import.")
    if content.startswith(_OLD_OFFICE):
        raise InvalidInput("It is an .xls file, or has a password. Save it as plain xlsx or CSV.")
    if content.startswith(_ZIP):
        sheet, rows = workbook_rows(content, source.columns, source.sheet)
        return f"sheet {sheet}, ", rows, []
    if source.sheet is not None:
        raise InvalidInput("It is no xlsx workbook, so it has no sheets.")
    encoding = source.encoding or encoding_of(content)
    text, suffix = decoded(content, encoding), source.path.suffix.lower()
    notes = [_read_as_korean(text)] if encoding == KOREAN and not source.encoding else []
    is_table = suffix in (".csv", ".tsv")
    if suffix in (".json", ".jsonl", ".ndjson") or (text.lstrip()[:1] == "{" and not is_table):
        return "", json_rows(text, source.columns), notes
    usual = "\t" if suffix in (".tsv", ".txt") else ","
    return "", delimited_rows(text, source.columns, usual), notes


def _read_as_korean(text: str) -> str:
    """Other text can pass for Korean, and a reader sees that at once."""
    sample = quoted("".join(re.findall(r"[^\x00-\x7f].{0,19}", text)[:1]))
    return f"It was read as Korean CP949, as in {sample}. If that is wrong, name its --encoding."


def _first(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _LISTED
    return [*lines[:_LISTED], *[f"And {more:,} more like these."] * (more > 0)]
