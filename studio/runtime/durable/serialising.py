"""Strict msgpack: reading stored state makes only classes that the running code names."""

import dataclasses
import typing
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import BaseModel

from studio.runtime.hiding import without_keys


class _Serialiser(JsonPlusSerializer):
    def dumps_typed(self, obj: object) -> tuple[str, bytes]:
        """LangGraph keeps the `repr` of what a node raised."""
        is_error = isinstance(obj, BaseException)
        return super().dumps_typed(without_keys(repr(obj)) if is_error else obj)


def strict_serialiser(annotations: Iterable[object]) -> JsonPlusSerializer:
    """Allow LangGraph's safe types, and the classes in these annotations and in their fields."""
    found: set[type] = set()
    # By id, and kept, as an annotation needn't be hashable and a freed one's id is reused.
    seen: dict[int, object] = {}
    pending = list(annotations)
    while pending:
        annotation = pending.pop()
        if id(annotation) in seen:
            continue
        seen[id(annotation)] = annotation
        pending += [typing.get_origin(annotation), *typing.get_args(annotation)]
        pending.append(getattr(annotation, "__value__", None))
        if isinstance(annotation, type) and _is_data(annotation):
            found.add(annotation)
            pending += _field_types(annotation)
    return _Serialiser(allowed_msgpack_modules=[(each.__module__, each.__name__) for each in found])


def _is_data(cls: type) -> bool:
    return dataclasses.is_dataclass(cls) or issubclass(cls, (BaseModel, Enum, tuple, dict))


def _field_types(cls: type) -> list[object]:
    if issubclass(cls, BaseModel):
        return [field.annotation for field in cls.model_fields.values()]
    with suppress(NameError, TypeError):
        return list(typing.get_type_hints(cls).values())
    return list(getattr(cls, "__annotations__", {}).values())
