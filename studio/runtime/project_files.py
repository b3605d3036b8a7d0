"""Finding the running project's own files."""

import sys
from pathlib import Path, PurePath

_ROOT_MARKS = ("pyproject.toml", ".git")


def nearest_file(name: str, start: Path) -> Path | None:
    """The file of that name in `start` or above it, no higher than the project's root."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / name).is_file():
            return folder / name
        if any((folder / mark).exists() for mark in _ROOT_MARKS):
            break
    return None


def portable(path: PurePath) -> PurePath:
    """A path inside a project as it is in any checkout: from the project's root."""
    for folder in (path, *path.parents) if path.is_absolute() else ():
        if any(Path(folder, mark).exists() for mark in (*_ROOT_MARKS, "langgraph.json")):
            return path.relative_to(folder)
    return path


def running_folders() -> list[Path]:
    """Where a project's files may be: the working folder, then the main script's."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    return [Path.cwd(), *([Path(script).parent] if script else [])]
