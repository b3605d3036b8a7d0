"""A project folder: its files, and Studio's own state beside them."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from studio.workspace.errors import FileAccessFailed, NotFound, PathNotAllowed
from studio.workspace.files import Files

if TYPE_CHECKING:
    from studio.store.database import Database

STATE_FOLDER = ".studio"
DATABASE_NAME = "studio.db"


class Project:
    """Opening a project writes nothing: `.studio/` appears when it is first needed."""

    def __init__(self, root: Path, graph_file: Path | None = None) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))  # noqa: PTH111 - never raises
        if not self.root.is_dir():
            raise NotFound(f"{root} is not a folder. Name the project's folder with --project.")
        self.files = Files(self.root)
        self.graph_file = self.files.read(self.relative(graph_file)).path if graph_file else None
        self._database: Database | None = None
        self._opening = threading.Lock()

    def relative(self, path: Path) -> str:
        """The project path of a file as a user typed it: from the root, or from where they are."""
        for base in (self.root, Path.cwd()):
            place = Path(os.path.realpath(base / path.parent), path.name)
            if place.is_relative_to(self.root) and os.path.lexists(place):
                return place.relative_to(self.root).as_posix()
        return path.as_posix()

    def state_file(self, name: str) -> Path:
        """A place in `.studio/`, which is made if need be and which Git ignores."""
        folder = self.root / STATE_FOLDER
        ignore = folder / ".gitignore"
        # A cloned project could bring links that point our writes at other files.
        for place in (folder, ignore, folder / name):
            if place.is_symlink():
                raise PathNotAllowed(f"{place} is a symbolic link. Remove it to use Studio here.")
        try:
            folder.mkdir(exist_ok=True)
            # An empty one is what a full disk or a kill left.
            if not (ignore.exists() and ignore.stat().st_size):
                ignore.write_text("*\n", encoding="utf-8")
        except OSError as error:
            raise FileAccessFailed(f"Can't write to {folder}: {error.strerror}.") from None
        return folder / name

    @property
    def has_records(self) -> bool:
        """Asked before a read, so that looking at a project creates nothing in it."""
        return (self.root / STATE_FOLDER / DATABASE_NAME).exists()

    @property
    def database(self) -> Database:
        from studio.store.database import Database  # Looking at a flow needs no SQLAlchemy.

        with self._opening:
            if self._database and self._database.is_stale:
                self._database.close()
                self._database = None
            if self._database is None:
                lock = self.state_file("schema.lock")
                self._database = Database(self.state_file(DATABASE_NAME), lock)
            return self._database

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._database:
            self._database.close()
