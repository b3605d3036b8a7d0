"""Keeping the comments of code that is written anew."""

import io
import tokenize
from collections import Counter
from collections.abc import Iterable

from graph_ir.editing.text import Change, indentation, insert_before
from graph_ir.parsing import Source


def rescued(source: Source, change: Change, expendable: Iterable[str]) -> list[Change]:
    """Comments whose place is gone move above the line, but for the `expendable` ones."""
    old = source.text[change.start : change.end]
    if "#" not in old:
        return []
    lost = Counter(comments_in(old)) - Counter(comments_in(change.text)) - Counter(expendable)
    line = source.text.count("\n", 0, change.start) + 1
    indent = indentation(source.lines[line - 1])
    return [insert_before(source, line, indent + comment) for comment in lost.elements()]


def comments_in(code: str) -> list[str]:
    tokens = tokenize.generate_tokens(io.StringIO(f"({code}\n)").readline)
    return [token.string.strip() for token in tokens if token.type == tokenize.COMMENT]
