"""Addresses and settings, told from the credentials that must stay out of digests and records."""

import re
from urllib.parse import urlsplit, urlunsplit

_SECRET_NAME = re.compile(
    r"(api|access|secret|private)[_-]?(key|token)$|(^|[_-])(secret|password|credentials?)$"
    r"|(auth|bearer)[_-]?token$|^authorization$",
    re.IGNORECASE,
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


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
