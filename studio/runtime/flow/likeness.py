"""Make a wrapper look, to `add_node`, like the callable that it wraps."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def default_name(action: object) -> str:
    """What LangGraph calls a callable that is given no name."""
    return str(getattr(action, "__name__", type(action).__name__))


def take_likeness(wrapper: Any, action: Callable[..., Any]) -> None:
    """Copy what decides the node's name, injected arguments, input schema and `Command` edges.

    `functools.wraps` is not enough: a callable object keeps its hints on `__call__`, and a
    partial's are not read at all.
    """
    wrapper.__name__ = default_name(action)
    wrapper.__qualname__ = getattr(action, "__qualname__", wrapper.__name__)
    wrapper.__doc__ = action.__doc__
    wrapper.__module__ = getattr(action, "__module__", wrapper.__module__)
    with suppress(ValueError):
        wrapper.__signature__ = inspect.signature(action)
    hinted = _source_of_hints(action)
    wrapper.__annotations__ = dict(getattr(hinted, "__annotations__", {})) if hinted else {}
    # String hints are resolved at the end of this chain. The search for subgraphs follows just
    # one link of it, so a decorated function must not end up one link further away.
    inner = action if hinted is None else hinted
    wrapper.__wrapped__ = getattr(inner, "__wrapped__", inner)


def _source_of_hints(action: Any) -> object:
    if inspect.isfunction(action) or inspect.ismethod(action):
        return action
    if not inspect.ismethod(action.__call__):
        return None
    if getattr(action.__call__, "__no_type_check__", False):
        return action
    return action.__call__ if getattr(action.__call__, "__annotations__", None) else action
