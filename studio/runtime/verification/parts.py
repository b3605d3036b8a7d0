"""Data and file parts as an evaluator may see them, at full or at lesser detail."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from studio.runtime.bounded_json import TRUNCATED, JsonValue, bounded_text, placeholder
from studio.runtime.verification.fields import canonical_bytes
from studio.runtime.verification.request import (
    MAX_DEPTH,
    MAX_LIST_ITEMS,
    MAX_OBJECT_FIELDS,
    MAX_PARTS,
    MAX_REQUEST_BYTES,
    MAX_STRING_CHARS,
)
from studio.runtime.verification.scrubbing import scrubbed
from studio.runtime.verification.withheld import is_withheld

_LARGEST_EXACT = 2**53
_MAX_NAME_CHARS = 200


class _Detail(NamedTuple):
    chars: int
    items: int
    fields: int
    depth: int


# Thinning everything alike keeps a `total` that a long list of `items` would push off the end.
_DETAILS = (
    _Detail(MAX_STRING_CHARS, MAX_LIST_ITEMS, MAX_OBJECT_FIELDS, MAX_DEPTH),
    _Detail(400, MAX_LIST_ITEMS, MAX_OBJECT_FIELDS, MAX_DEPTH),
    _Detail(200, 10, MAX_OBJECT_FIELDS, MAX_DEPTH),
    _Detail(120, 4, 30, 4),
    _Detail(60, 2, 20, 3),
    _Detail(40, 2, 12, 1),
)


class Shown(NamedTuple):
    parts: list[JsonValue]
    whole: bool
    """Whether all that is missing is the addresses of ordinary links."""
    withheld: int = 0
    """How many fields were removed for their names."""


def shown_within(parts: Sequence[Mapping[str, Any]], max_bytes: int) -> Shown:
    """The parts in the most detail that fits. If none does, the last parts go."""
    shown = Shown([], not parts)
    for shown in versions(parts):
        if canonical_bytes(shown.parts) <= max_bytes:
            return shown
    kept = shown.parts
    while kept and canonical_bytes(kept) > max_bytes:
        kept = kept[:-1]
    return Shown(kept, not parts, shown.withheld)


def versions(parts: Sequence[Mapping[str, Any]]) -> Iterator[Shown]:
    """The parts in less and less detail, leaving out versions that no request has room for."""
    for detail in _DETAILS:
        copier = _Copier(detail)
        try:
            copies = [copier.value(part, detail.depth) for part in parts[:MAX_PARTS]]
        except _NoRoom:
            continue
        yield Shown(copies, copier.whole and len(parts) <= MAX_PARTS, copier.withheld)


def file_reference(file: Mapping[str, str]) -> dict[str, JsonValue]:
    """What may be said of a file. Its folder, its address and its bytes stay behind."""
    reference: dict[str, JsonValue] = {"source": "inline" if "base64" in file else "url"}
    path = re.split(r"[?#]", name)[0] if "://" in (name := file.get("filename", "")) else name
    if name := re.split(r"[/\\]", path)[-1].rpartition("@" if "://" in path else "/")[2]:
        reference["filename"] = scrubbed(name, _MAX_NAME_CHARS).text
    if media_type := file.get("media_type"):
        reference["mediaType"] = scrubbed(media_type, _MAX_NAME_CHARS).text
    if "base64" in file:
        reference["sizeBytes"] = len("".join(file["base64"].split()).rstrip("=")) * 3 // 4
    return reference


class _NoRoom(Exception):
    """The copy has outgrown a whole request, so the rest of the input needn't be read."""


class _Copier:
    def __init__(self, detail: _Detail) -> None:
        self.whole = True
        self.withheld = 0
        self._detail = detail
        self._left = MAX_REQUEST_BYTES

    def value(self, value: object, levels: int) -> JsonValue:
        self._left -= 2
        if self._left < 0:
            raise _NoRoom
        if isinstance(value, str):
            return self._text(value)
        if not isinstance(value, Mapping | list | tuple):
            return self._scalar(value)
        if levels == 0:
            self.whole = self.whole and not value
            return TRUNCATED if value else "{}" if isinstance(value, Mapping) else "[]"
        if isinstance(value, Mapping):
            return self._object(value, levels - 1)
        return self._list(value, levels - 1)

    def _list(self, values: Sequence[object], levels: int) -> list[JsonValue]:
        if len(values) <= self._detail.items:
            return [self.value(item, levels) for item in values]
        self.whole = False
        kept = [self.value(item, levels) for item in values[: self._detail.items - 1]]
        return [*kept, f"[{len(values) - len(kept)} more]"]

    def _object(self, holder: Mapping[str, object], levels: int) -> dict[str, JsonValue]:
        names: list[str] = []
        for name in holder:
            if is_withheld(name, holder):
                self.withheld += 1
                self.whole = self.whole and holder[name] in (None, "", [], {})
            elif len(names) == self._detail.fields:
                self.whole = False
                return {**self._fields(holder, names[:-1], levels), TRUNCATED: True}
            else:
                names.append(name)
        return self._fields(holder, names, levels)

    def _fields(
        self, holder: Mapping[str, object], names: list[str], levels: int
    ) -> dict[str, JsonValue]:
        copy: dict[str, JsonValue] = {}
        for name in names:
            key = base = self._text(name)
            number = 1
            # Two URLs, or two long names, may have become one key.
            while key in copy:
                number += 1
                key = f"{bounded_text(base, _MAX_NAME_CHARS)} ({number})"
                self.whole = self.whole and len(base) <= _MAX_NAME_CHARS
            copy[key] = self.value(holder[name], levels)
        return copy

    def _text(self, text: str) -> str:
        clean, whole = scrubbed(text, self._detail.chars)
        self.whole = self.whole and whole
        self._left -= len(clean)
        return clean

    def _scalar(self, value: object) -> JsonValue:
        """In a form that A2A leaves as it is, so that the receiver measures the same size."""
        if value is None or isinstance(value, bool):
            return value
        if not isinstance(value, int | float):
            self.whole = False
            return placeholder(value)
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if abs(value) > _LARGEST_EXACT:
            return self._text(str(value))
        return int(value) if value == int(value) else value
