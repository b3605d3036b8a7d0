"""Unpacking an xlsx file, within limits, before a library makes an object of every cell."""

import io
import zipfile
from contextlib import suppress
from xml.parsers import expat

from studio.workspace.errors import TooLarge

MAX_UNPACKED_BYTES = 100 * 1024 * 1024
MAX_ELEMENTS = 2_000_000

_RANGES = ("mergeCell", "hyperlink", "comment")
_LAST_COLUMN, _LAST_ROW = 16_384, 1_048_576


def unpacked(content: bytes) -> bytes:
    """The same archive with nothing compressed. A damaged one may raise anything."""
    plain, elements = io.BytesIO(), _Elements()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(plain, "w") as copy:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TooLarge("Unpacked, it is over 100 MiB, the limit for a workbook.")
        for entry in map(archive.getinfo, dict.fromkeys(archive.namelist())):
            # zipfile keeps to the stated size only for these methods, and only when given it.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("No spreadsheet packs a file in this way.")
            with archive.open(entry) as packed:
                part = packed.read(entry.file_size)
            elements.count(part)
            copy.writestr(entry.filename, part)
    return plain.getvalue()


class _Elements:
    def __init__(self) -> None:
        self._left = MAX_ELEMENTS

    def count(self, part: bytes) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._take
        parser.EntityDeclHandler = _refuse_entity
        # Such as a picture. If openpyxl needs the part, it fails at the same place.
        with suppress(expat.ExpatError, ValueError, LookupError):
            parser.Parse(part, True)

    def _take(self, name: str, attributes: dict[str, str]) -> None:
        is_range = name.endswith(_RANGES) and "ref" in attributes
        self._left -= _cells_in(attributes["ref"]) if is_range else 1
        if self._left < 0:
            raise TooLarge(
                f"It has over {MAX_ELEMENTS:,} cells, values and styles, the limit for a workbook. "
                "A merged or linked range counts as all of its cells. Save the sheet as CSV."
            )


def _refuse_entity(*_: object) -> None:
    raise ValueError("An entity could expand without end.")


def _cells_in(reference: str) -> int:
    from openpyxl.utils import range_boundaries

    try:
        left, top, right, bottom = range_boundaries(reference.rpartition("!")[2])
    except ValueError:
        return 1
    width, height = (right or _LAST_COLUMN) - (left or 1), (bottom or _LAST_ROW) - (top or 1)
    return int((abs(width) + 1) * (abs(height) + 1))
