"""Where the durable store is, and so which kind it is."""

import os
import re
from pathlib import Path

from studio.runtime.durable.errors import StoreError
from studio.runtime.durable.extras import require_extra
from studio.runtime.durable.store import Store
from studio.runtime.tracing.settings import traces_stay_local

URL_VARIABLE = "STUDIO_DATABASE_URL"
DEFAULT_PATH = Path(".studio", "durable.db")
PLAYGROUND_PATH = Path(".studio", "playground-tasks.db")
"""Stands in for a shared database, for an app that a flow makes while the Playground runs it."""

_POSTGRES_URL = re.compile(r"\s*postgres(ql)?(\+\w+)?://", re.IGNORECASE)
# A mistyped URL, or a libpq string such as `host=db dbname=app`, must not become a file's name.
_NO_FILE = re.compile(r"^(jdbc:)?postgres(ql)?(\+\w+)?:|\b(dbname|password)\s*=", re.IGNORECASE)


def configured_store(database: str | os.PathLike[str] | None) -> Store:
    """The argument, else the variable, else the default."""
    source = URL_VARIABLE if database is None else "database"
    if database is None:
        database = os.environ.get(URL_VARIABLE, "").strip() or DEFAULT_PATH
    if traces_stay_local() and _POSTGRES_URL.match(os.fspath(database)):
        database = PLAYGROUND_PATH
    return store_at(os.fspath(database), source)


def store_at(place: str, source: str, folder: Path = Path()) -> Store:
    """`source` is the setting to blame. A file is found from `folder`. Nothing is opened."""
    if _POSTGRES_URL.match(place):
        require_extra("postgres", "psycopg")
        from studio.runtime.durable.postgres import PostgresStore

        return PostgresStore(place.strip(), source)
    name = _file_named(place, source)
    from studio.runtime.durable.sqlite import SqliteStore

    # Resolved, so that all who use the file find each other's locks beside it.
    return SqliteStore((folder / Path(name).expanduser()).resolve(), source)


def _file_named(text: str, source: str) -> str:
    scheme, separator, rest = text.partition("://")
    name = rest.removeprefix("/") if separator else text
    is_url_of_file = scheme.lower().partition("+")[0] == "sqlite" and rest.startswith("/")
    if not (is_url_of_file if separator else not _NO_FILE.search(text)) or name in ("", ":memory:"):
        raise StoreError(
            f"{source} must name a file, as a path or as sqlite:///PATH, or a database, as "
            "postgresql://USER:PASSWORD@HOST/NAME."
        )
    return name
