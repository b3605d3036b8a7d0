"""Which of a project's files Studio may touch, and reading them."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from studio.workspace.errors import FileAccessFailed, NotFound, PathNotAllowed, Refused, TooLarge
from studio.workspace.text import decode

MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_ENTRIES = 100_000
MAX_FOLDER_DEPTH = 64
SUFFIXES = (".py", ".toml", ".md", ".txt", ".prompt", ".jinja", ".jinja2", ".j2")
MANIFEST = "langgraph.json"
CASES_FOLDER = "cases"
_FOREIGN_FOLDERS = {"__pycache__", "node_modules", "site-packages", "dist-packages", "venv"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class SourceFile:
    path: str
    content: bytes

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def text(self) -> str:
        return decode(self.path, self.content)


@dataclass(frozen=True, slots=True)
class Listing:
    files: tuple[str, ...]
    folders: tuple[Path, ...]
    complete: bool
    links: frozenset[str]
    """Those of the files that are symbolic links."""


class Files:
    """A project's files, named by POSIX paths relative to its root."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def locate(self, path: str) -> Path:
        """The real place of `path`. Both the name and where its links lead must be allowed."""
        self._require_allowed(PurePosixPath(path), path)
        real = Path(os.path.realpath(named := self.root / path))
        if real == named:
            return real
        if not real.is_relative_to(self.root):
            raise PathNotAllowed(f"{path} leads out of the project.", file=path)
        self._require_allowed(PurePosixPath(real.relative_to(self.root)), path)
        return real

    def real_path(self, path: str) -> str:
        return self.locate(path).relative_to(self.root).as_posix()

    def find(self, path: str) -> SourceFile | None:
        real = self.locate(path)
        # Only a regular file: opening a pipe would never return.
        if not os.path.isfile(real):  # noqa: PTH113 - Path.is_file raises on an over-long name
            return None
        try:
            with real.open("rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise FileAccessFailed(f"Can't read {path}: {error.strerror}.", file=path) from None
        require_size(path, len(content))
        return SourceFile(path, content)

    def read(self, path: str) -> SourceFile:
        if file := self.find(path):
            return file
        raise NotFound(f"There is no file {path} in the project.", file=path)

    def peek(self, listed: str) -> bytes:
        """To search a path from `list`, which has checked it: `find` costs ten times as much."""
        place = self.root / listed
        with suppress(OSError):
            if place.is_file():
                with place.open("rb") as stream:
                    return stream.read(MAX_FILE_BYTES)
        return b""

    def has_checksum(self, path: str, checksum: str) -> bool:
        """False too for a file that is gone or can't be read."""
        try:
            return self.read(path).checksum == checksum
        except Refused:
            return False

    def list(self) -> Listing:
        files: list[str] = []
        folders: list[Path] = []
        links: set[str] = set()
        seen = 0
        for place, subfolders, names in os.walk(self.root):
            folder = Path(place)
            folders.append(folder)
            parts = folder.relative_to(self.root).parts
            deeper = subfolders if len(parts) < MAX_FOLDER_DEPTH else []
            subfolders[:] = [name for name in deeper if not _is_foreign(folder / name)]
            prefix = "".join(f"{part}/" for part in parts)
            for path in (prefix + name for name in names):
                if is_served(path) and path.isprintable():
                    if not os.path.islink(f"{self.root}/{path}"):  # noqa: PTH114 - Path is slower
                        files.append(path)
                    elif self._leads_to_file(path):
                        links.add(path)
            seen += len(names) + 1
            if seen > MAX_ENTRIES:
                break
        listed = tuple(sorted([*files, *links]))
        return Listing(listed, tuple(folders), seen <= MAX_ENTRIES, frozenset(links))

    def _leads_to_file(self, link: str) -> bool:
        try:
            return self.find(link) is not None
        except Refused:
            return False

    def _require_allowed(self, relative: PurePosixPath, path: str) -> None:
        if relative.is_absolute() or ".." in relative.parts or not str(relative).isprintable():
            raise PathNotAllowed(f"{path!r} is not a path inside the project.")
        if len(relative.parts) > MAX_FOLDER_DEPTH + 1:
            raise PathNotAllowed(f"This path is over {MAX_FOLDER_DEPTH} folders deep, the limit.")
        if any(_is_foreign(self.root / folder) for folder in relative.parents[:-1]):
            raise PathNotAllowed(f"{path} is in a hidden folder or an environment.", file=path)
        if not is_served(str(relative)):
            raise PathNotAllowed(
                f"Studio doesn't open {path}: only {', '.join(SUFFIXES)} files, {MANIFEST} "
                f"and the .json files in {CASES_FOLDER}/, and no hidden ones.",
                file=path,
            )


def is_served(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_known = name == MANIFEST or name.lower().endswith(SUFFIXES) or is_case_file(path)
    return is_known and not name.startswith(".")


def is_case_file(path: str) -> bool:
    """Whether it is taken for a case. One that is misplaced must be reported, not overlooked."""
    is_json = path.lower().endswith(".json") and not path.endswith(f"/{MANIFEST}")
    return is_json and path.startswith(f"{CASES_FOLDER}/")


def require_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{path} is over 2 MiB, the limit for a source file.", file=path)


def _is_foreign(folder: Path) -> bool:
    return (
        folder.name.startswith(".")
        or folder.name.lower() in _FOREIGN_FOLDERS
        or any(os.path.lexists(f"{folder}/{mark}") for mark in _ENVIRONMENT_MARKS)
    )
