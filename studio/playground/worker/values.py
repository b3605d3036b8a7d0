"""A flow's state as bounded JSON."""

import dataclasses
import datetime
import math
from collections import deque
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from uuid import UUID

from langchain_core.messages import BaseMessage
from pydantic import BaseModel, JsonValue

MAX_CHARACTERS = 1_000_000
VISIT_CHARACTERS, RUN_CHARACTERS, LEAST_CHARACTERS = 250_000, 20_000_000, 2_000
MAX_DEPTH = 32
CUT = "…"
_ITEM_COST = 8


def to_json(value: object) -> JsonValue:
    """What has no JSON form becomes its type's name, and what is past the limits becomes `…`."""
    return _Converter(MAX_CHARACTERS).convert(value, 0)


def is_same(first: object, second: object) -> bool:
    try:
        return type(first) is type(second) and bool(first == second)
    except Exception:  # An array has no one truth value.
        return False


class Allowance:
    """Converts the values of a run's visits. Once they have had their share, each gets less."""

    def __init__(self) -> None:
        self._left = RUN_CHARACTERS

    def to_json(self, value: object) -> JsonValue:
        room = VISIT_CHARACTERS if self._left > 0 else LEAST_CHARACTERS
        converter = _Converter(room)
        converted = converter.convert(value, 0)
        self._left -= room - converter.room
        return converted


class _Converter:
    def __init__(self, room: int) -> None:
        self.room = room

    def convert(self, value: object, depth: int) -> JsonValue:
        self.room -= _ITEM_COST
        if depth > MAX_DEPTH:
            return CUT
        try:
            return self._convert(value, depth)
        except Exception:  # The project's own containers and properties may raise anything.
            return _opaque(value)

    def _convert(self, value: object, depth: int) -> JsonValue:
        match value:
            case Enum():
                return self.convert(value.value, depth + 1)
            case None | bool():
                return value
            case int():
                return int(value) if value.bit_length() < 1000 else _opaque(value)
            case float():
                return float(value) if math.isfinite(value) else str(float(value))
            case str() | Decimal() | UUID() | PurePath() | datetime.timedelta():
                return self._text(str(value))
            case datetime.date() | datetime.time():
                return value.isoformat()
            case list() | tuple() | set() | frozenset() | deque():
                items: list[JsonValue] = []
                for item in value:
                    if self.room <= 0:
                        return [*items, CUT]
                    items.append(self.convert(item, depth + 1))
                return items
        fields = _fields(value)
        return _opaque(value) if fields is None else self._mapping(fields, depth)

    def _mapping(self, fields: Mapping[object, object], depth: int) -> JsonValue:
        converted: dict[str, JsonValue] = {}
        for key, item in fields.items():
            if self.room <= 0:
                return converted | {CUT: CUT}
            name = str(self.convert(key, depth + 1))
            converted[name] = self.convert(item, depth + 1)
        return converted

    def _text(self, text: str) -> str:
        # One long text must leave room for the fields after it.
        room = max(self.room // 2, 100)
        self.room -= min(len(text), room)
        return text if len(text) <= room else text[:room] + CUT


def _fields(value: object) -> Mapping[object, object] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseMessage):
        return {"type": value.type, "content": value.content} | {k: v for k, v in value if v}
    if isinstance(value, BaseModel):
        return dict(iter(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _opaque(value: object) -> str:
    return f"<{type(value).__name__}>"
