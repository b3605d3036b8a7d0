"""Where each header and setting of a TOML file stands. No TOML library says."""

import re
import tomllib
from dataclasses import dataclass
from typing import TypeAlias

KeyPath: TypeAlias = tuple[str | int, ...]
"""A number is a position in an array of tables."""

# Strings and comments are matched only so that the brackets and line ends in them aren't.
_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"'''
    r"""|'''.*?'{3,5}|'[^']*'|#[^\n]*|[][{}=\n]|\Z""",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Statement:
    path: KeyPath
    table: KeyPath
    """That of the header above it, or its own if it is one."""
    line: int
    start: int
    end: int
    """Offsets in the text: from its indent to the end of its comment, without the line end."""


def statements(text: str) -> list[Statement]:
    """`text` is valid TOML, with LF line ends."""
    found: list[Statement] = []
    table: KeyPath = ()
    last_entries: dict[KeyPath, int] = {}
    start, line, depth, key = 0, 1, 0, None
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "=" and key is None:
            key = text[start : token.start()]
        if depth or token[0] not in ("\n", ""):
            continue
        source = text[start : token.start()]
        if key is not None:
            path = (*table, *_keys(f"{key} = 0"))
            found.append(Statement(path, table, line, start, token.start()))
        elif source.lstrip().startswith("["):
            table = _header(source, last_entries)
            found.append(Statement(table, table, line, start, token.start()))
        start, line, key = token.end(), line + source.count("\n") + 1, None
    return found


class Lines:
    """The line on which a key is first stated or, if it isn't, the nearest table around it."""

    def __init__(self, text: str) -> None:
        self._lines: dict[KeyPath, int] = {}
        for each in statements(text):
            for length in range(1, len(each.path) + 1):
                self._lines.setdefault(each.path[:length], each.line)

    def of(self, *path: str | int) -> int:
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path, 1)


def _header(source: str, last_entries: dict[KeyPath, int]) -> KeyPath:
    *outer, last = _keys(source)
    path: KeyPath = ()
    for key in outer:
        path += (key, last_entries[*path, key]) if (*path, key) in last_entries else (key,)
    path += (last,)
    if not source.lstrip().startswith("[["):
        return path
    last_entries[path] = last_entries.get(path, -1) + 1
    return (*path, last_entries[path])


def _keys(source: str) -> list[str]:
    keys = []
    inner = tomllib.loads(source)
    while inner and isinstance(inner, dict):
        [(key, inner)] = inner.items()
        keys.append(key)
    return keys
