"""What a save makes beside the project's files, noted first, in case the save is killed.

Only whoever holds the write lock may use this, as a note is then never of a living save.
"""

import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from studio.workspace.errors import FileAccessFailed
from studio.workspace.project import Project

_NOTE = "saving.txt"
_TEMPORARY = re.compile(r"\.studio-[0-9a-f]{16}\.tmp")


def temporary_beside(target: Path) -> Path:
    return target.with_name(f".studio-{secrets.token_hex(8)}.tmp")


@contextmanager
def tidied(project: Project, places: Sequence[Path]) -> Iterator[None]:
    """`places` are the folders, outermost first, and the temporary files that the block makes.

    Afterwards the files are removed, and so are the folders that stayed empty.
    """
    note = project.state_file(_NOTE)
    try:
        _replace_note(project.root, note, places)
        yield
    finally:
        if _remove(project.root, places):
            with suppress(OSError):
                note.unlink()


def _replace_note(root: Path, note: Path, places: Sequence[Path]) -> None:
    try:
        if note.exists():
            _remove(root, [root / os.fsdecode(name) for name in note.read_bytes().split(b"\0")])
        note.write_bytes(b"\0".join(bytes(place.relative_to(root)) for place in places))
    except OSError as error:
        raise FileAccessFailed(f"Can't write to {note.parent}: {error.strerror}.") from None


def _remove(root: Path, places: Sequence[Path]) -> bool:
    """Whether every temporary file is gone."""
    for place in reversed(places):
        # A cloned project could bring a note of its own.
        if root in Path(os.path.realpath(place)).parents:
            with suppress(OSError):
                place.unlink() if _TEMPORARY.fullmatch(place.name) else place.rmdir()
    return not any(_TEMPORARY.fullmatch(each.name) and os.path.lexists(each) for each in places)
