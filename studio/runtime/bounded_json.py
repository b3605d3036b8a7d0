"""Values made safe to store in a trace: plain JSON, limited in size, never a repr."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import TypeAlias

JsonValue: TypeAlias = "bool | int | float | str | list[JsonValue] | dict[str, JsonValue] | None"

MAX_TEXT_CHARS = 2_000
MAX_KEY_CHARS = 200
MAX_ITEMS = 100
MAX_DEPTH = 8
MAX_BYTES = 16_384
TRUNCATED = "[truncated]"
# JSON allows these in a string, and `str.splitlines` and some editors end a line at them.
LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}

# Every open container may still add its brackets and a marker after the budget is spent.
_CLOSING_BYTES = 48 * (MAX_DEPTH + 1)


def bounded_text(text: str, limit: int = MAX_TEXT_CHARS) -> str:
    """Cut text to `limit` characters, and replace what UTF-8 cannot encode."""
    cut = text if len(text) <= limit else text[: limit - 1] + "…"
    return str.encode(cut, errors="replace").decode()


def bounded_mapping(mapping: Mapping[str, object]) -> dict[str, JsonValue]:
    """Copy a mapping as JSON of at most `MAX_BYTES` in UTF-8, marking whatever was cut."""
    return _Budget().mapping(mapping, depth=1)


def bounded_value(
    value: object,
    text_chars: int,
    max_bytes: int,
    opened: Callable[[object], object] | None = None,
) -> JsonValue:
    """The same for any value and other limits. `opened` may give an object's fields."""
    return _Budget(text_chars, max_bytes, opened).value(value, depth=0)


def placeholder(value: object) -> str:
    """Name a value's type. Its text may hold a secret, or run the user's code."""
    return f"[{bounded_text(type(value).__name__, MAX_KEY_CHARS)}]"


def _scalar(value: object, text_chars: int = MAX_TEXT_CHARS) -> JsonValue:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return bounded_text(value, text_chars)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, int) and value.bit_length() <= 64:
        return int(value)
    return placeholder(value)


def _key(key: object) -> str:
    scalar = _scalar(key.value if isinstance(key, Enum) else key)
    return bounded_text(scalar, MAX_KEY_CHARS) if isinstance(scalar, str) else json.dumps(scalar)


class _Budget:
    def __init__(
        self,
        text_chars: int = MAX_TEXT_CHARS,
        max_bytes: int = MAX_BYTES,
        opened: Callable[[object], object] | None = None,
    ) -> None:
        self._text_chars = text_chars
        self._left = max_bytes - _CLOSING_BYTES
        self._opened = opened

    def mapping(self, mapping: Mapping[str, object], depth: int) -> dict[str, JsonValue]:
        copy: dict[str, JsonValue] = {}
        for count, (raw_key, value) in enumerate(mapping.items()):
            key = _key(raw_key)
            if count == MAX_ITEMS or not self._spend(key):
                copy[TRUNCATED] = True
                break
            copy[key] = self.value(value, depth)
        return copy

    def _list(self, values: Iterable[object], depth: int) -> list[JsonValue]:
        copy: list[JsonValue] = []
        for value in values:
            if len(copy) == MAX_ITEMS or self._left < 0:
                copy.append(TRUNCATED)
                break
            copy.append(self.value(value, depth))
        return copy

    def value(self, value: object, depth: int) -> JsonValue:
        if self._opened is not None:
            value = self._opened(value)
        if isinstance(value, Enum):
            value = value.value
        if not isinstance(value, Mapping | list | tuple | set | frozenset):
            scalar = _scalar(value, self._text_chars)
            return scalar if self._spend(scalar) else TRUNCATED
        if depth == MAX_DEPTH:
            self._spend(TRUNCATED)
            return TRUNCATED
        # A container is charged for the marker that it may end with.
        self._spend({TRUNCATED: True})
        try:
            if isinstance(value, Mapping):
                return self.mapping(value, depth + 1)
            return self._list(value, depth + 1)
        except Exception:
            # The user's own container, or one that another thread is changing.
            return self.value(placeholder(value), depth)

    def _spend(self, value: JsonValue) -> bool:
        self._left -= len(json.dumps(value, ensure_ascii=False).encode()) + len(", ")
        return self._left >= 0
