"""The one write path: check syntax, lock, compare checksums, record history, replace atomically.

`expected` is the checksum of the bytes that a change was made to, or `None` for a new file.
"""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from studio.store.errors import StoreError
from studio.workspace.errors import BadSyntax, Conflict, FileAccessFailed
from studio.workspace.files import SourceFile, require_size
from studio.workspace.project import STATE_FOLDER, Project
from studio.workspace.text import encode
from studio.workspace.writing import history
from studio.workspace.writing.history import Cause
from studio.workspace.writing.leftovers import temporary_beside, tidied
from studio.workspace.writing.syntax import check_syntax

LOCK_TIMEOUT_SECONDS = 30

_Change = tuple[SourceFile, str | None]


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    text: str
    expected: str | None


@dataclass(frozen=True, slots=True)
class Saved:
    file: SourceFile
    changed: bool


def save_text(project: Project, path: str, text: str, expected: str | None, cause: Cause) -> Saved:
    """Save `text` as typed, in the file's own encoding and line ends."""
    return save_all(project, [Edit(path, text, expected)], cause)[0]


def save_all(project: Project, edits: Sequence[Edit], cause: Cause) -> list[Saved]:
    """The same for several different files: all of them are saved, or none."""
    changes = [(_encoded(project, edit), edit.expected) for edit in edits]
    return _save(project, changes, cause) if changes else []


def _encoded(project: Project, edit: Edit) -> SourceFile:
    path = project.files.real_path(edit.path)
    current = project.files.find(path)
    # Should `current` be replaced meanwhile, the checksum is compared again under the lock.
    new = SourceFile(path, encode(path, edit.text, like=current.content if current else b""))
    return current if current and current.text == new.text else new


def restore(
    project: Project, version_id: int, expected: str | None, cause: Cause | None = None
) -> Saved:
    """Bring back a version's exact bytes. What they replace goes into history in turn."""
    _, old = history.read_version(project, version_id)
    new = SourceFile(project.files.real_path(old.path), old.content)
    require_restorable(version_id, new)
    return _save(project, [(new, expected)], cause or Cause(f"restoring version {version_id}"))[0]


def require_restorable(version_id: int, file: SourceFile) -> None:
    try:
        check_syntax(file.path, file.text)
    except BadSyntax as error:
        raise BadSyntax(
            f"Version {version_id} can't be restored, as its line {error.line} doesn't parse "
            f"({error.message}). `studio history show {version_id} --text` prints it."
        ) from None


def _save(project: Project, changes: Sequence[_Change], cause: Cause) -> list[Saved]:
    for new, _ in changes:
        require_size(new.path, len(new.content))
        check_syntax(new.path, new.text)
    with _locked(project), _failure_named(changes[0][0].path):
        olds = {n.path: _require_unchanged(project, n.path, checksum) for n, checksum in changes}
        if changed := [new for new, _ in changes if new != olds[new.path]]:
            _replace(project, changed, {new.path: olds[new.path] for new in changed}, cause)
            # The save has happened; the next one records these bytes if this can't.
            with suppress(StoreError, FileAccessFailed):
                history.record_written(project, *changed)
    return [Saved(new, changed=new != olds[new.path]) for new, _ in changes]


@contextmanager
def _locked(project: Project) -> Iterator[None]:
    lock = FileLock(project.state_file("write.lock"), timeout=LOCK_TIMEOUT_SECONDS)
    with _failure_named(f"{STATE_FOLDER}/write.lock"):
        try:
            lock.acquire()
        except Timeout:
            raise FileAccessFailed("Another Studio is still saving. Try again.") from None
    try:
        yield
    finally:
        _if_possible(lock.release)


@contextmanager
def _failure_named(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileAccessFailed(f"Can't write {path}: {error.strerror}.", file=path) from None


def _require_unchanged(project: Project, path: str, expected: str | None) -> SourceFile | None:
    current = project.files.find(path)
    if (current.checksum if current else None) != expected:
        what = "changed on disk" if current else "was deleted"
        raise Conflict(f"{path} {what} since it was read. Nothing was saved.", file=path)
    return current


def _replace(
    project: Project, news: list[SourceFile], olds: dict[str, SourceFile | None], cause: Cause
) -> None:
    """All are written beside their places first, so that only renames are left to fail."""
    targets = {new.path: project.files.locate(new.path) for new in news}
    staged = {path: temporary_beside(target) for path, target in targets.items()}
    spares = {new.path: temporary_beside(targets[new.path]) for new in news[:-1] if olds[new.path]}
    folders = {
        each for target in targets.values() for each in takewhile(_is_missing, target.parents)
    }
    with tidied(project, [*sorted(folders), *staged.values(), *spares.values()]):
        for new in news:
            target, old = targets[new.path], olds[new.path]
            with _failure_named(new.path):
                target.parent.mkdir(parents=True, exist_ok=True)
                _write_like(target, staged[new.path], new.content)
                if old and new.path in spares:
                    _write_like(target, spares[new.path], old.content)
        history.record_replaced(project, olds, cause)
        with ExitStack() as put_back:
            for path, old in olds.items():
                # Other editors don't take our lock, so look once more at the last moment.
                _require_unchanged(project, path, old.checksum if old else None)
                with _failure_named(path):
                    staged[path].replace(targets[path])
                if path in spares:
                    put_back.callback(_if_possible, partial(spares[path].replace, targets[path]))
                elif old is None:
                    put_back.callback(_if_possible, targets[path].unlink)
            put_back.pop_all()
    for folder in {each.parent for each in (*targets.values(), *folders)}:
        _sync_folder(folder)


def _write_like(target: Path, temporary: Path, content: bytes) -> None:
    """Make a file that can take the place of `target`, with its owner and mode."""
    old = target.stat() if target.exists() else None
    # A rename would replace a read-only file without complaint.
    if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(0, "the file is read-only")
    try:
        stream = temporary.open("xb")
    except PermissionError:
        raise PermissionError(0, "its folder is read-only") from None
    with stream:
        if old:
            with suppress(PermissionError):
                os.fchown(stream.fileno(), old.st_uid, old.st_gid)
            os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode))
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _is_missing(folder: Path) -> bool:
    return not folder.exists()


def _if_possible(tidy: Callable[[], object]) -> None:
    with suppress(OSError):
        tidy()


def _sync_folder(folder: Path) -> None:
    # Some file systems can't sync a folder. The file is in place by now, so that is no failure.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
