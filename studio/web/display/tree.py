"""The explorer's files, as folders."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from studio.workspace.files import is_case_file

SMALL_PROJECT = 30


@dataclass(frozen=True, slots=True)
class Folder:
    path: str
    name: str
    folders: tuple[Folder, ...]
    files: tuple[str, ...]
    starts_open: bool


def as_tree(paths: Sequence[str], important: Collection[str]) -> Folder:
    """Unless the project is small, only the folders that hold an important file start open."""
    sources = {path for path in paths if not is_case_file(path)}
    return _folder("", "", paths, important if len(sources) > SMALL_PROJECT else sources)


def _folder(path: str, name: str, paths: Sequence[str], important: Collection[str]) -> Folder:
    files: list[str] = []
    inside: dict[str, list[str]] = {}
    for each in paths:
        first, slash, _ = each.removeprefix(path).partition("/")
        (inside.setdefault(first, []) if slash else files).append(each)
    folders = [_folder(f"{path}{sub}/", sub, held, important) for sub, held in inside.items()]
    if name and not files and len(folders) == 1:
        (only,) = folders
        return Folder(only.path, f"{name}/{only.name}", only.folders, only.files, only.starts_open)
    return Folder(path, name, tuple(folders), tuple(files), any(p in important for p in paths))
