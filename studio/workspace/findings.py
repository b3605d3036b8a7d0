"""What is wrong with a file's unsaved text: what would refuse a save, and what pyflakes finds."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pyflakes.checker import Checker
from pyflakes.messages import Message

from graph_ir import Severity
from studio.workspace.errors import BadEncoding, BadSyntax
from studio.workspace.text import encode
from studio.workspace.writing.syntax import check_syntax, python_tree

MAX_HELPED_CHARACTERS = 500_000
"""Past this, a Python file is checked for syntax and gets no other help."""
MAX_FINDINGS = 200

# The codes that Flake8 and Ruff give to pyflakes' findings, which are what a comment silences.
_CODES = {
    "UnusedImport": "F401",
    "ImportShadowedByLoopVar": "F402",
    "ImportStarUsed": "F403",
    "ImportStarUsage": "F405",
    "PercentFormatInvalidFormat": "F501",
    "PercentFormatExpectedMapping": "F502",
    "PercentFormatExpectedSequence": "F503",
    "PercentFormatExtraNamedArguments": "F504",
    "PercentFormatMissingArgument": "F505",
    "PercentFormatMixedPositionalAndNamed": "F506",
    "PercentFormatPositionalCountMismatch": "F507",
    "PercentFormatStarRequiresSequence": "F508",
    "PercentFormatUnsupportedFormatCharacter": "F509",
    "StringDotFormatInvalidFormat": "F521",
    "StringDotFormatExtraNamedArguments": "F522",
    "StringDotFormatExtraPositionalArguments": "F523",
    "StringDotFormatMissingArgument": "F524",
    "StringDotFormatMixingAutomatic": "F525",
    "FStringMissingPlaceholders": "F541",
    "TStringMissingPlaceholders": "F542",
    "MultiValueRepeatedKeyLiteral": "F601",
    "MultiValueRepeatedKeyVariable": "F602",
    "AssertTuple": "F631",
    "IsLiteral": "F632",
    "InvalidPrintSyntax": "F633",
    "IfTuple": "F634",
    "ForwardAnnotationSyntaxError": "F722",
    "RedefinedWhileUnused": "F811",
    "UndefinedName": "F821",
    "UndefinedExport": "F822",
    "UndefinedLocal": "F823",
    "UnusedIndirectAssignment": "F824",
    "UnusedVariable": "F841",
    "UnusedAnnotation": "F842",
    "RaiseNotImplemented": "F901",
}
_FAIL_WHEN_RUN = ("F821", "F822", "F823")
_NOQA = re.compile(r"#\s*(?P<file>(?:flake8|ruff):\s*)?noqa\b(?::(?P<codes>[\w\s,]*))?", re.I)
_WORD = re.compile(r"\w+|.?")


@dataclass(frozen=True, slots=True)
class Finding:
    severity: Severity
    message: str
    line: int
    start: int
    end: int
    """Columns count code points from 0."""
    code: str = ""
    is_savable: bool = False
    """Whether the file can be saved even though this is an error."""

    @property
    def refuses_save(self) -> bool:
        return self.severity == "error" and not self.is_savable


def find_mistakes(path: str, text: str) -> list[Finding]:
    lines = text.split("\n")
    try:
        check_syntax(path, text)
        encode(path, text, like=b"")
    except (BadSyntax, BadEncoding) as refusal:
        return [_refused(refusal, lines)]
    if not is_helped(path, text):
        return []
    try:
        tree = python_tree(text)
        messages = Checker(tree, path, withDoctest=False).messages
    except RecursionError:
        return []
    silenced = list(_silenced(text)) if messages else []
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    at = {(node.lineno, node.col_offset): node for node in imports}
    found = []
    for message in sorted(messages, key=lambda message: (message.lineno, message.col)):
        finding = _placed(message, at.get((message.lineno, message.col)), lines)
        if not any(
            line in (None, message.lineno, finding.line) and finding.code.startswith(codes)
            for line, codes in silenced
        ):
            found.append(finding)
    return sorted(found, key=lambda finding: finding.severity != "error")[:MAX_FINDINGS]


def is_helped(path: str, text: str) -> bool:
    return path.lower().endswith(".py") and len(text) <= MAX_HELPED_CHARACTERS


def _refused(refusal: BadSyntax | BadEncoding, lines: list[str]) -> Finding:
    number = min(refusal.line or 1, len(lines))
    line = lines[number - 1]
    column = refusal.column if isinstance(refusal, BadSyntax) else None
    if column is None or not line[column : column + 1].strip():
        return Finding("error", refusal.message, number, len(line) - len(line.lstrip()), len(line))
    return Finding("error", refusal.message, number, column, _word_end(line, column))


def _placed(
    message: Message, statement: ast.Import | ast.ImportFrom | None, lines: list[str]
) -> Finding:
    """pyflakes points at a whole import, where a reader wants the one name."""
    code = _CODES.get(type(message).__name__, "")
    aliases = statement.names if statement else []
    alias = next((each for each in aliases if _names(message, each)), None)
    number, column = (alias.lineno, alias.col_offset) if alias else (message.lineno, message.col)
    line = lines[number - 1]
    start = len(line.encode()[:column].decode(errors="ignore"))  # `ast` counts UTF-8 bytes.
    end = start + len(ast.unparse(alias)) if alias else _word_end(line, start)
    severity: Severity = "error" if code in _FAIL_WHEN_RUN else "warning"
    words = message.message % message.message_args
    return Finding(severity, words, number, start, min(end, len(line)), code, is_savable=True)


def _names(message: Message, alias: ast.alias) -> bool:
    subject, written = str(next(iter(message.message_args), "")), ast.unparse(alias)
    return subject in (written, alias.asname) or subject.endswith(f".{written}")


def _word_end(line: str, start: int) -> int:
    word = _WORD.match(line, start)
    return word.end() if word else start


def _silenced(text: str) -> Iterator[tuple[int | None, tuple[str, ...]]]:
    """Each `noqa` comment's line, or `None` for the whole file, and how its codes begin."""
    if not _NOQA.search(text):
        return
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT and (noqa := _NOQA.search(token.string)):
                codes = re.findall(r"\b[A-Z]+\d+", (noqa["codes"] or "").upper())
                yield None if noqa["file"] else token.start[0], tuple(codes) or ("",)
