"""Removing the imports that an edit has left without a use."""

import ast
import re
from collections.abc import Iterable, Sequence
from functools import partial

from graph_ir.editing.groups import Item
from graph_ir.editing.splitting import change_items
from graph_ir.editing.style import Style
from graph_ir.editing.text import (
    Change,
    Lines,
    apply,
    block_of,
    lines_of,
    owns_lines,
    remove_lines,
)
from graph_ir.parsing import Source, parse_expression

_PIN = re.compile(r"#\s*noqa(?!:)|F401|unused-import")


def is_pinned(source: Source, node: ast.ImportFrom) -> bool:
    """Whether a comment says that the import is there for more than its use in the file."""
    first, last = lines_of(node)
    return any(_PIN.search(line) for line in source.lines[first - 1 : last])


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def without_unused(source: Source, candidates: set[str], style: Style) -> str:
    """The text without the `from` imports of those candidates that nothing uses any more."""
    imports: list[ast.ImportFrom] = []
    unused = set(candidates)
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Name):
            unused.discard(node.id)
        elif isinstance(node, ast.ImportFrom):
            imports.append(node)
        else:
            unused -= _quoted_names(node)
    changes: list[Change] = []
    gone: list[Lines] = []
    for node in imports:
        # `import a as a` is the way to say that a name is exported.
        kept = [
            alias.asname == alias.name or (alias.asname or alias.name) not in unused
            for alias in node.names
        ]
        if all(kept) or is_pinned(source, node) or "\\" in source.segment(node):
            continue
        if any(kept):
            changes.append(change_items(source, node, partial(_only, kept), style, source.at(node)))
        elif owns_lines(source, node) and len(block_of(source, node)) > 1:
            gone.append(lines_of(node))
    return apply(source.text, [*changes, *remove_lines(source, gone)])


def _only(kept: Sequence[bool], items: Sequence[Item]) -> list[Item]:
    return [item for item, keep in zip(items, kept, strict=True) if keep]


def _quoted_names(node: ast.AST) -> set[str]:
    """The names that `__all__` or an annotation uses in quotes."""
    quoted = getattr(node, "annotation", None) or getattr(node, "returns", None)
    if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        quoted = node.value if getattr(target, "id", "") == "__all__" else quoted
    if quoted is None:
        return set()
    texts = (part.value for part in ast.walk(quoted) if isinstance(part, ast.Constant))
    return names_in(filter(None, (parse_expression(t) for t in texts if isinstance(t, str))))
