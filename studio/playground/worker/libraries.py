"""Importing libraries ahead of a run, and knowing when that could change what the run does."""

import importlib
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from studio.playground.places import is_installed, project_file
from studio.playground.protocol import Stale

# The interpreter read its first modules before this one, and file times are coarse.
_STARTED = time.time() - 1


class Outdated(BaseException):
    def __init__(self, event: Stale) -> None:
        self.event = event


class Libraries:
    """The installed modules beyond those that every worker loads."""

    def __init__(self) -> None:
        self._basic = set(sys.modules)
        self._preloaded: set[str] | None = None
        self._variables: dict[str, str] = {}

    def preload(self, names: Iterable[str]) -> None:
        for name in names:
            # The run's own import will fail as this one did, and say so.
            with suppress(Exception, SystemExit):
                importlib.import_module(name)
        self._preloaded = {name.partition(".")[0] for name in sys.modules.keys() - self._basic}
        self._variables = dict(os.environ)

    def require_current(self, root: Path, import_roots: Iterable[str]) -> None:
        """Nothing loaded may have changed, be the project's, or be hidden by a file of its."""
        if self._preloaded is None:
            return
        importlib.invalidate_caches()
        files = [file for file in map(_file_of, list(sys.modules)) if file]
        folders = [folder for folder in sys.path if is_installed(Path(folder))]
        own = [str(root / folder) for folder in import_roots]
        if (
            any(map(_changed, [*files, *folders]))
            or any(project_file(root, file) for file in files if "-packages/" not in file)
            or any(
                getattr(PathFinder.find_spec(name, own), "origin", 0) for name in self._preloaded
            )
        ):
            raise Outdated(Stale("files"))

    def require_same_variables(self) -> None:
        """A project that sets a variable as it is imported may mean it for a library's import."""
        if self._preloaded and dict(os.environ) != self._variables:
            raise Outdated(Stale("variables"))

    def loaded(self) -> tuple[str, ...]:
        names = (name for name in list(sys.modules) if name not in self._basic)
        return tuple(name for name in names if is_installed(Path(_file_of(name) or "")))


def _file_of(name: str) -> str | None:
    # Not through the module's own lookup, which would load a lazy one.
    with suppress(AttributeError):
        file = object.__getattribute__(sys.modules.get(name), "__dict__").get("__file__")
        return file if isinstance(file, str) and os.path.isabs(file) else None  # noqa: PTH117
    return None


def _changed(file: str) -> bool:
    # The change time, which an installer or a copy can't set back.
    try:
        return os.stat(file).st_ctime >= _STARTED  # noqa: PTH116 - thousands of them
    except NotADirectoryError:
        return False  # It is in a zip file.
    except OSError:
        return True
