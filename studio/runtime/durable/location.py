"""Where the durable store is."""

import os
from pathlib import Path

from studio.runtime.durable.errors import StoreError

URL_VARIABLE = "STUDIO_DATABASE_URL"
DEFAULT_PATH = Path(".studio", "durable.db")


def database_path(database: str | os.PathLike[str] | None) -> Path:
    """The argument, else the variable, else the default. The file's folder is made."""
    source = URL_VARIABLE if database is None else "database"
    if database is None:
        database = os.environ.get(URL_VARIABLE, "").strip() or DEFAULT_PATH
    name = _file_named(os.fspath(database), source)
    # Resolved, so that all who use the file find each other's locks beside it.
    path = Path(name).expanduser().resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        ignore = path.with_name(".gitignore")
        if path.parent.name == DEFAULT_PATH.parent.name and not os.path.lexists(ignore):
            ignore.write_text("*\n", encoding="utf-8")
    except OSError as error:
        raise StoreError(
            f"Can't write to {path.parent}: {error.strerror}. Name another file in {source}."
        ) from None
    return path


def _file_named(text: str, source: str) -> str:
    scheme, separator, rest = text.partition("://")
    dialect = scheme.lower().partition("+")[0]
    if separator and dialect in ("postgres", "postgresql"):
        raise StoreError(
            f"{source} names PostgreSQL, and this release keeps tasks only in SQLite. Remove the "
            "setting, or use sqlite:///PATH."
        )
    name = rest.removeprefix("/") if separator else text
    is_url_of_file = dialect == "sqlite" and rest.startswith("/")
    # A libpq string such as `host=db dbname=app` must not become a file's name.
    if not (is_url_of_file if separator else "dbname=" not in text) or name in ("", ":memory:"):
        raise StoreError(f"{source} must name a file, as a path or as sqlite:///PATH.")
    return name
