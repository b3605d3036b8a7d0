"""How two texts differ word by word, and two states value by value, for a bounded effort."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import islice, zip_longest
from typing import Any

from pydantic import JsonValue

MAX_STEPS = 2_000_000
SHOWN_CHARACTERS = 20_000
SHOWN_VALUE_CHARACTERS = 2_000

_WORD = re.compile(r"(?:\w+|\S)\s*|\s+")
_CONTEXT_CHARACTERS = 200
_ABSENT: Any = object()


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    changed: bool = False


@dataclass(frozen=True, slots=True)
class TextDifference:
    a: Sequence[Piece]
    b: Sequence[Piece]
    same: bool
    shortened: bool = False

    @property
    def only_spacing(self) -> bool:
        return not self.same and not any(piece.changed for piece in (*self.a, *self.b))


@dataclass(frozen=True, slots=True)
class ValueDifference:
    """A side that lacks the value has no pieces."""

    path: str
    text: TextDifference


@dataclass(frozen=True, slots=True)
class StateDifference:
    values: Sequence[ValueDifference]
    more: bool


class Differ:
    """What one differ compares shares a budget. Past it, a change is marked as one block."""

    def __init__(self) -> None:
        self._steps = MAX_STEPS
        self.coarse = False

    def afford(self, steps: int) -> bool:
        if steps > self._steps:
            self.coarse = True
            return False
        self._steps -= steps
        return True

    def texts(self, a: str, b: str, limit: int = SHOWN_CHARACTERS) -> TextDifference:
        old, new = [Piece(a, a != b)], [Piece(b, a != b)]
        if a != b and self.afford((len(a) + len(b)) // 2):
            words_a, words_b = _WORD.findall(a), _WORD.findall(b)
            blocks = self._blocks([*map(str.rstrip, words_a)], [*map(str.rstrip, words_b)])
            old = [Piece("".join(words_a[part]), changed) for changed, part, _ in blocks]
            new = [Piece("".join(words_b[part]), changed) for changed, _, part in blocks]
        shortened = max(len(a), len(b)) > limit
        return TextDifference(_shown(old, limit), _shown(new, limit), a == b, shortened)

    def states(self, a: JsonValue, b: JsonValue, limit: int) -> StateDifference:
        """The first `limit` values that differ, leaving out the ids that messages are given."""
        found = list(islice(self._values("", _comparable(a), _comparable(b)), limit + 1))
        values = []
        for path, old, new in found[:limit]:
            as_text = all(isinstance(v, str) and v.strip() for v in (old, new) if v is not _ABSENT)
            x, y = ("" if v is _ABSENT else v if as_text else _json(v) for v in (old, new))
            values.append(ValueDifference(path, self.texts(x, y, SHOWN_VALUE_CHARACTERS)))
        return StateDifference(values, more=len(found) > limit)

    def _values(self, path: str, a: Any, b: Any) -> Iterator[tuple[str, Any, Any]]:
        if isinstance(a, dict) and isinstance(b, dict):
            for key in a | b:
                inner = f"{path}.{key}" if path else key
                yield from self._values(inner, a.get(key, _ABSENT), b.get(key, _ABSENT))
        elif isinstance(a, list) and isinstance(b, list):
            # Matched first, so that one item put in front doesn't make all the others differ.
            for changed, in_a, in_b in self._blocks([*map(_json, a)], [*map(_json, b)]):
                pairs = zip_longest(range(len(a))[in_a], range(len(b))[in_b]) if changed else ()
                for i, j in pairs:
                    old, new = _ABSENT if i is None else a[i], _ABSENT if j is None else b[j]
                    yield from self._values(f"{path}[{i if j is None else j}]", old, new)
        elif type(a) is not type(b) or a != b:
            yield path, a, b

    def _blocks(self, a: list[str], b: list[str]) -> list[tuple[bool, slice, slice]]:
        """Both lists from end to end, in parts that are the same or changed."""
        head = _shared_start(a, b)
        tail = _shared_start(a[head:][::-1], b[head:][::-1])
        end_a, end_b = len(a) - tail, len(b) - tail
        middle = _Matcher(self, a[head:end_a], b[head:end_b]).get_opcodes()
        return [
            (False, slice(head), slice(head)),
            *(
                (kind != "equal", slice(head + i, head + j), slice(head + k, head + m))
                for kind, i, j, k, m in middle
            ),
            (False, slice(end_a, None), slice(end_b, None)),
        ]


class _Matcher(SequenceMatcher[str]):
    """difflib takes cubic time on a text that repeats itself, so each search is paid for first."""

    a: Sequence[str]
    b2j: dict[str, list[int]]
    bpopular: set[str]

    def __init__(self, differ: Differ, a: list[str], b: list[str]) -> None:
        super().__init__(None, a, b, autojunk=len(b) > 2_000)
        self._differ = differ
        # In a long text, the commonest words match only next to others that do.
        differ.coarse |= bool(a and self.bpopular)

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if self._differ.afford(sum(1 + len(self.b2j.get(item, ())) for item in self.a[alo:ahi])):
            return super().find_longest_match(alo, ahi, blo, bhi)
        return Match(alo, blo, 0)


def preview(value: JsonValue) -> str:
    text = _json(_comparable(value))
    return text if len(text) <= _CONTEXT_CHARACTERS else f"{text[:_CONTEXT_CHARACTERS]}…"


def _shared_start(a: list[str], b: list[str]) -> int:
    unequal = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(unequal, min(len(a), len(b)))


def _shown(pieces: list[Piece], limit: int) -> list[Piece]:
    """Of a text that is too long, what is the same gives way first."""
    too_long = sum(len(piece.text) for piece in pieces) > limit
    shown: list[Piece] = []
    room = limit
    for piece in pieces:
        text = piece.text
        if too_long and not piece.changed and len(text) > 3 * _CONTEXT_CHARACTERS:
            text = f"{text[:_CONTEXT_CHARACTERS]} […] {text[-_CONTEXT_CHARACTERS:]}"
        if len(text) > room:
            return [*shown, Piece(f"{text[:room]} […]", piece.changed)]
        if text:
            shown.append(Piece(text, piece.changed))
        room -= len(text)
    return shown


def _comparable(value: JsonValue) -> JsonValue:
    """Without messages' ids, which are random and so differ between any two runs."""
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    if isinstance(value, dict):
        is_message = "type" in value and "content" in value
        return {k: _comparable(v) for k, v in value.items() if not (is_message and k == "id")}
    return value


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False)
