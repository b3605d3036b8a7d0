"""JSON Lines: one object a line, whose keys are its columns."""

import unicodedata
from typing import Any

from studio.experiments.cases.importing.rows import Columns, Row, Rows, require_row_count
from studio.experiments.cases.parsing import Unparsed, parse
from studio.workspace.errors import InvalidInput

_OF_A_CASE = ("context", "provenance")


def json_rows(text: str, columns: Columns) -> Rows:
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    lines = [
        (n, line.strip("\ufeff")) for n, line in enumerate(text.split("\n"), 1) if line.strip()
    ]
    if not lines:
        raise InvalidInput("It is empty.")
    if lines[0][1].lstrip().startswith("[") or lines[0][1].strip() == "{":
        raise InvalidInput("It isn't JSON Lines, which has one whole object on each line.")
    require_row_count(len(lines))
    rows, used, fields = [], set(_OF_A_CASE), set()
    keys: dict[str, None] = {}
    for number, line in lines:
        try:
            record = _record(line)
            headings = list(record)
            found = {name: headings[index] for name, index in columns.find(headings).items()}
        except InvalidInput as error:
            rows.append(Row(f"line {number}", problem=error.message))
            continue
        keys |= dict.fromkeys(record)
        used |= set(found.values())
        fields |= set(found)
        values = {name: record[key] for name, key in found.items()}
        values |= {name: record[name] for name in _OF_A_CASE if name in record}
        values = {k: v.strip() if isinstance(v, str) else v for k, v in values.items()}
        rows.append(Row(f"line {number}", {k: v for k, v in values.items() if v not in (None, "")}))
    if keys and (absent := [name for name in ("input", *columns.mapped) if name not in fields]):
        raise columns.missing(absent[0], keys)
    return Rows(rows, [key for key in keys if key not in used])


def _record(line: str) -> dict[str, Any]:
    try:
        record = parse(line)
    except Unparsed as error:
        raise InvalidInput(error.fault.reason) from None
    if not isinstance(record, dict):
        raise InvalidInput("It is no JSON object.")
    return {key: _composed(value) for key, value in record.items()}


def _composed(value: Any) -> Any:
    """What was escaped is composed only now."""
    if isinstance(value, dict):
        return {key: _composed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_composed, value))
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value
