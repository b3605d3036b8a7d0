"""Telling the project's own source files from the libraries that it uses."""

import codecs
import hashlib
from functools import lru_cache
from pathlib import Path

_CHUNK_BYTES = 2**20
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


def file_digests(path: Path) -> tuple[str, str]:
    """The SHA-256 of its bytes, and its `text_digest`. A flow's data may not fit in memory."""
    exact, text = hashlib.sha256(), hashlib.sha256()
    with path.open("rb") as file:
        start, pending = codecs.BOM_UTF8, b""
        while chunk := file.read(_CHUNK_BYTES):
            exact.update(chunk)
            chunk, start = pending + chunk.removeprefix(start), b""
            pending = b"\r" if chunk.endswith(b"\r") else b""
            text.update(chunk.removesuffix(pending).replace(b"\r\n", b"\n"))
        text.update(pending)
    return exact.hexdigest(), text.hexdigest()


def is_installed(path: Path) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(path.parts)
