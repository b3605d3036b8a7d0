"""One file's text with its syntax tree, parsed once however often it is read."""

import ast
import threading
import warnings
from collections import OrderedDict
from functools import cached_property
from itertools import accumulate

from graph_ir.collector import collector_paused
from graph_ir.errors import SourceError, error
from graph_ir.model import Location

MAX_CHARACTERS = 2 * 1024 * 1024
# A tree takes some 30 times the memory of its text, so the cache is bounded by size too.
_CACHED_CHARACTERS = 3 * 1024 * 1024
_CACHED_FILES = 1024
# What is on disk and what an edit makes of it. Older trees would only slow the garbage collector.
_CACHED_VERSIONS = 3

Span = tuple[int, int]


class Source:
    def __init__(self, path: str, text: str, tree: ast.Module) -> None:
        self.path = path
        self.text = text
        self.tree = tree

    @cached_property
    def lines(self) -> list[str]:
        # str.splitlines also breaks at form feeds and U+2028, which Python's parser doesn't.
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line_start(self, line: int) -> int:
        return min(self._starts[line - 1], len(self.text))

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> Span:
        end = self._offset(last_line(node), node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def segment(self, node: ast.expr | ast.stmt) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def at(self, node: ast.expr | ast.stmt) -> Location:
        return Location(self.path, node.lineno)

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        text = self.lines[line - 1]
        if not text.isascii():
            column = len(text.encode()[:column].decode())
        return self._starts[line - 1] + column


def last_line(node: ast.expr | ast.stmt | ast.keyword) -> int:
    return node.end_lineno or node.lineno


class _Cache:
    def __init__(self) -> None:
        self._sources: OrderedDict[tuple[str, str], Source] = OrderedDict()
        self._characters = 0

    def get(self, path: str, text: str) -> Source | None:
        if found := self._sources.get((path, text)):
            self._sources.move_to_end((path, text))
        return found

    def add(self, source: Source) -> Source:
        self._sources[source.path, source.text] = source
        self._characters += len(source.text)
        for key in [key for key in self._sources if key[0] == source.path][:-_CACHED_VERSIONS]:
            self._drop(key)
        while self._characters > _CACHED_CHARACTERS or len(self._sources) > _CACHED_FILES:
            self._drop(next(iter(self._sources)))
        return source

    def _drop(self, key: tuple[str, str]) -> None:
        self._characters -= len(self._sources.pop(key).text)


_cache = _Cache()
# Guards the cache and the warning filters, which are the whole process's.
_lock = threading.Lock()


def parse(path: str, text: str) -> Source:
    """The parsed file. Raises `SourceError` when it has no tree."""
    with _lock:
        return _cache.get(path, text) or _cache.add(Source(path, text, _tree(path, text)))


def parse_expression(text: str) -> ast.expr | None:
    with _lock:
        try:
            body = _tree("", f"({text}\n)").body
        except SourceError:
            return None
    return body[0].value if len(body) == 1 and isinstance(body[0], ast.Expr) else None


def too_complex(reason: str, at: Location) -> SourceError:
    message = f"This can't be read without running it: {reason}. Split it into simpler parts."
    return SourceError(error("too_complex", message, at))


def _tree(path: str, text: str) -> ast.Module:
    if len(text) > MAX_CHARACTERS:
        raise too_complex("the file is over 2 MiB", Location(path, 1))
    try:
        with warnings.catch_warnings(), collector_paused():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except SyntaxError as mistake:
        reason, line = mistake.msg, mistake.lineno or 1
    except ValueError as mistake:
        reason, line = str(mistake), 1
    except (RecursionError, MemoryError):
        raise too_complex("the code is nested too deeply", Location(path, 1)) from None
    message = f"Syntax error: {reason}. Correct it so that the file can be read."
    raise SourceError(error("syntax_error", message, Location(path, line)))
