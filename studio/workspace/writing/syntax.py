"""The syntax check that comes before every save. It compiles, and never executes."""

import ast
import json
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from graph_ir.collector import collector_paused
from studio.runtime.nesting import MAX_DEPTH, is_too_deep
from studio.runtime.settings_files import parse_toml
from studio.workspace.errors import BadSyntax

# `catch_warnings` swaps process-wide state.
_warnings_lock = threading.Lock()


def check_syntax(path: str, text: str) -> None:
    """Raise `BadSyntax`, with the line, unless `text` is valid for a file of this type."""
    check = _CHECKS.get(PurePosixPath(path).suffix.lower())
    try:
        if check:
            check(path, text)
    except (RecursionError, MemoryError):
        raise BadSyntax("Nested too deeply to be parsed.", file=path, line=1) from None


@contextmanager
def without_warnings() -> Iterator[None]:
    """For parsing what a user wrote: its warnings are not Studio's."""
    with _warnings_lock, warnings.catch_warnings(action="ignore"):
        yield


def python_tree(text: str) -> ast.Module:
    """A tree that is the caller's own to change, parsed without printing warnings."""
    with without_warnings(), collector_paused():
        return ast.parse(text)


def _check_python(path: str, text: str) -> None:
    try:
        with without_warnings():
            compile(text, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        # A null byte is the one error that Python reports without a line.
        line = getattr(error, "lineno", None) or text.partition("\0")[0].count("\n") + 1
        message, column = getattr(error, "msg", str(error)), _column(error, text)
        raise BadSyntax(message, file=path, line=line, column=column) from None


def _column(error: Exception, text: str) -> int | None:
    """The parser counts code points. The compiler, whose errors quote no text, counts bytes."""
    if not isinstance(error, SyntaxError) or not error.lineno or (error.offset or 0) < 1:
        return None
    column = (error.offset or 1) - 1
    if error.text is None:
        line = "".join(text.split("\n")[error.lineno - 1 : error.lineno])
        return len(line.encode()[:column].decode(errors="ignore"))
    return column


def _check_toml(path: str, text: str) -> None:
    try:
        parse_toml(text)
    except ValueError as error:
        place = re.search(r"at line (\d+), column (\d+)", str(error))
        line = int(place[1]) if place else text.rstrip("\n").count("\n") + 1
        column = int(place[2]) - 1 if place else None
        raise BadSyntax(f"Not valid TOML: {error}.", file=path, line=line, column=column) from None


def _check_json(path: str, text: str) -> None:
    try:
        is_deep = is_too_deep(json.loads(text))
    except RecursionError:
        is_deep = True
    except ValueError as error:
        message = f"Not valid JSON, which allows no comments or trailing commas: {error}."
        line, column = getattr(error, "lineno", 1), getattr(error, "colno", 1) - 1
        raise BadSyntax(message, file=path, line=line, column=column) from None
    if is_deep:
        raise BadSyntax(f"It is nested more than {MAX_DEPTH} levels deep.", file=path, line=1)


_CHECKS = {".py": _check_python, ".toml": _check_toml, ".json": _check_json}
