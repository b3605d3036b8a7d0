"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from studio.experiments.cases.importing.rows import (
    HEADER_WITHIN,
    MAX_COLUMNS,
    Cells,
    Columns,
    Rows,
    filled,
    require_cell_count,
    rows_of,
)
from studio.workspace.errors import InvalidInput, TooLarge

_DELIMITERS = ",;\t|"
_STATED = re.compile(r'\s*"?sep=([^\w\n"])"?[,;\t ]*\n', re.IGNORECASE)


def delimited_rows(text: str, columns: Columns, usual: str = ",") -> Rows:
    if stated := _STATED.match(text):
        text, delimiter = text[stated.end() :], stated[1]
    else:
        delimiter = max(usual + _DELIMITERS, key=lambda each: _fitness(text, each, columns))
    return rows_of(_grid(text, delimiter, strict=True), columns, is_split=True)


def _fitness(text: str, delimiter: str, columns: Columns) -> tuple[bool, int]:
    """The delimiter is the one that gives a header, and of those the widest."""
    first = list(islice(filled(_grid(text, delimiter, strict=False)), HEADER_WITHIN))
    header = columns.header_in(first)
    rows = [header] if header else first[:1]
    return header is not None, max((len(cells) for _, cells in rows), default=0)


def _grid(text: str, delimiter: str, *, strict: bool) -> Iterator[Cells]:
    require_cell_count(text.count(delimiter) + text.count("\n"))
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if strict and len(cells) > MAX_COLUMNS:
                raise TooLarge(f"Row {number} has over {MAX_COLUMNS:,} columns, the limit.")
            if any(cells):
                yield number, cells[:MAX_COLUMNS]
    except csv.Error as error:
        why = 'A quote there isn\'t closed where its cell ends. Inside quotes, write " as "".'
        if "limit" in str(error):
            why = (
                f"A cell is over {csv.field_size_limit():,} characters, or its quote isn't closed."
            )
        if strict:
            raise InvalidInput(f"Row {number + 1} can't be read. {why}") from None
