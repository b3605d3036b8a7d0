"""One connection to PostgreSQL: reading its URL, opening it, and what it carries."""

import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Format
from sqlalchemy import Connection, StaticPool, create_engine

from studio.runtime.durable.errors import Fenced, StoreError

SCHEMA = "flow_eval_studio"
"""All of our tables are here, apart from an app's own `tasks` or LangGraph checkpoints."""

# Either end notices in about 25 s that the other's host has vanished.
_DEFAULTS = {
    "application_name": "flow-eval-studio",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
    "target_session_attrs": "read-write",
}
_SETTINGS = f"""
    SET search_path = {SCHEMA};
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '30s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 25000
"""


class Address:
    """A URL as libpq reads it. No part of one that can't be read is quoted."""

    def __init__(self, url: str, source: str) -> None:
        rest = url.partition("://")[2]
        try:
            given = conninfo_to_dict(f"postgresql://{rest}")
        except (psycopg.Error, UnicodeError):
            given = None
        # With a bare @ or / in a password, libpq takes the rest of it for a host, port or name.
        place = re.sub(r"^[^@/]*@", "", rest).partition("?")[0]
        if given is None or "@" in place or re.search(r"[^\d,]", str(given.get("port", ""))):
            raise StoreError(
                f"{source} can't be read as postgresql://USER:PASSWORD@HOST:PORT/NAME with libpq's "
                "options. In a password, write @ as %40, / as %2F and % as %25."
            )
        self.options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        host = ":".join(str(given[part]) for part in ("host", "port") if part in given)
        name = f" {given['dbname']}" if "dbname" in given else ""
        self.name = f"the PostgreSQL database{name}" + (f" at {host}" if host else "")


class Link:
    """It never connects again, so nothing is sent over it once its locks have gone."""

    def __init__(self, address: Address) -> None:
        self.turn = threading.RLock()
        """Threads take turns, a whole transaction at a time."""
        self._name = address.name
        self.raw = raw = psycopg.connect(**address.options, autocommit=True)
        self.close = weakref.finalize(self, raw.close)
        try:
            raw.execute(_SETTINGS)
            self._connection = create_engine(
                "postgresql+psycopg://",
                creator=lambda: raw,
                poolclass=StaticPool,
                pool_reset_on_return=None,
                isolation_level="AUTOCOMMIT",
                use_native_hstore=False,
                hide_parameters=True,
            ).connect()
        except BaseException:
            self.close()
            raise
        raw.adapters.register_dumper(str, _TextDumper)
        raw.adapters.register_loader("text", _TextLoader)
        raw.adapters.register_loader("text", _BinaryTextLoader)

    @contextmanager
    def used(self) -> Iterator[Connection]:
        with self.turn:
            try:
                if not self.raw.closed:
                    yield self._connection
                    return
            except Exception:
                if not self.raw.closed:
                    raise
        raise Fenced(f"The connection to {self._name} was lost.")


# PostgreSQL's text can't hold NUL, and a caller's id can. So NUL is stored as the bytes 1 3, and
# the byte 1 as 1 2.
class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.encode().replace(b"\1", b"\1\2").replace(b"\0", b"\1\3")


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return bytes(data).replace(b"\1\3", b"\0").replace(b"\1\2", b"\1").decode()


class _BinaryTextLoader(_TextLoader):
    format = Format.BINARY
