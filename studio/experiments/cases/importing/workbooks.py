"""An xlsx workbook's cells, as the text that they show."""

import datetime
import io
import re
from collections import defaultdict
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any

from studio.experiments.cases.importing.archives import unpacked
from studio.experiments.cases.importing.rows import (
    Cell,
    Cells,
    Columns,
    Rows,
    Unreadable,
    require_cell_count,
    rows_of,
)
from studio.experiments.cases.importing.texts import cleaned
from studio.experiments.cases.shape import hint, quoted
from studio.experiments.cases.validation import folded
from studio.workspace.errors import InvalidInput, TooLarge
from studio.workspace.writing.syntax import without_warnings

_LITERAL = r'(?:"[^"]*"|\\.|[^#0?@"\\/eE])*'
_NUMBER_FORMAT = re.compile(rf"({_LITERAL})([#,]*0[0,]*(?<!,))(?:\.(0*)(#*))?({_LITERAL})")
_PADDING = re.compile(r"[_*].|\[(?!\$)[^\]]*\]")
_CURRENCY = re.compile(r"\[\$([^\]-]*)[^\]]*\]")


def workbook_rows(content: bytes, columns: Columns, wanted: str | None) -> tuple[str, Rows]:
    """The name of the sheet that was read, and its rows."""
    values, formulas = _opened(content)
    names = [sheet.title for sheet in values.worksheets]
    if wanted is None:
        chosen = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
    else:
        chosen = [name for name in names if folded(name.strip()) == folded(wanted.strip())]
    if not chosen:
        raise InvalidInput(f"It has no sheet {quoted(wanted or '')}. {hint(wanted or '', names)}")
    grids = {name: _grid(values[name], formulas[name]) for name in chosen}
    fitting = [name for name in chosen if columns.header_in(grids[name])]
    if len(fitting) > 1:
        listed = ", ".join(map(quoted, fitting))
        raise InvalidInput(f"Several sheets hold cases: {listed}. Choose one with --sheet.")
    name = fitting[0] if fitting else max(chosen, key=lambda name: len(grids[name]))
    return name, rows_of(grids[name], columns, is_split=False)


def _opened(content: bytes) -> tuple[Any, Any]:
    """The workbook with its formulas' values, and with the formulas themselves."""
    from openpyxl import load_workbook

    try:
        load = partial(load_workbook, io.BytesIO(unpacked(content)), keep_links=False)
        with without_warnings():
            return load(data_only=True), load(data_only=False)
    except TooLarge:
        raise
    except Exception:  # A damaged workbook raises whatever its parsers happen to.
        raise InvalidInput(
            "It is damaged, or is no xlsx workbook. Save it as xlsx or CSV."
        ) from None


def _grid(values: Any, formulas: Any) -> list[Cells]:
    rows: defaultdict[int, dict[int, Cell]] = defaultdict(dict)
    # `iter_rows` would make every cell up to a stray one, which may be in the millionth row.
    for (row, column), written in formulas._cells.items():
        if written.value is not None:
            rows[row][column] = _shown(values.cell(row, column), written.data_type == "f")
    for merged in values.merged_cells.ranges:
        # It goes for each of its rows. Across columns it is a title, and stays in the first.
        if text := rows[merged.min_row].get(merged.min_col):
            for row in range(merged.min_row, merged.max_row + 1):
                if row in rows:
                    rows[row][merged.min_col] = text
    require_cell_count(sum(max(cells, default=0) for cells in rows.values()))
    return [
        (number, [cells.get(column + 1, "") for column in range(max(cells, default=0))])
        for number, cells in sorted(rows.items())
    ]


def _shown(cell: Any, is_formula: bool) -> Cell:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if cell.data_type == "e":
        return Unreadable(f"The cell {cell.coordinate} holds the error {value}.")
    match value:
        case None if is_formula and cell.data_type == "n":
            return Unreadable(
                f"The cell {cell.coordinate} is a formula that was never calculated. "
                "Open the workbook in a spreadsheet, and save it."
            )
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(f"{value:.15g}" if value % 1 else value), cell.number_format)
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.datetime() | datetime.time():
            precision = "seconds" if value.second else "minutes"
            return value.isoformat(timespec=precision).replace("T", " ")
    return cleaned(unescape(str(value)))


def _number(value: Decimal, number_format: str) -> str:
    """With its cell's zeros, decimals, separators and unit, or plainly if those are intricate."""
    plain = _CURRENCY.sub(r'"\1"', _PADDING.sub("", number_format.partition(";")[0]))
    if not (parts := _NUMBER_FORMAT.fullmatch(plain)):
        return f"{value:f}"
    before, digits, fixed, optional, after = parts.groups("")
    if "%" in re.sub(r'"[^"]*"|\\.', "", before + after):
        value *= 100
    step = Decimal(1).scaleb(-len(fixed + optional))
    rounded = abs(value).quantize(step, context=Context(prec=1000, rounding=ROUND_HALF_UP))
    whole, _, decimals = format(rounded, ",f" if "," in digits else "f").partition(".")
    decimals = decimals.rstrip("0").ljust(len(fixed), "0")
    figure = whole.zfill(digits.count("0")) + "." * bool(decimals) + decimals
    return "-" * (value < 0) + re.sub(r'["\\]', "", before + figure + after).strip()
