"""The project's files as the caller supplies them, and the module names that lead to them."""

from __future__ import annotations

import keyword
import posixpath
import sys
from collections.abc import Callable, Iterable, Sequence

from graph_ir.errors import SourceError, error
from graph_ir.model import Location
from graph_ir.parsing import Source, parse

# A project file of the same name is never what an import of one of these is taken to mean.
_LIBRARIES = sys.stdlib_module_names | {
    "langchain_core",
    "langgraph",
    "llamon_agent",
    "pydantic",
    "typing_extensions",
}


class Sources:
    """One consistent view of a project: each file is asked for at most once.

    `read` gives a file's text, with LF line ends and no BOM, or `None` if there is no such file.
    `roots` are the folders that imports start from; the first that holds a file names its module.
    """

    def __init__(
        self,
        read: Callable[[str], str | None],
        roots: Iterable[str] = ("",),
        policy_file: str = "app/evaluation.py",
    ) -> None:
        self.roots = tuple(root.strip("/") if root != "." else "" for root in roots)
        self.policy_file = policy_file
        self._read = read
        self._texts: dict[str, str | None] = {}
        self._parsed: dict[str, Source] = {}

    def text(self, path: str) -> str | None:
        if path not in self._texts:
            self._texts[path] = self._read(path)
        return self._texts[path]

    def parse(self, path: str) -> Source:
        """The same tree each time, so that two readings can be compared by its nodes."""
        text = self.text(path)
        if text is None:
            message = f"There is no file {path} in the project. Check the path."
            raise SourceError(error("file_not_found", message, Location(path, 1)))
        if path not in self._parsed:
            self._parsed[path] = parse(path, text)
        return self._parsed[path]

    def with_text(self, path: str, text: str) -> Sources:
        """The same project, as it would be after one file changed."""
        changed = Sources(self.text, self.roots, self.policy_file)
        changed._texts[path] = text
        return changed

    def folders(self, importer: str, level: int, parts: Sequence[str]) -> tuple[str, ...]:
        """Where an import in this file may start from. Nowhere, if it names a library."""
        above = _ancestors(importer)
        if level:
            return above[level - 1 : level]
        if parts[0] in _LIBRARIES or tuple(parts[:2]) == ("studio", "runtime"):
            return ()
        # Scripts import their neighbours, and many projects put a parent folder on sys.path.
        return tuple(dict.fromkeys((*self.roots, *above)))

    def module_file(self, folders: Iterable[str], parts: Sequence[str]) -> str | None:
        for folder in folders:
            for path in module_paths(folder, parts):
                if self.text(path) is not None:
                    return path
        return None

    def module_name(self, path: str) -> str | None:
        return next(filter(None, (module_name(root, path) for root in self.roots)), None)


def module_paths(folder: str, parts: Sequence[str]) -> tuple[str, ...]:
    package = posixpath.join(folder, *parts, "__init__.py")
    return (package, posixpath.join(folder, *parts) + ".py") if parts else (package,)


def module_name(folder: str, path: str) -> str | None:
    """The dotted name that imports `path` from `folder`, if there is one."""
    prefix = posixpath.join(folder, "")
    if not path.startswith(prefix):
        return None
    parts = path.removeprefix(prefix).removesuffix(".py").removesuffix("/__init__").split("/")
    return ".".join(parts) if all(map(is_name, parts)) else None


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _ancestors(path: str) -> tuple[str, ...]:
    parts = path.split("/")
    return tuple("/".join(parts[:count]) for count in reversed(range(len(parts))))
