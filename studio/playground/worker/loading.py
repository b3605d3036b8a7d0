"""From a file and a name to a compiled graph, or to the start of a program that serves."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from studio.playground.protocol import Place, Request
from studio.playground.worker.capture import begin
from studio.playground.worker.code import RunProblem

Runnable = Pregel[Any, Any, Any, Any]
_SCRIPT = "__main__"


def import_entry(request: Request) -> object:
    return begin(lambda: _start_server(request)) if request.served else _named(request)


def _start_server(request: Request) -> object:
    """A server's `variable` is a function, `__main__` to run the file, or empty to import it."""
    if request.variable in ("", _SCRIPT):
        as_script = request.variable == _SCRIPT
        return import_file(request.root, request.import_roots, request.file, as_script=as_script)
    factory: Any = _named(request)
    return factory()


def _named(request: Request) -> object:
    module = import_file(request.root, request.import_roots, request.file)
    if not hasattr(module, request.variable):
        message = f"{request.file} has no `{request.variable}` once it is imported."
        raise RunProblem("flow_not_found", message, Place(request.file, 1))
    return getattr(module, request.variable)


async def compiled(
    entry: object, request: Request, offers: dict[str, object], stack: AsyncExitStack
) -> Runnable:
    """Take a compiled graph, a builder, or a factory of either, which may be a context manager.

    A factory's required parameters are filled by name from `offers`.
    """
    if callable(entry) and not isinstance(entry, Pregel | StateGraph):
        entry = entry(**_arguments(entry, request, offers))
    if inspect.isawaitable(entry):
        entry = await entry
    if isinstance(entry, AbstractAsyncContextManager):
        entry = await stack.enter_async_context(entry)
    elif isinstance(entry, AbstractContextManager):
        entry = stack.enter_context(entry)
    if isinstance(entry, StateGraph):
        entry = entry.compile()
    if not isinstance(entry, Pregel):
        message = f"`{request.variable}` gives a {type(entry).__name__}, not a LangGraph graph."
        raise RunProblem("not_a_flow", message, Place(request.file, 1))
    return entry


def _arguments(factory: Any, request: Request, offers: dict[str, object]) -> dict[str, object]:
    arguments = {}
    for name, parameter in inspect.signature(factory).parameters.items():
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if variadic or parameter.default is not parameter.empty:
            continue
        offer = "config" if "RunnableConfig" in str(parameter.annotation) else name.lstrip("_")
        if offer not in offers:
            raise RunProblem(
                "factory_needs_arguments",
                f"`{request.variable}` needs `{name}`, and the Playground can give a factory only "
                f"{', '.join(offers)}. Give it a default, or build the graph at module level.",
                Place(request.file, 1),
            )
        arguments[name] = offers[offer]
    return arguments


def import_file(
    project: str, import_roots: Iterable[str], name_in_project: str, *, as_script: bool = False
) -> ModuleType:
    file = PurePosixPath(name_in_project)
    path = Path(project, file)
    # Scripts import their neighbours. Last on the path, these can hide no library.
    sys.path += [str(Path(project, folder)) for folder in file.parents]
    root = next((root for root in import_roots if file.is_relative_to(root)), "")
    parts = file.relative_to(root).with_suffix("").parts
    name = ".".join(parts).removesuffix(".__init__")
    has_name = not any("." in part for part in parts) and _is_ours(parts[0], Path(project, root))
    if has_name and not as_script:
        return importlib.import_module(name)
    # A file such as `queue.py` or `flow.v2.py` can't be imported by its name.
    spec = importlib.util.spec_from_file_location(_SCRIPT if as_script else "__flow__", path)
    assert spec, "the entry is a Python file"
    assert spec.loader, "the entry is a Python file"
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if as_script:
        sys.argv, module.__spec__ = [str(path)], None
        module.__package__ = name.rpartition(".")[0] if has_name else ""
    spec.loader.exec_module(module)
    return module


def _is_ours(top_name: str, folder: Path) -> bool:
    spec = importlib.util.find_spec(top_name)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(place and Path(place).is_relative_to(folder) for place in places)
