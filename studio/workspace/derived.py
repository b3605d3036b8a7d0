"""What was worked out from some files, kept until one of those files changes."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from graph_ir import Sources

KEPT = 128
_Subject = TypeVar("_Subject", bound=Hashable)
_Result = TypeVar("_Result")


class Derived(Generic[_Subject, _Result]):
    """`derive` may depend on nothing but its arguments, and must give an immutable result."""

    def __init__(self, derive: Callable[[Sources, _Subject], _Result]) -> None:
        self._derive = derive
        self._kept: dict[Hashable, tuple[dict[str, str | None], _Result]] = {}
        self._lock = threading.Lock()

    def of(self, sources: Sources, subject: _Subject) -> _Result:
        """`sources` is asked for the same files either way, those that are missing among them."""
        key = subject, sources.roots, sources.policy_file
        kept = self._kept.get(key)
        if kept and all(sources.text(path) == text for path, text in kept[0].items()):
            return kept[1]
        asked: dict[str, str | None] = {}

        def read(path: str) -> str | None:
            return asked.setdefault(path, sources.text(path))

        result = self._derive(Sources(read, sources.roots, sources.policy_file), subject)
        with self._lock:
            self._kept[key] = asked, result
            if len(self._kept) > KEPT:
                del self._kept[next(iter(self._kept))]
        return result
