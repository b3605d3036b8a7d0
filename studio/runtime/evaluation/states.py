"""A state or an update read as fields, whatever class holds it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from studio.runtime.langchain_run import loaded_instance


def is_record(value: object) -> bool:
    """Whether this is an instance of a dataclass or a pydantic model."""
    if loaded_instance(value, "pydantic.main", "BaseModel"):
        return True
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def fields_of(value: Any) -> Mapping[str, Any] | None:
    """The fields of a mapping, dataclass or pydantic model. None for anything else."""
    if isinstance(value, Mapping):
        return value
    if not is_record(value):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    # Not dict(value): a model may define __iter__ or keys for its own purposes.
    return {**vars(value), **(value.model_extra or {})}


def is_command(value: object) -> bool:
    return loaded_instance(value, "langgraph.types", "Command")


def command_update(command: Any) -> object:
    """A Command's update, with a list of `(field, value)` pairs read as a mapping."""
    update = command.update
    if isinstance(update, list | tuple) and all(_is_field_pair(pair) for pair in update):
        return dict(update)
    return update


def field_value(fields: Mapping[str, Any], name: str) -> Any:
    """One field, without the wrapper by which an update bypasses its reducer."""
    value = fields.get(name)
    if value is None or isinstance(value, str):
        return value
    if loaded_instance(value, "langgraph.types", "Overwrite"):
        return value.value
    if isinstance(value, dict) and value.get("type") == "__overwrite__":
        return value.get("value")
    if isinstance(value, dict) and len(value) == 1:
        return value.get("__overwrite__", value)
    return value


def _is_field_pair(pair: object) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str)
