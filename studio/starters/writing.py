"""Writing a starter project into a folder."""

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from studio.workspace.errors import FileAccessFailed, InvalidInput, NameTaken

DEMO = Path(__file__).with_name("demo")
_MARK = ".studio-demo"
_HARMLESS = {".git", ".DS_Store", ".venv"}


def write_demo(folder: Path) -> bool:
    """Write the demo, unless `folder` already holds it. Return whether anything was written.

    A demo that is there is left whole: a file that its owner deleted stays deleted.
    """
    try:
        if (folder / _MARK).exists() or (folder / "app" / "graph.py").exists():
            return False
        if folder.exists() and _holds_files(folder):
            raise InvalidInput(
                f"{folder} holds other files. Name a new or empty folder for the demo, or open "
                "this one with `studio open`."
            )
        for source in sorted(DEMO.rglob("*")):
            if source.is_file() and "__pycache__" not in source.parts:
                target = folder / source.relative_to(DEMO)
                target.parent.mkdir(parents=True, exist_ok=True)
                # Contents only: an installed package's files may be read-only.
                shutil.copyfile(source, target)
        (folder / _MARK).write_text("1\n", encoding="utf-8")
    except OSError as error:
        raise FileAccessFailed(f"Can't write the demo to {folder}: {error.strerror}.") from None
    return True


def require_vacant(folder: Path) -> None:
    with _failures_named(folder):
        # Both, as `missing/../here` doesn't exist and yet leads to a folder that does.
        target = Path(os.path.realpath(folder))
        exists = os.path.lexists(folder) or os.path.lexists(target)
        if exists and (not target.is_dir() or _holds_files(target)):
            raise NameTaken(
                f"{folder} already exists, and a starter never overwrites. Name a new or empty "
                "folder."
            )


def write_project(folder: Path, files: Mapping[str, str]) -> None:
    """Write all of the files, by their paths in a new or empty folder, or else none of them."""
    require_vacant(folder)
    with _failures_named(folder):
        target = Path(os.path.realpath(folder))
        base = next(each for each in (target, *target.parents) if os.path.lexists(each))
        # On the same file system, so that a new folder appears whole, by one rename.
        with TemporaryDirectory(prefix=".studio-new-", dir=base) as stage:
            for name, text in files.items():
                file = Path(stage, target.relative_to(base), name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
            _move_entries(Path(stage), base)


def _move_entries(source: Path, target: Path) -> None:
    with ExitStack() as undo:
        for entry in sorted(source.iterdir()):
            if os.path.lexists(target / entry.name):
                raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
            undo.callback(entry.rename(target / entry.name).rename, entry)
        undo.pop_all()


def _holds_files(folder: Path) -> bool:
    return any(entry.name not in _HARMLESS for entry in folder.iterdir())


@contextmanager
def _failures_named(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileAccessFailed(f"Can't write the project to {folder}: {error.strerror}.") from None
