"""Digest a definition's source together with what it uses from the same file.

Pure, and standard library only. The editor calls it on a file's text and the runtime on the text
that it loaded, and a score belongs to the current policy when the two agree.
"""

import ast
import gc
import hashlib
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from studio.runtime.evaluation.canonical_ast import canonical, reads_docstrings
from studio.runtime.evaluation.names import bound_names, changed_names, used_names

MAX_SOURCE_CHARS = 2 * 1024 * 1024

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
_BLOCKS = (ast.If, ast.For, ast.While, ast.With, ast.Try, ast.TryStar)


def definition_digest(source: str, line: int) -> str | None:
    """Digest the top-level definition or assignment that covers `line`, counted from 1.

    The digest takes in the file's functions, classes, constants and imports that it uses, and
    those that they use. Comments, layout and the rest of the file leave it alone, and so do
    docstrings unless that code reads one.
    None when no such statement is there, or the source doesn't parse or is over 2 Mi characters.
    """
    try:
        return _read(source).digest(line)
    except RecursionError:
        return None


def assignment_line(source: str, name: str) -> int | None:
    """The line of the last top-level `name = call(...)`."""
    for statement in reversed(_read(source).affecting.get(name, [])):
        node = statement.node
        if (
            isinstance(node, ast.Assign | ast.AnnAssign)
            and isinstance(node.value, ast.Call)
            and name in bound_names(node)
        ):
            return node.lineno
    return None


def digest_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class _Statement:
    node: ast.AST
    conditions: tuple[ast.AST, ...] = ()
    """The heads of the `if`, `for`, `with` and `try` blocks that it sits in."""

    def covers(self, line: int) -> bool:
        if not isinstance(self.node, _DEFINITIONS):
            return False
        first = min(part.lineno for part in [self.node, *getattr(self.node, "decorator_list", ())])
        return first <= line <= (self.node.end_lineno or first)

    def uses(self) -> set[str]:
        return set().union(*map(used_names, (*self.conditions, self.node)))

    def text(self, *, docstrings: bool) -> str:
        return canonical((*self.conditions, self.node), docstrings=docstrings)


class _Module:
    def __init__(self, body: list[ast.stmt]) -> None:
        self._statements = list(_flatten(body, ()))
        self.affecting: dict[str, list[_Statement]] = defaultdict(list)
        for statement in self._statements:
            for name in bound_names(statement.node) | changed_names(statement.node):
                self.affecting[name].append(statement)

    def digest(self, line: int) -> str | None:
        root = next((each for each in self._statements if each.covers(line)), None)
        if root is None:
            return None
        # By name, so that moving a helper changes nothing.
        names = sorted(self._reachable(root))
        parts = [root, *(each for name in names for each in self.affecting.get(name, ()))]
        # One definition may read another's docstring, as a rubric.
        docstrings = any(reads_docstrings(each.node) for each in parts)
        return digest_text("\n".join(each.text(docstrings=docstrings) for each in parts))

    def _reachable(self, root: _Statement) -> set[str]:
        found = root.uses() | bound_names(root.node)
        pending = list(found)
        while pending:
            for statement in self.affecting.get(pending.pop(), ()):
                new = statement.uses() - found
                found |= new
                pending.extend(new)
        return found


@lru_cache(maxsize=8)
def _read(source: str) -> _Module:
    if len(source) > MAX_SOURCE_CHARS:
        return _Module([])
    # A collection can let another thread parse, which breaks a parse under way in Python 3.11.
    if was_collecting := gc.isenabled():
        gc.disable()
    try:
        with warnings.catch_warnings():
            # An invalid escape only warns, but the host may have made warnings into errors.
            warnings.simplefilter("ignore")
            tree = ast.parse(source.removeprefix("\ufeff"))
        return _Module(tree.body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _Module([])
    finally:
        if was_collecting:
            gc.enable()


def _flatten(body: Iterable[ast.stmt], conditions: tuple[ast.AST, ...]) -> Iterator[_Statement]:
    """Split blocks and import lists, so that an edit to one entry doesn't touch the others."""
    for node in body:
        if isinstance(node, ast.Import):
            yield from (_Statement(ast.Import([alias]), conditions) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield _Statement(ast.ImportFrom(node.module, [alias], node.level), conditions)
        elif not isinstance(node, _BLOCKS):
            yield _Statement(node, conditions)
        elif not _runs_only_as_script(node):
            yield from _flatten_block(node, conditions)


def _flatten_block(block: ast.stmt, outer: tuple[ast.AST, ...]) -> Iterator[_Statement]:
    head = [getattr(block, field) for field in ("test", "target", "iter") if hasattr(block, field)]
    head += getattr(block, "items", [])
    yield _Statement(ast.Tuple(head), outer)
    for branch in ("body", "orelse", "finalbody"):
        label = ast.Constant(f"{type(block).__name__}.{branch}")
        yield from _flatten(getattr(block, branch, ()), (*outer, label, *head))
    for handler in getattr(block, "handlers", ()):
        yield from _flatten(handler.body, (*outer, ast.ExceptHandler(handler.type, None, [])))


def _runs_only_as_script(node: ast.stmt) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return not node.orelse
    return False
