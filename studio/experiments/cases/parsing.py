"""Strict JSON, and where each of its values is written."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from studio.experiments.cases.issues import Fault
from studio.experiments.cases.pointers import pointer_to

MAX_DEPTH = 64
MAX_DIGITS = 1000

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\],:]|[^\s{}\[\],:"]+')
_SURROGATE = re.compile("[\ud800-\udfff]")
_SUSPECT = re.compile(rf"\\u[dD][89a-fA-F]|[0-9]{{{MAX_DIGITS}}}")
_TOO_DEEP = f"Lists and objects are nested more than {MAX_DEPTH} deep."


class Unparsed(Exception):
    def __init__(self, fault: Fault, offset: int) -> None:
        super().__init__(fault.reason)
        self.fault, self.offset = fault, offset


@dataclass(frozen=True, slots=True)
class _Token:
    text: str
    offset: int
    pointer: str
    depth: int
    is_key: bool = False


def parse(text: str) -> Any:
    """Raise `Unparsed` also for what Python would let through, such as NaN or a repeated key."""
    doubts: list[object] = []

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(made := dict(pairs)) < len(pairs):
            doubts.append(pairs)
        return made

    def number(written: str) -> float:
        if not math.isfinite(made := float(written)):
            doubts.append(written)
        return made

    try:
        value = json.loads(
            text, object_pairs_hook=mapping, parse_float=number, parse_constant=number
        )
    except json.JSONDecodeError as error:
        raise Unparsed(Fault("not_json", "", _syntax_reason(error)), error.pos) from None
    except (RecursionError, ValueError):
        _refuse_oddities(text)
        raise Unparsed(Fault("too_deep", "", _TOO_DEEP), 0) from None
    # Going through the tokens is slow, so it takes a reason.
    if doubts or text.count("{") + text.count("[") > MAX_DEPTH or _SUSPECT.search(text):
        _refuse_oddities(text)
    return value


def offsets(text: str) -> dict[str, int]:
    """In valid JSON, where each value is, by its pointer. That of a field is its key's."""
    found: dict[str, int] = {}
    for token in _tokens(text):
        found.setdefault(token.pointer, token.offset)
    return found


def _syntax_reason(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "It is empty."
    said = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"Not valid JSON, which allows no comments or trailing commas: {said}."


def _refuse_oddities(text: str) -> None:
    keys: set[str] = set()
    for token in _tokens(text):
        found = _oddity(token)
        if token.is_key and token.pointer in keys:
            found = "duplicate_key", f"The key {token.text} is there twice. Keep one."
        elif token.is_key:
            keys.add(token.pointer)
        if found:
            pointer = _SURROGATE.sub("\ufffd", token.pointer)
            raise Unparsed(Fault(found[0], pointer, found[1]), token.offset)


def _oddity(token: _Token) -> tuple[str, str] | None:
    text = token.text
    if text in ("{", "["):
        return ("too_deep", _TOO_DEEP) if token.depth >= MAX_DEPTH else None
    if text.startswith('"'):
        is_torn = _SURROGATE.search(json.loads(text))
        return ("bad_character", "A \\u escape here is half a character.") if is_torn else None
    if text in ("NaN", "Infinity", "-Infinity"):
        return "bad_number", f"JSON has no {text}. Write null, or put it in quotes."
    is_float = re.fullmatch(r"-?[0-9]+[.eE][-+.eE0-9]+", text)
    if len(text) > MAX_DIGITS or (is_float and math.isinf(float(text))):
        return "bad_number", "This number is too large. Put it in quotes."
    return None


def _tokens(text: str) -> Iterator[_Token]:
    """The keys, and the first token of each value."""
    around: list[tuple[str, int | None]] = []  # Each open one's pointer, and a list's last index.
    pointer, wants_key = "", False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in ("}", "]"):
            around.pop()
        elif token == ",":
            outer, index = around[-1]
            if not (wants_key := index is None):
                around[-1] = outer, (index := (index or 0) + 1)
                pointer = f"{outer}/{index}"
        elif wants_key:
            pointer, wants_key = around[-1][0] + pointer_to([json.loads(token)]), False
            yield _Token(token, match.start(), pointer, len(around), is_key=True)
        elif token != ":":
            yield _Token(token, match.start(), pointer, len(around))
            if wants_key := token == "{":
                around.append((pointer, None))
            elif token == "[":
                around.append((pointer, 0))
                pointer += "/0"
