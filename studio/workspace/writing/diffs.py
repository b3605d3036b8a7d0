"""Line differences between two texts, for a page or a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff
from io import StringIO
from typing import Literal

_Kind = Literal["added", "removed", "context", "gap", "note"]
_KINDS: dict[str, _Kind] = {"+": "added", "-": "removed", " ": "context", "@": "gap", "\\": "note"}


@dataclass(frozen=True, slots=True)
class DiffLine:
    kind: _Kind
    text: str
    number: int | None = None
    """The line's number in the newer text."""


def unified(path: str, before: str, after: str, context: int = 3) -> str:
    """A diff that `patch -p1` reads."""
    old, new = StringIO(before).readlines(), StringIO(after).readlines()
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in unified_diff(old, new, f"a/{path}", f"b/{path}", n=context)
    )


def diff_lines(before: str, after: str, context: int = 3) -> Iterator[DiffLine]:
    number = 0
    for line in unified("", before, after, context).split("\n")[2:-1]:
        kind = _KINDS[line[0]]
        if kind == "gap":
            number = int(line.split()[2].partition(",")[0])
            yield DiffLine(kind, "")
        elif kind in ("removed", "note"):
            yield DiffLine(kind, line[1:])
        else:
            yield DiffLine(kind, line[1:], number)
            number += 1
