"""The JSON values of a file, each with its line. JSON Lines is read a line at a time."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from studio.runtime.nesting import MAX_DEPTH, is_too_deep
from studio.workspace.errors import BadEncoding, FileAccessFailed, InvalidInput, TooLarge

STANDARD_INPUT = Path("-")
MAX_DOCUMENT_CHARS = 64 * 2**20

_SPACE = re.compile(r"[ \t\n\ufeff]*")
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_DECODER = json.JSONDecoder()


class Document(NamedTuple):
    line: int
    value: object


class BadLine(NamedTuple):
    line: int
    reason: str
    is_unfinished: bool = False
    """Whether the file ends inside it, as it does while an app is writing."""


def name_of(path: Path) -> str:
    return "<stdin>" if path == STANDARD_INPUT else str(path)


def documents_in(path: Path) -> Iterator[Document | BadLine]:
    name = name_of(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as raw:
            stream = io.BufferedReader(raw)  # type: ignore[type-var]
            if (start := stream.peek(4)[:4]).startswith(b"\x1f\x8b"):
                advice = "Try: zcat FILE | studio hillclimb --input -"
                raise InvalidInput(f"{name} is compressed. {advice}")
            text = io.TextIOWrapper(stream, json.detect_encoding(start), "surrogateescape")
            yield from _documents(_lines(text, name), name)
    except OSError as error:
        raise FileAccessFailed(f"Can't read {name}: {error.strerror}.") from None
    except UnicodeError:
        raise BadEncoding(f"{name} can't be read as text. Save it as UTF-8.") from None


def _lines(text: io.TextIOBase, name: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(partial(text.readline, MAX_DOCUMENT_CHARS + 1), ""), 1):
        if len(line) > MAX_DOCUMENT_CHARS:
            raise _too_large(name, number)
        if not _SPACE.fullmatch(line):
            yield number, line


def _documents(lines: Iterator[tuple[int, str]], name: str) -> Iterator[Document | BadLine]:
    opening = list(islice(lines, 2))
    lines = chain(opening, lines)
    if len(opening) == 2 and _spans_lines(opening[0][1], opening[1][1]):
        yield from _whole(lines, name)
    else:
        yield from (_line(number, line) for number, line in lines)


def _spans_lines(first: str, second: str) -> bool:
    """A first line that is no JSON may also be a damaged one of JSON Lines."""
    if isinstance(_line(1, first), Document):
        return False
    opens_list = first.lstrip("\ufeff \t").startswith("[") or first.rstrip().endswith("[")
    return opens_list or not (second.startswith("{") and isinstance(_line(2, second), Document))


def _line(number: int, line: str) -> Document | BadLine:
    try:
        _require_shallow(value := json.loads(line.lstrip("\ufeff")))
    except (ValueError, RecursionError) as error:
        is_unfinished = line.startswith("{") and not line.endswith("\n")
        return BadLine(number, _reason(error), is_unfinished)
    if _UNDECODED.search(line):
        return BadLine(number, "It is not UTF-8. Save the file as UTF-8.")
    return Document(number, value)


def _whole(lines: Iterator[tuple[int, str]], name: str) -> Iterator[Document]:
    """Values one after another, as jq prints them. An array's items each get their own line."""
    buffer, previous = io.StringIO(), 0
    for number, line in lines:
        if _UNDECODED.search(line):
            raise BadEncoding("It is not UTF-8. Save the file as UTF-8.", file=name, line=number)
        buffer.write("\n" * (number - previous - 1) + line)
        previous = number
        if buffer.tell() > MAX_DOCUMENT_CHARS:
            raise _too_large(name, number)
    text = buffer.getvalue()
    number, counted = 1, 0
    try:
        for start, value in _values(text):
            number, counted = number + text.count("\n", counted, start), start
            yield Document(number, value)
    except (ValueError, RecursionError) as error:
        number = min(getattr(error, "lineno", number), previous)
        raise InvalidInput(_reason(error), file=name, line=number) from None


def _values(text: str) -> Iterator[tuple[int, object]]:
    at = _past_space(text, 0)
    while at < len(text):
        value, end = _DECODER.raw_decode(text, at)
        _require_shallow(value)
        if isinstance(value, list):
            for item in value:
                # From the bracket or the comma before it.
                start = _past_space(text, at + 1)
                at = _past_space(text, _DECODER.raw_decode(text, start)[1])
                yield start, item
        else:
            yield at, value
        at = _past_space(text, end)


def _require_shallow(value: object) -> None:
    if is_too_deep(value):
        raise RecursionError


def _past_space(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"It is not valid JSON, at column {error.colno}: {error.msg.removesuffix(' at')}."
    if isinstance(error, RecursionError):
        return f"It is nested too deeply: the limit is {MAX_DEPTH} levels."
    return "It has too long a number."


def _too_large(name: str, line: int) -> TooLarge:
    return TooLarge(
        f"One JSON document may have {MAX_DOCUMENT_CHARS:,} characters. "
        "Export the events as JSON Lines, one a line.",
        file=name,
        line=line,
    )
