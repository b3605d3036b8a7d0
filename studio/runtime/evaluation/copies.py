"""Copies that keep a node and its evaluators from changing each other's values."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.states import fields_of, is_record


def private_context(shared: EvaluationContext) -> EvaluationContext:
    """A context whose mutable fields are deep copies, each made when it is first read.

    An evaluator that reads only text then costs nothing, however large the state is, and one
    that reads more pays on its own thread, under its own timeout.
    """
    context = object.__new__(_PrivateContext)
    vars(context).update(
        _shared=shared,
        input_text=shared.input_text,
        output_text=shared.output_text,
        output_unread=shared.output_unread,
    )
    return context


def detached_context(shared: EvaluationContext) -> EvaluationContext:
    """A context that no longer follows the values that it was made from."""
    return EvaluationContext(**_deep_copy(vars(shared), {}))


def detached(value: Any) -> Any:
    """A copy that shares only what can't be copied."""
    return _deep_copy(value, {})


def with_fields(holder: Any, changes: Mapping[str, object]) -> Any:
    """A shallow copy of a mapping, dataclass or model, with these fields set."""
    twin = dict(holder) if isinstance(holder, Mapping) else copy.copy(holder)
    for name, value in changes.items():
        _assign(twin, name, value)
    return twin


def snapshot(state: Any) -> Any:
    """A state as it is now, safe from a node that assigns its fields or appends to them."""
    try:
        if isinstance(state, list):
            return list(state)
        if not isinstance(state, dict) and not is_record(state):
            return state
        twin = copy.copy(state)
        for name, value in list((fields_of(state) or {}).items()):
            if type(value) in (list, dict, set):
                _assign(twin, name, value.copy())
    except Exception:
        return state
    return twin


class _CopiedOnRead:
    # Not functools.cached_property: on Python 3.11 its one lock would queue every evaluator
    # behind a slow copy.
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, context: Any, owner: type | None = None) -> Any:
        if context is None:
            return self
        value = _deep_copy(getattr(context._shared, self._name), {})
        return vars(context).setdefault(self._name, value)


class _PrivateContext(EvaluationContext):
    input: Any = _CopiedOnRead()
    output: Any = _CopiedOnRead()
    input_data: Any = _CopiedOnRead()
    output_data: Any = _CopiedOnRead()
    input_files: Any = _CopiedOnRead()
    output_files: Any = _CopiedOnRead()


def _deep_copy(value: Any, rebuilt: dict[int, Any]) -> Any:
    """Copy all that can be copied. A lock or an open connection is shared, not what holds it."""
    if id(value) in rebuilt:
        return rebuilt[id(value)]
    try:
        return copy.deepcopy(value)
    except RecursionError:
        raise
    except Exception:
        return _rebuild(value, rebuilt)


def _rebuild(value: Any, rebuilt: dict[int, Any]) -> Any:
    twin: Any
    if isinstance(value, list):
        twin = rebuilt[id(value)] = []
        twin.extend(_deep_copy(item, rebuilt) for item in value)
        return twin
    if isinstance(value, tuple | set):
        items = [_deep_copy(item, rebuilt) for item in value]
        return getattr(value, "_make", type(value))(items)
    fields = fields_of(value)
    if fields is None:
        return value
    twin = rebuilt[id(value)] = {} if isinstance(value, Mapping) else copy.copy(value)
    for name, field in list(fields.items()):
        _assign(twin, name, _deep_copy(field, rebuilt))
    return twin


def _assign(holder: Any, name: str, value: object) -> None:
    if isinstance(holder, dict):
        holder[name] = value
    elif name in (getattr(holder, "model_extra", None) or ()):
        holder.model_extra[name] = value
    else:
        # Past the frozen check and the validators: the value is the same, only its owner isn't.
        with suppress(AttributeError):
            object.__setattr__(holder, name, value)
