"""From an id to what it names: looked up once, however many callers ask at the same time."""

import asyncio
import inspect
import os
import threading
import time
from concurrent.futures import Future
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.workers import DaemonExecutor, wait_for
from studio.runtime.models.errors import NotConfiguredError, RegistryError
from studio.runtime.models.file_registry import FILE_NAME, FileRegistry
from studio.runtime.models.registry import AgentAddress, Registry
from studio.runtime.project_files import nearest_file, running_folders

LOOKUP_SECONDS = 30.0
"""A lookup that has taken longer is no longer joined: the next caller starts another."""

_T = TypeVar("_T")


class _Lookups:
    def __init__(self, registry: Registry | None) -> None:
        self.registry = registry
        self._lock = threading.Lock()
        self._threads = DaemonExecutor()
        self._begun: dict[tuple[str, str], tuple[Future[Any], float]] = {}

    async def find(self, kind: str, id: str, expected: type[_T]) -> _T:
        with self._lock:
            future, began = self._begun.get((kind, id), (None, 0.0))
            if future is None or not _is_worth_joining(future, began):
                future = Future()
                # Running from the start, so that no one caller's timeout cancels it for all.
                future.set_running_or_notify_cancel()
                self._threads.submit(self._settle, future, kind, id, expected)
                self._begun[kind, id] = future, time.monotonic()
        return cast(_T, future.result() if future.done() else await asyncio.wrap_future(future))

    def _settle(self, future: Future[Any], kind: str, id: str, expected: type) -> None:
        try:
            found = getattr(self.registry or _project_registry(), kind)(id)
            if inspect.isawaitable(found):
                found = wait_for(found)
            if not isinstance(found, expected):
                given = type(found).__name__
                raise RegistryError(f"The registry gave a {given} for the {kind} {id!r}.")
            if isinstance(found, LLMConfig) and not (found.model and found.base_url):
                raise RegistryError(f"The registry's model {id!r} lacks a model or a base_url.")
        except RegistryError as error:
            future.set_exception(error)
        except BaseException as cause:
            failure = RegistryError(f"Looking up the {kind} {id!r} raised {type(cause).__name__}.")
            failure.__cause__ = cause
            future.set_exception(failure)
        else:
            future.set_result(found)


def _is_worth_joining(future: Future[Any], began: float) -> bool:
    if future.done():
        return future.exception() is None
    return time.monotonic() - began < LOOKUP_SECONDS


def _project_registry() -> Registry:
    found = (nearest_file(FILE_NAME, folder) for folder in running_folders())
    path = os.environ.get("STUDIO_REGISTRY") or next(filter(None, found), None)
    if not path:
        raise RegistryError(
            f"There is no {FILE_NAME} in {Path.cwd()}. Add one, or name it in STUDIO_REGISTRY."
        )
    return FileRegistry(path)


_lookups = _Lookups(None)


def set_registry(registry: Registry | None) -> None:
    """Choose the process's registry, and forget what was resolved. None is `registry.toml`."""
    global _lookups
    if isinstance(registry, str | Path | type):
        raise TypeError("Pass a Registry object, such as FileRegistry(path).")
    _lookups = _Lookups(registry)


if hasattr(os, "register_at_fork"):
    # A forked child has none of the threads that its parent's lookups run on.
    os.register_at_fork(after_in_child=lambda: set_registry(_lookups.registry))


async def resolve_model(config: LLMConfig) -> LLMConfig:
    """A config with a model and a base URL. Its own options win over the registry's."""
    prefix = config.env_prefix
    if prefix and not config.id and not (config.model and config.base_url):
        given = {each.name: getattr(config, each.name) for each in fields(config)}
        config = LLMConfig.from_env(given.pop("env_prefix"), **given)
    if config.id:
        found = await _lookups.find("model", config.id, LLMConfig)
        options: dict[str, Any] = {
            name: value
            for name in ("temperature", "max_tokens", "max_concurrency")
            if (value := getattr(config, name)) is not None
        }
        extra = {**found.provider_extra, **config.provider_extra}
        return replace(found, provider_extra=extra, env_prefix=None, **options)
    if missing := [name for name in ("model", "base_url") if not getattr(config, name)]:
        cure = f"Give its LLMConfig {' and '.join(missing)}."
        if prefix and not config.api_key:
            cure = f"Set {' and '.join(f'{prefix}_{name.upper()}' for name in missing)}"
            cure += f" in .env or the environment, or {prefix}_MODEL_ID for a registry's model."
        raise NotConfiguredError(f"No model is set. {cure}")
    return config


async def resolve_prompt(id: str) -> str:
    return await _lookups.find("prompt", id, str)


async def resolve_agent(id: str) -> AgentAddress:
    return await _lookups.find("agent", id, AgentAddress)
