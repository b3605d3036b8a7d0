"""The stores that hold a project's reviews. Finding and reading them makes and migrates nothing."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from studio.runtime.config import resolve_env_override
from studio.runtime.durable import StoreError
from studio.runtime.durable.inbox import Inbox
from studio.runtime.durable.location import DEFAULT_PATH, URL_VARIABLE, store_at
from studio.runtime.durable.sqlite import SqliteStore
from studio.workspace.errors import Refused
from studio.workspace.project import Project

PATIENCE_SECONDS = 8.0
"""Longer than PostgreSQL is given to connect, as its own message says more."""

T = TypeVar("T")
SourceKey: TypeAlias = Literal["project", "configured", "named"]


class Unusable(Refused):
    code = "store_error"


@dataclass(frozen=True, slots=True)
class Source:
    key: SourceKey
    name: str
    """It holds no password."""
    inbox: Inbox | None = None
    problem: str = ""
    """Why there is no `inbox`."""

    @contextmanager
    def opened(self) -> Iterator[Inbox]:
        if self.inbox is None:
            raise Unusable(self.problem)
        try:
            yield self.inbox
        except StoreError as error:
            raise Unusable(str(error)) from None
        except (ValidationError, SQLAlchemyError):
            # Their messages quote the row.
            raise Unusable(
                f"Can't read the reviews in {self.name}: one is damaged, or is of a later release."
            ) from None

    def start_reading(self, work: Callable[[Inbox], T]) -> Future[T]:
        """On a thread that nothing has to wait for, not even the program's exit."""
        future: Future[T] = Future()

        def read() -> None:
            try:
                with self.opened() as inbox:
                    result = work(inbox)
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(result)

        threading.Thread(target=read, name="inbox-reader", daemon=True).start()
        return future

    def read(self, work: Callable[[Inbox], T]) -> T:
        try:
            return self.start_reading(work).result(PATIENCE_SECONDS)
        except TimeoutError:
            raise Unusable(self.silence) from None

    @property
    def silence(self) -> str:
        return f"Can't use {self.name}: it gave no answer in {PATIENCE_SECONDS:g} seconds."


def project_source(project: Project) -> Source:
    """That of the Playground, and of an app that is started in the project's folder."""
    name, path = DEFAULT_PATH.as_posix(), project.root / DEFAULT_PATH
    if path.is_symlink() or path.parent.is_symlink():
        return Source("project", name, problem=f"{name} is behind a symbolic link. Remove that.")
    return Source("project", name, Inbox(SqliteStore(path)))


def find_sources(project: Project, database: str | None = None) -> list[Source]:
    """The project's own, the one that STUDIO_DATABASE_URL names, and `database`. Each once."""
    sources = [project_source(project)]
    try:
        if place := resolve_env_override(URL_VARIABLE, None, source_file=project.root / ".env"):
            sources.append(_source_at(project, "configured", place, URL_VARIABLE))
    except (OSError, ValueError) as error:
        sources.append(Source("configured", URL_VARIABLE, problem=str(error)))
    if database is not None:
        sources.append(_source_at(project, "named", database, "--database"))
    distinct: dict[str, Source] = {}
    for source in sources:
        distinct.setdefault(source.inbox.store.name if source.inbox else source.name, source)
    return list(distinct.values())


def _source_at(project: Project, key: SourceKey, place: str, setting: str) -> Source:
    try:
        store = store_at(place, setting, project.root)
        if key == "named" and isinstance(store, SqliteStore) and not store.path.exists():
            # Typed on a command line, a path is as likely to start from where its user is.
            nearer = store_at(place, setting)
            if not (isinstance(nearer, SqliteStore) and nearer.path.exists()):
                raise StoreError(f"There is no file {store.path}, which {setting} names.")
            store = nearer
    except (StoreError, ImportError) as error:
        return Source(key, setting, problem=str(error))
    except (OSError, RuntimeError, ValueError):
        return Source(key, setting, problem=f"{setting} names no file that can be opened.")
    return Source(key, store.name, Inbox(store))
