"""Ways in which a SQLite file comes to be unusable, and what a message must then say."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path


def _run(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def _noise(size):
    return random.Random(0).randbytes(size)


def garbage(path):
    path.write_bytes(_noise(10_000))


def truncated(path):
    path.write_bytes(path.read_bytes()[:-6_000])


def inner_page(path):
    """The last index's, which nearly no command reads."""
    with closing(sqlite3.connect(path)) as connection:
        (page,) = connection.execute("SELECT max(rootpage) FROM sqlite_master").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(_noise(4096))


def foreign(path):
    """Another program that uses Alembic may name its revisions as we do."""
    path.unlink()
    _run(path, "CREATE TABLE alembic_version AS SELECT '0001' AS version_num")


def unversioned(path):
    _run(path, f"DELETE FROM {'alembic' if path.name == 'studio.db' else 'durable'}_version")


def newer(path):
    """With the change still in its log, as when that release was killed."""
    column = (
        "alembic_version SET version_num"
        if path.name == "studio.db"
        else "durable_version SET version"
    )
    live = Path(shutil.copy(path, path.with_name("live")))
    with closing(sqlite3.connect(live)) as connection:
        connection.executescript(f"UPDATE {column} = 9999")
        shutil.copy(f"{live}-wal", f"{path}-wal")
    live.unlink()


DAMAGES = {
    garbage: "is damaged",
    truncated: "is damaged",
    inner_page: "is damaged",
    unversioned: "is damaged",
    foreign: "not a Studio database|another program's database",
    newer: "9999.*Upgrade",
}
