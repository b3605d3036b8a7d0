"""The LangChain run that the calling code is part of, read without importing LangChain."""

import sys
from collections.abc import Mapping
from contextvars import Context, ContextVar, copy_context
from typing import Any


def loaded_instance(value: object, module: str, class_name: str) -> bool:
    """`isinstance` for a class whose module we don't import: unloaded, it has no instances."""
    cls = getattr(sys.modules.get(module), class_name, None)
    return cls is not None and isinstance(value, cls)


def run_metadata() -> Mapping[str, Any]:
    """The current run's metadata, which in a graph names the node. Empty outside a run."""
    variable = _config_variable()
    config = variable.get() if variable else None
    return (config or {}).get("metadata") or {}


def case_settings() -> dict[str, Any]:
    """What a dataset run gives a case. LangGraph drops it from a config that names a thread."""
    variable = _config_variable()
    settings = ((variable.get() if variable else None) or {}).get("configurable") or {}
    return {name: settings[name] for name in ("request_context", "world") if name in settings}


def context_outside_run() -> Context:
    """A copy of the caller's context variables in which no LangChain run is in progress.

    A model called there inherits no callbacks, so its tokens can't join the node's stream, and
    a graph called there can't write to the node's checkpoints.
    """
    context = copy_context()
    if variable := _config_variable():
        context.run(variable.set, None)
    return context


def _config_variable() -> ContextVar[Mapping[str, Any] | None] | None:
    module = sys.modules.get("langchain_core.runnables.config")
    return getattr(module, "var_child_runnable_config", None)


def node_path(namespace: str) -> str:
    """`outer:<task>|inner:<task>` is `outer/inner`. A bare number counts calls, and is no node."""
    parts = (part for part in namespace.split("|") if part and not part.isdigit())
    return "/".join(part.partition(":")[0] for part in parts)
