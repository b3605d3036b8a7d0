"""JSON Lines, or one JSON list: an object a row, whose keys are its columns."""

import re
from typing import Any

from studio.experiments.cases.importing.rows import Columns, Row, Rows, require_row_count
from studio.experiments.cases.importing.texts import cleaned
from studio.experiments.cases.parsing import Unparsed, parse
from studio.workspace.errors import InvalidInput, TooLarge

MAX_VALUES = 2_000_000

_OF_A_CASE = ("context", "provenance")
_FILLED_LINE = re.compile(r"[^\s\ufeff][^\n]*")


def json_rows(text: str, columns: Columns) -> Rows:
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise TooLarge(
            f"It has over {MAX_VALUES:,} values, counted by commas and brackets, the limit for one "
            "import. Split it."
        )
    records = _records(text)
    if not records:
        raise InvalidInput("It is empty.")
    rows, used, fields = [], set(_OF_A_CASE), set()
    keys: dict[str, None] = {}
    for place, record in records.items():
        if not isinstance(record, dict):
            why = record.fault.reason if isinstance(record, Unparsed) else "It is no JSON object."
            rows.append(Row(place, problem=why))
            continue
        headings = list(record)
        found = {name: headings[index] for name, index in columns.find(headings).items()}
        keys |= dict.fromkeys(record)
        used |= set(found.values())
        fields |= set(found)
        found |= {name: name for name in _OF_A_CASE if name in record}
        values = {name: _cleaned(record[key]) for name, key in found.items()}
        values = {k: v.strip() if isinstance(v, str) else v for k, v in values.items()}
        rows.append(Row(place, {k: v for k, v in values.items() if v not in (None, "")}))
    if keys and (absent := [name for name in ("input", *columns.mapped) if name not in fields]):
        raise columns.missing(absent[0], keys)
    return Rows(rows, [key for key in keys if key not in used])


def _records(text: str) -> dict[str, Any]:
    """By their places. One that doesn't parse is its error."""
    if text.lstrip().startswith("["):
        if isinstance(whole := _parsed(text), Unparsed):
            line = text.count("\n", 0, whole.offset) + 1
            raise InvalidInput(f"Line {line}: {whole.fault.reason}")
        require_row_count(len(whole))
        return {f"item {number}": item for number, item in enumerate(whole, 1)}
    if text.lstrip().partition("\n")[0].strip() == "{":
        raise InvalidInput("It isn't JSON Lines, which has one whole object on each line.")
    records, number, counted = {}, 1, 0
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    for found in _FILLED_LINE.finditer(text):
        number, counted = number + text.count("\n", counted, found.start()), found.start()
        records[f"line {number}"] = _parsed(found[0])
        require_row_count(len(records))
    return records


def _parsed(text: str) -> Any:
    try:
        return parse(text)
    except Unparsed as error:
        return error


def _cleaned(value: Any) -> Any:
    """What was written as an escape can be cleaned only now."""
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_cleaned, value))
    return cleaned(value) if isinstance(value, str) else value
