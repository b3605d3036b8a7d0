"""Changes to a file's text. Every character outside them stays as it is."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from graph_ir.parsing import Source, last_line

Lines = tuple[int, int]
"""The first and the last line of a stretch."""


@dataclass(frozen=True, slots=True)
class Change:
    start: int
    end: int
    text: str = ""


def apply(text: str, changes: Iterable[Change]) -> str:
    """Insertions at one place keep the order that they are given in."""
    pieces, position = [], 0
    for change in sorted(changes, key=lambda change: (change.start, change.end)):
        pieces += [text[position : change.start], change.text]
        position = max(position, change.end)
    return "".join([*pieces, text[position:]])


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def left_of(text: str, offset: int) -> str:
    return text[text.rfind("\n", 0, offset) + 1 : offset]


def right_of(text: str, offset: int) -> str:
    end = text.find("\n", offset)
    return text[offset:] if end < 0 else text[offset:end]


def ends_line(text: str, offset: int) -> bool:
    """Whether nothing but a comment follows."""
    return right_of(text, offset).lstrip()[:1] in ("", "#")


def owns_lines(source: Source, statement: ast.stmt) -> bool:
    start, end = source.span(statement)
    return not left_of(source.text, start).strip() and ends_line(source.text, end)


def lines_of(statement: ast.stmt) -> Lines:
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return (decorators[0] if decorators else statement).lineno, last_line(statement)


def is_blank(source: Source, line: int) -> bool:
    """What follows the final newline is no line, and so not a blank one."""
    return 0 < line < len(source.lines) and not source.lines[line - 1].strip()


def is_comment(source: Source, line: int) -> bool:
    return line > 0 and source.lines[line - 1].lstrip().startswith("#")


def top_of_comments(source: Source, line: int) -> int:
    """The first of the comment lines right above this one, or the line itself."""
    while is_comment(source, line - 1):
        line -= 1
    return line


def insert_after(source: Source, line: int, text: str) -> Change:
    # Putting the newline first leaves a file that lacks a final one without it.
    end = source.line_start(line) + len(source.lines[line - 1])
    return Change(end, end, f"\n{text}")


def insert_before(source: Source, line: int, text: str) -> Change:
    return Change(source.line_start(line), source.line_start(line), f"{text}\n")


def remove_lines(source: Source, stretches: Iterable[Lines]) -> list[Change]:
    """A paragraph that goes altogether takes the blank line above it along."""
    merged: list[Lines] = []
    for first, last in sorted(set(stretches)):
        if merged and merged[-1][1] + 1 >= first:
            first = merged.pop()[0]
        merged.append((first, last))
    changes = []
    for first, last in merged:
        if is_blank(source, first - 1) and is_blank(source, last + 1):
            first -= 1
        start, end = source.line_start(first), source.line_start(last) + len(source.lines[last - 1])
        changes.append(Change(start - 1, end) if start else Change(0, end + 1))
    return changes


def block_of(source: Source, statement: ast.stmt) -> list[ast.stmt]:
    """The statements that this one stands among."""
    pending: list[ast.AST] = [source.tree]
    while pending:
        parent = pending.pop()
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            block = getattr(parent, part, [])
            if statement in block:
                return list(block)
            pending += block
    return [statement]


def top_level_at(source: Source, line: int) -> ast.stmt:
    return next(statement for statement in source.tree.body if last_line(statement) >= line)
