"""Looking for keys that have the word `canary` in them."""

import base64
import re
import sqlite3
import zlib
from contextlib import closing, suppress

from studio.runtime.testing import ScriptedReply


def refusing(request):
    """As an endpoint does that quotes what it refuses."""
    scheme, _, given = request.headers["authorization"].partition(" ")
    login = base64.b64decode(given).decode() if scheme == "Basic" else ""
    return ScriptedReply(f"Incorrect API key provided: {given} {login} {request.path}", 401)


def leaks_in(data, encoded_key="canary"):
    data = data if isinstance(data, bytes) else data.encode()
    found = re.finditer(b"canary|" + re.escape(encoded_key.encode()), data)
    return [data[max(key.start() - 60, 0) : key.end() + 30] for key in found]


def contents_of(file):
    """Its bytes, and what is compressed or split over pages in them."""
    yield (data := file.read_bytes())
    if data.startswith(b"SQLite format"):
        with closing(sqlite3.connect(file)) as database:
            tables = database.execute("select name from sqlite_master where type = 'table'")
            for (table,) in tables.fetchall():
                yield repr(database.execute(f'select * from "{table}"').fetchall())
    elif data.startswith(b"flow-eval-studio journal"):
        for start in re.finditer(b"\x78\x01", data):
            with suppress(zlib.error):
                yield zlib.decompressobj().decompress(data[start.start() :])
