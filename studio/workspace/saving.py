"""The one write path: check syntax, lock, compare checksums, record history, replace atomically.

`expected` is the checksum of the bytes that a change was made to, or `None` for a new file.
"""

import os
import secrets
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from studio.store.errors import StoreError
from studio.workspace import history
from studio.workspace.errors import BadSyntax, Conflict, FileAccessFailed
from studio.workspace.files import SourceFile, require_size
from studio.workspace.history import Cause
from studio.workspace.project import Project
from studio.workspace.syntax import check_syntax
from studio.workspace.text import encode

LOCK_TIMEOUT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Saved:
    file: SourceFile
    changed: bool


def save_text(project: Project, path: str, text: str, expected: str | None, cause: Cause) -> Saved:
    """Save `text` as typed, in the file's own encoding and line ends."""
    path = project.files.real_path(path)
    current = project.files.find(path)
    # Should `current` be replaced meanwhile, the checksum is compared again under the lock.
    content = encode(path, text, like=current.content if current else b"")
    new = SourceFile(path, content)
    if current and current.text == new.text:
        new = current
    return _save(project, new, expected, cause)


def restore(
    project: Project, version_id: int, expected: str | None, cause: Cause | None = None
) -> Saved:
    """Bring back a version's exact bytes. What they replace goes into history in turn."""
    _, old = history.read_version(project, version_id)
    new = SourceFile(project.files.real_path(old.path), old.content)
    require_restorable(version_id, new)
    return _save(project, new, expected, cause or Cause(f"restoring version {version_id}"))


def require_restorable(version_id: int, file: SourceFile) -> None:
    try:
        check_syntax(file.path, file.text)
    except BadSyntax as error:
        raise BadSyntax(
            f"Version {version_id} can't be restored, as its line {error.line} doesn't parse "
            f"({error.message}). `studio history show {version_id} --text` prints it."
        ) from None


def _save(project: Project, new: SourceFile, expected: str | None, cause: Cause) -> Saved:
    require_size(new.path, len(new.content))
    check_syntax(new.path, new.text)
    try:
        with FileLock(project.state_file("write.lock"), timeout=LOCK_TIMEOUT_SECONDS):
            old = _require_unchanged(project, new.path, expected)
            if old == new:
                return Saved(new, changed=False)

            def before_replacing() -> None:
                history.record_replaced(project, new.path, old, cause)
                # Other editors don't take our lock, so look once more at the last moment.
                _require_unchanged(project, new.path, expected)

            _replace(project.files.locate(new.path), new.content, before_replacing)
            # The save has happened; the next one records these bytes if this can't.
            with suppress(StoreError):
                history.record_written(project, new)
    except Timeout:
        raise FileAccessFailed("Another Studio is still saving. Try again.") from None
    except OSError as error:
        message = f"Can't write {new.path}: {error.strerror}."
        raise FileAccessFailed(message, file=new.path) from None
    return Saved(new, changed=True)


def _require_unchanged(project: Project, path: str, expected: str | None) -> SourceFile | None:
    current = project.files.find(path)
    if (current.checksum if current else None) != expected:
        what = "changed on disk" if current else "was deleted"
        raise Conflict(f"{path} {what} since it was read. Nothing was saved.", file=path)
    return current


def _replace(target: Path, content: bytes, before_replacing: Callable[[], None]) -> None:
    old = target.stat() if target.exists() else None
    # A rename would replace a read-only file without complaint.
    if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(0, "the file is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".studio-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as stream:
            if old:
                with suppress(PermissionError):
                    os.fchown(stream.fileno(), old.st_uid, old.st_gid)
                os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode))
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        before_replacing()
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    # Some file systems can't sync a folder. The file is in place by now, so that is no failure.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
