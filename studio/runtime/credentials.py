"""Telling credentials from settings, so that they stay out of digests and records."""

import re
from urllib.parse import urlsplit, urlunsplit

_SECRET_NAME = re.compile(
    r"(api|access|secret|private)[_-]?(key|token)$|(^|[_-])(secret|password|credentials?)$"
    r"|(auth|bearer)[_-]?token$|^authorization$",
    re.IGNORECASE,
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def without_credentials(url: str) -> str:
    """One spelling of an endpoint, without the user, password and query that may be secret."""
    parts = urlsplit(url.strip())
    host = parts.netloc.rpartition("@")[2].lower()
    host = host.removesuffix(":443" if parts.scheme == "https" else ":80")
    return urlunsplit((parts.scheme, host, parts.path.rstrip("/"), "", ""))


def shown_url(url: str | None) -> str | None:
    """None for what is no web address, and so may be a key in the wrong place."""
    try:
        return without_credentials(url) if url and "://" in url else None
    except ValueError:
        return None
