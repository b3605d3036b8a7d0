"""Noticing edits made outside Studio."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from watchfiles import watch

from studio.workspace.files import is_served
from studio.workspace.project import DATABASE_NAME, STATE_FOLDER, Project

_DATABASE_LOG = f"{DATABASE_NAME}-wal"


@dataclass(frozen=True, slots=True)
class Changes:
    files: frozenset[str] | None
    """`None` when any file may have changed."""
    records: bool = False
    """Whether the database changed, perhaps in another Studio process."""
    tokens: bool = False
    """Whether a chat's reply has grown."""
    trial: bool = False
    """Whether the trial of a draft policy has got further."""
    reviews: bool = False
    """Whether anything in the review inbox has changed."""


def watch_project(project: Project, stop: threading.Event) -> Iterator[Changes]:
    """Yield changes until `stop` is set. The first says that watching has begun."""
    while not stop.is_set() and project.root.is_dir():
        try:
            yield from _watch_folders(project, stop)
        except FileNotFoundError:
            stop.wait(0.1)  # A folder went away between listing and watching it.


def records_mark(project: Project) -> tuple[int, int] | None:
    """It differs once the database has been written to. `None` if there is no telling."""
    try:
        log = (project.root / STATE_FOLDER / _DATABASE_LOG).stat()
    except OSError:
        return None
    return log.st_mtime_ns, log.st_size


def _watch_folders(project: Project, stop: threading.Event) -> Iterator[Changes]:
    """Watch today's folders one by one, which keeps environments out, until that set changes."""
    folders = _folders(project)
    batches = watch(
        *folders,
        recursive=False,
        watch_filter=None,
        stop_event=stop,
        debounce=200,
        step=25,
        rust_timeout=100,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    for index, batch in enumerate(batches):
        places = {Path(place) for _, place in batch}
        if not folders.isdisjoint(places):
            return
        if (index == 0 or any(map(Path.is_dir, places))) and _folders(project) != folders:
            return
        own = (place for place in places if place.parent != project.root / STATE_FOLDER)
        paths = (place.relative_to(project.root).as_posix() for place in own)
        files = frozenset(filter(is_served, paths))
        records = any(place.name == _DATABASE_LOG for place in places)
        # A `.env` is in no list of files, and yet the status bar follows it.
        if index == 0 or any(place.name == ".env" for place in places):
            yield Changes(None, records=True)
        elif files or records:
            yield Changes(files, records)


def _folders(project: Project) -> set[Path]:
    return set(filter(Path.is_dir, [*project.files.list().folders, project.root / STATE_FOLDER]))
