"""Earlier versions of the project's files."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

from sqlalchemy.orm import defer
from sqlmodel import Session, col, func, select

from studio.store.errors import StoreError
from studio.store.tables import FileVersion
from studio.workspace.errors import NotFound
from studio.workspace.files import SourceFile
from studio.workspace.project import Project

ChangeKind = Literal["text", "flow", "undo", "redo", "outside"]
"""`flow` is a patch of Studio's own making, and `text` a whole file that was saved or restored."""
_MAX_ID = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a version was replaced. `words` are for a person, and nothing depends on them."""

    words: str
    kind: ChangeKind = "text"
    wired_node: str | None = None
    """The node whose evaluation the change set, if it did."""


OUTSIDE_EDIT = Cause("an edit outside Studio", "outside")


@dataclass(frozen=True, slots=True)
class Version:
    id: int
    path: str
    checksum: str
    time: float
    replaced_by: Cause


def list_versions(
    project: Project, path: str | None = None, limit: int | None = None
) -> list[Version]:
    """Every earlier version, newest first."""
    when = func.coalesce(FileVersion.replaced_at, FileVersion.recorded_at)
    query = select(FileVersion).order_by(when.desc(), col(FileVersion.id).desc())
    query = query.options(defer(FileVersion.content))  # type: ignore[arg-type]
    if path:
        query = query.where(FileVersion.path == project.files.real_path(path))
    versions: list[Version] = []
    if not project.has_records:
        return versions
    with project.database.session() as session:
        for row in session.exec(query):
            if len(versions) == limit:
                break
            if row.replaced_at is not None or not project.files.has_checksum(
                row.path, row.checksum
            ):
                versions.append(_version(row))
    return versions


def list_changes(project: Project, paths: set[str], limit: int) -> list[tuple[Version, str]]:
    """Studio's latest saves to these files, oldest first: the version replaced, and the checksum of
    what replaced it."""
    if not project.has_records:
        return []
    query = select(FileVersion).options(defer(FileVersion.content))  # type: ignore[arg-type]
    query = query.where(col(FileVersion.path).in_(list(map(project.files.real_path, paths))))
    changes = []
    later: dict[str, str] = {}
    with project.database.session() as session:
        for row in session.exec(query.order_by(col(FileVersion.id).desc()).limit(limit)):
            if row.path in later and _cause(row).kind != "outside":
                changes.append((_version(row), later[row.path]))
            later[row.path] = row.checksum
    return sorted(changes, key=lambda change: change[0].time)


def read_version(project: Project, version_id: int) -> tuple[Version, SourceFile]:
    with project.database.session() as session:
        row = session.get(FileVersion, version_id) if 0 < version_id <= _MAX_ID else None
    if row is None:
        raise NotFound(f"History has no version {version_id}. See `studio history list`.")
    file = SourceFile(row.path, row.content)
    if file.checksum != row.checksum:
        raise StoreError(
            f"Version {version_id} is damaged in {project.database.path}. Try another."
        )
    return _version(row), file


def compare_version(
    project: Project, version_id: int
) -> tuple[Version, SourceFile, SourceFile | None]:
    """A version, its content, and the file as it is now."""
    version, old = read_version(project, version_id)
    return version, old, project.files.find(version.path)


def record_replaced(project: Project, olds: Mapping[str, SourceFile | None], cause: Cause) -> None:
    """Keep these, by their paths, as they are about to be replaced. They are on disk on return."""
    with project.database.session() as session:
        for path, old in olds.items():
            # If it has these bytes, Studio wrote them, or kept them for a save that then failed.
            row = _latest(session, path)
            if row and (old is None or row.checksum != old.checksum):
                if row.replaced_at is None:
                    _mark_replaced(row, row.recorded_at, OUTSIDE_EDIT)
                row = None
            if old:
                row = row or _row(old)
                _mark_replaced(row, time.time(), cause)
                session.add(row)


def record_written(project: Project, *new: SourceFile) -> None:
    """Keep what Studio wrote too, so that an outside edit can't lose it."""
    with project.database.session() as session:
        session.add_all(map(_row, new))


def _latest(session: Session, path: str) -> FileVersion | None:
    rows = select(FileVersion).where(FileVersion.path == path)
    return session.exec(rows.order_by(col(FileVersion.id).desc()).limit(1)).first()


def _row(file: SourceFile) -> FileVersion:
    return FileVersion(
        path=file.path, checksum=file.checksum, content=file.content, recorded_at=time.time()
    )


def _mark_replaced(row: FileVersion, when: float, cause: Cause) -> None:
    row.replaced_at, row.replaced_by = when, cause.words
    row.change_kind, row.wired_node = cause.kind, cause.wired_node


def _cause(row: FileVersion) -> Cause:
    if row.replaced_by is None:
        return OUTSIDE_EDIT
    return Cause(row.replaced_by, cast(ChangeKind, row.change_kind), row.wired_node)


def _version(row: FileVersion) -> Version:
    when = row.replaced_at or row.recorded_at
    return Version(row.id, row.path, row.checksum, when, _cause(row))
