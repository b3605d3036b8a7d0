"""Giving a node that runs again an input that was edited as JSON."""

import copy
import dataclasses
from collections.abc import Mapping
from difflib import SequenceMatcher
from enum import Enum
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.constants import START
from pydantic import BaseModel, JsonValue, PydanticSchemaGenerationError, TypeAdapter

from studio.playground.protocol import Edit
from studio.playground.worker.checkpoints import address
from studio.playground.worker.code import RunProblem
from studio.playground.worker.journal import Began
from studio.playground.worker.loading import Runnable
from studio.playground.worker.packing import Lost, unpack
from studio.playground.worker.values import CUT, is_same, to_json
from studio.runtime.evaluation.messages import read_message
from studio.runtime.evaluation.states import fields_of

_SENDS, _PUSH = "__pregel_tasks", "__pregel_push"
_NEW: Any = object()


def set_input(
    saver: BaseCheckpointSaver[Any],
    thread: str,
    graph: Runnable | None,
    visit: Began,
    edit: Edit | None,
) -> None:
    """Replace values in the visit's checkpoint. An update would pass them through the reducers.

    `graph` is the one that the node is in, if it is known.
    """
    saved = saver.get_tuple(address(thread, visit.namespace))
    original = unpack("input", visit.input)
    if saved is None or isinstance(original, Lost):
        if edit:
            raise RunProblem("invalid_input", f"The input of {visit.visit[0]} can't be edited.")
        return
    values, versions = saved.checkpoint["channel_values"], saved.checkpoint["channel_versions"]
    changes = _changed_in_place(values, visit, original)
    try:
        changes |= _channel_changes(values, graph, visit, original, edit) if edit else {}
    except (TypeError, ValueError, NotImplementedError) as error:
        raise RunProblem("invalid_input", f"The edited state doesn't fit: {error}") from None
    if not changes:
        return
    new = {name: saver.get_next_version(versions.get(name), None) for name in changes}
    versions.update(new)
    kept = {name: value for name, value in (values | changes).items() if value is not _NEW}
    saved.checkpoint["channel_values"] = kept
    config = saved.parent_config or address(thread, visit.namespace)
    saver.put(config, saved.checkpoint, saved.metadata, new)


def _changed_in_place(values: Mapping[str, Any], visit: Began, original: Any) -> dict[str, object]:
    """A checkpoint misses what an earlier node did to a value without returning it."""
    if visit.task_path[0] == _PUSH:
        return {}
    fields = {"__root__": original} if "__root__" in values else fields_of(original) or {}
    return {
        name: value
        for name, value in fields.items()
        if not isinstance(value, str | int | float)  # A model's validator may have made those.
        and name in values
        and type(values[name]) is type(value)
        and not is_same(values[name], value)
    }


def _channel_changes(
    values: Mapping[str, Any], graph: Runnable | None, visit: Began, original: object, edit: Edit
) -> dict[str, object]:
    if visit.task_path[0] == _PUSH:
        sends = [copy.copy(send) for send in values[_SENDS]]
        sends[visit.task_path[1]].arg = revive(original, edit.shown, edit.typed)
        return {_SENDS: sends}
    if whole := START if START in visit.triggers else "__root__" if "__root__" in values else None:
        return {whole: revive(original, edit.shown, edit.typed)}
    if not (isinstance(edit.shown, dict) and isinstance(edit.typed, dict)):
        raise ValueError("it must be a JSON object.")
    fields = fields_of(original) or {}
    changes = dict.fromkeys(edit.shown.keys() - edit.typed.keys() - {CUT}, _NEW)
    for name, typed in edit.typed.items():
        shown = edit.shown.get(name, _NEW)
        if _same(shown, typed):
            continue
        if graph and name not in graph.channels:
            known = ", ".join(graph.stream_channels_list)
            raise ValueError(f"the state has no field `{name}`. It has {known}.")
        value = revive(fields.get(name, _NEW), shown, typed)
        if name == "messages":
            value = _as_messages(value)
        elif graph and shown in (_NEW, None, [], {}):
            value = _as_declared(value, getattr(graph.channels[name], "ValueType", Any))
        changes[name] = value
    return changes


def revive(original: Any, shown: JsonValue, typed: JsonValue) -> object:
    """`typed`, in the types of `original`. A part that wasn't edited is the very one it was."""
    if original is _NEW:
        return typed
    if _same(shown, typed):
        return original
    if type(original) is str and isinstance(shown, str) and isinstance(typed, str):
        keeps_its_end = original != shown and shown.endswith(CUT) and typed.endswith(CUT)
        return typed[:-1] + original[len(shown) - 1 :] if keeps_its_end else typed
    if isinstance(shown, list) and isinstance(typed, list) and not isinstance(original, Enum):
        return _revive_items(original, shown, typed)
    fields = fields_of(original)
    if isinstance(shown, dict) and isinstance(typed, dict) and fields is not None:
        return _revive_fields(original, fields, shown, typed)
    if typed is None or fields is not None or type(original) in (type(shown), type(None), list):
        return typed
    try:
        return TypeAdapter(type(original)).validate_python(typed)
    except PydanticSchemaGenerationError:
        return typed


def _revive_items(original: Any, shown: list[JsonValue], typed: list[JsonValue]) -> object:
    """An edited item takes the type of the one that it replaces, and a new one of its neighbour."""
    items, unshown = list(original), []
    if shown[-1:] == typed[-1:] == [CUT] and items[len(shown) - 1 :] != [CUT]:
        shown, typed, unshown = shown[:-1], typed[:-1], items[len(shown) - 1 :]
    old, new = list(map(repr, shown)), list(map(repr, typed))
    moved = dict(zip(old, items, strict=False))
    revived: list[object] = []
    for how, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        for at, index in enumerate(range(first, last), start):
            if how != "equal" and new[index] in moved:
                revived.append(moved[new[index]])
            elif how == "equal" or (at < end and not _is_another_message(items[at], typed[index])):
                revived.append(revive(items[at], shown[at], typed[index]))
            elif items and isinstance(items[-1], BaseMessage):
                revived += convert_to_messages([typed[index]])  # type: ignore[list-item]
            else:
                revived.append(_as_declared(typed[index], type(items[-1]) if items else Any))
    revived += unshown
    return getattr(original, "_make", type(original))(revived)


def _revive_fields(
    original: Any,
    fields: Mapping[Any, Any],
    shown: dict[str, JsonValue],
    typed: dict[str, JsonValue],
) -> object:
    if _is_another_message(original, typed):
        return convert_to_messages([typed])[0]
    keys = {str(to_json(key)): key for key in fields}
    revived = {key: fields[key] for name, key in keys.items() if name in typed or name not in shown}
    for name, value in typed.items():
        if name != CUT:
            key = keys.get(name, name)
            revived[key] = revive(fields.get(key, _NEW), shown.get(name, _NEW), value)
    if isinstance(original, BaseModel):
        declared = type(original).model_fields
        aliases = {name: field.alias for name, field in declared.items() if field.alias}
        return type(original)(**{aliases.get(name, name): value for name, value in revived.items()})
    if dataclasses.is_dataclass(original) and not isinstance(original, type):
        derived = {field.name for field in dataclasses.fields(original) if not field.init}
        return type(original)(**{n: value for n, value in revived.items() if n not in derived})
    return revived


def _is_another_message(original: object, typed: JsonValue) -> bool:
    same_type = isinstance(typed, dict) and typed.get("type") == getattr(original, "type", None)
    return isinstance(original, BaseMessage) and not same_type


def _as_messages(value: object) -> object:
    if isinstance(value, list) and all(map(read_message, value)):
        return convert_to_messages(value)
    return value


def _as_declared(value: object, kind: Any) -> object:
    """JSON with nothing to take its types from becomes a `kind`, if it can be one."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except Exception:
        return value


def _same(first: object, second: object) -> bool:
    """In Python, `1 == True`."""
    return first == second and repr(first) == repr(second)
