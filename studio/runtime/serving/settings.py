"""A server's settings, checked before anything is opened."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

TOKEN_VARIABLE = "STUDIO_AGENT_TOKEN"
MAX_REQUEST_BYTES = 10 * 2**20
RETENTION_DAYS = 30.0

Database: TypeAlias = str | os.PathLike[str] | None


@dataclass(frozen=True, slots=True)
class Settings:
    token: str | None = field(repr=False)
    database: Database = field(repr=False)
    task_retention_days: float | None
    max_request_bytes: int
    trace_metadata: Mapping[str, object]


def checked_settings(
    token: str | None,
    database: Database,
    task_retention_days: float | None,
    max_request_bytes: int,
    trace_metadata: Mapping[str, object] | None,
) -> Settings:
    if token is None:
        token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if task_retention_days is not None:
        require_positive("task_retention_days", task_retention_days)
    require_positive("max_request_bytes", max_request_bytes)
    metadata = dict(trace_metadata or {})
    return Settings(
        checked_token(token), database, task_retention_days, max_request_bytes, metadata
    )


def checked_token(token: object) -> str | None:
    if token is None:
        return None
    if not isinstance(token, str):
        raise TypeError(f"token must be a str, not {type(token).__name__}.")
    if not token.strip() or not all("!" <= character <= "~" for character in token.strip()):
        raise ValueError("A token is ASCII with no spaces, and not empty. For none, pass None.")
    return token.strip()


def require_positive(argument: str, number: object) -> None:
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise TypeError(f"{argument} must be a number, not {type(number).__name__}.")
    if not 0 < number < math.inf:
        raise ValueError(f"{argument} must be above 0 and finite, not {number}.")
