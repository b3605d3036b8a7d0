"""The rows of a file to import, with the fields of a case found among their columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from studio.experiments.cases.shape import quoted
from studio.experiments.cases.validation import folded
from studio.workspace.errors import InvalidInput, TooLarge

MAX_ROWS = 20_000
MAX_COLUMNS = 16_384
MAX_CELLS = 10_000_000
HEADER_WITHIN = 20
FIELDS = ("id", "input", "expected", "locale", "tags", "device", "description")


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A cell whose value can't be known. It spoils its row only if its column is used."""

    why: str


Cell = str | Unreadable
Cells = tuple[int, Sequence[Cell]]
"""A row's number as a spreadsheet shows it, and its cells."""


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """Such as `row 3`."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """By field, without the empty ones."""
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Rows:
    rows: Sequence[Row]
    unused: Sequence[str]
    """The columns that no field is taken from."""


@dataclass(frozen=True, slots=True)
class Columns:
    mapped: Mapping[str, str] = field(default_factory=dict)
    """The column of each field that isn't in the column of its own name."""

    def find(self, headings: Sequence[Cell]) -> dict[str, int]:
        """The index of each field's column. Letter case, spaces, `_` and `-` don't count."""
        keys = [_key(each) for each in headings]
        taken = set(map(_key, self.mapped.values()))
        found = {}
        for name in FIELDS:
            key = _key(self.mapped.get(name, name))
            if key in keys and (name in self.mapped or key not in taken):
                if keys.count(key) > 1:
                    raise InvalidInput(
                        f"Two columns are named {quoted(headings[keys.index(key)])}."
                    )
                found[name] = keys.index(key)
        return found

    def header_in(self, grid: Iterable[Cells]) -> Cells | None:
        """Of the first rows that name the input, the one that names most fields: not a title."""
        wanted = {_key(self.mapped.get(name, name)) for name in FIELDS}
        needed = _key(self.mapped.get("input", "input"))
        first = (row for row, _ in zip(filled(grid), range(HEADER_WITHIN), strict=False))
        headers = [row for row in first if needed in map(_key, row[1])]
        return max(headers, key=lambda row: len(wanted & set(map(_key, row[1]))), default=None)

    def missing(self, name: str, headings: Iterable[Cell]) -> InvalidInput:
        there = [quoted(each) for each in headings if isinstance(each, str) and each.strip()]
        seen = f" It has: {', '.join(there[:20])}." if there else ""
        return InvalidInput(
            f"There is no column {quoted(self.mapped.get(name, name))}.{seen} "
            f"Name the one to use with --{name}-column."
        )


def filled(grid: Iterable[Cells]) -> Iterable[Cells]:
    return (row for row in grid if any(map(_is_filled, row[1])))


def rows_of(grid: Iterable[Cells], columns: Columns, *, is_split: bool) -> Rows:
    """`is_split` is for delimited text, where a stray delimiter shifts the cells after it."""
    rest = iter(filled(grid))
    opening = list(islice(rest, HEADER_WITHIN))
    header = columns.header_in(opening)
    if header is None:
        first = [cells for _, cells in opening]
        if not first:
            raise InvalidInput("It is empty.")
        raise columns.missing("input", max(first, key=lambda cells: sum(map(_is_filled, cells))))
    start, headings = header
    found = columns.find(headings)
    if absent := [name for name in columns.mapped if name not in found]:
        raise columns.missing(absent[0], headings)
    width = max(index for index, each in enumerate(headings) if _is_filled(each)) + 1
    rows = []
    for number, cells in chain(opening, rest):
        if number <= start or cells == headings:  # Joined files repeat their header.
            continue
        taken = {name: cells[index] for name, index in found.items() if index < len(cells)}
        problem = next((it.why for it in taken.values() if isinstance(it, Unreadable)), "")
        if is_split and any(map(_is_filled, cells[width:])):
            problem = "It has more cells than the header. Put a text with a delimiter in quotes."
        values = {k: v.strip() for k, v in taken.items() if isinstance(v, str) and v.strip()}
        rows.append(Row(f"row {number}", values, problem))
        require_row_count(len(rows))
    unused = (each for index, each in enumerate(headings) if index not in found.values())
    return Rows(rows, [each.strip() for each in unused if isinstance(each, str) and each.strip()])


def require_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise TooLarge(f"It has over {MAX_ROWS:,} rows, the limit for one import. Split it.")


def require_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise TooLarge(
            f"It has over {MAX_CELLS:,} cells, counting the empty ones, the limit for one import. "
            "Delete the rows and columns that aren't used."
        )


def _is_filled(cell: Cell) -> bool:
    return isinstance(cell, Unreadable) or bool(cell.strip())


def _key(heading: Cell) -> str:
    return re.sub(r"[\s_\ufeff\u200b-]+", "", folded(heading)) if isinstance(heading, str) else ""
