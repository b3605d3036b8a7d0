"""Paths that code builds from `__file__` and from text, with `pathlib` or `os.path`."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from graph_ir.static.values import ANY, Arguments, Items, Native, Thing, Value, as_text

_LONGEST = 1_000
_LISTED_PARENTS = 8


@dataclass(frozen=True)
class PathValue(Thing):
    path: str
    anchored: bool
    """Whether it starts from the project's root, and not from the working folder."""

    def attribute(self, name: str) -> Value:
        match name:
            case "parent":
                return joined([self, ".."])
            case "parents":
                ups = range(1, _LISTED_PARENTS + 1)
                return Items([joined([self, "../" * count]) for count in ups], "tuple")
            case "resolve" | "absolute" | "as_posix":
                return Native(lambda arguments: self)
            case "joinpath":
                return _joining(lambda given: [self, *given])
            case "with_name":
                return _joining(lambda given: [self, "..", *given])
        return ANY


def joined(parts: Sequence[Value]) -> Value:
    """An absolute path is unknown, as the project's own place is."""
    found = PathValue(".", anchored=False)
    for part in parts:
        text = part.path if isinstance(part, PathValue) else as_text(part)
        if text is None or text.startswith("/") or len(found.path + text) > _LONGEST:
            return ANY
        if isinstance(part, PathValue) and part.anchored:
            found = part
        else:
            found = replace(found, path=posixpath.normpath(posixpath.join(found.path, text)))
    return found


def _joining(parts: Callable[[list[Value]], list[Value]]) -> Native:
    def run(arguments: Arguments) -> Value:
        return ANY if arguments.open else joined(parts(arguments.positional))

    return Native(run)


LIBRARY: dict[str, Value] = {
    **dict.fromkeys(["pathlib.Path", "os.join", "os.abspath", "os.realpath"], _joining(list)),
    "os.dirname": _joining(lambda given: [*given, ".."]),
}
"""By `Symbol.known`, which leaves out the `path` of `os.path`."""
