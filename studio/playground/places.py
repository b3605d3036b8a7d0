"""Telling the project's own source files from the libraries that it uses."""

import codecs
import hashlib
from functools import lru_cache
from pathlib import Path

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_OURS = Path(__file__).resolve().parent.parent


@lru_cache(maxsize=4096)
def project_file(root: Path, filename: str) -> str | None:
    """The project path of a file named in a traceback, if it is the project's."""
    if filename.startswith("<"):
        return None
    path = Path(filename).resolve()
    if not path.is_relative_to(root) or (path.is_relative_to(_OURS) and _OURS.is_relative_to(root)):
        return None
    relative = path.relative_to(root)
    return None if is_installed(relative) else relative.as_posix()


def text_digest(source: bytes) -> str:
    """The same for a file as any system checks it out."""
    text = source.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    return hashlib.sha256(text).hexdigest()


def is_installed(path: Path) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(path.parts)
