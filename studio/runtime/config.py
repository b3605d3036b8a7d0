"""Which model to call, and settings that the environment may override."""

import json
import logging
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from studio.runtime.bounded_json import JsonValue
from studio.runtime.credentials import is_secret_name, shown_url
from studio.runtime.project_files import nearest_file, running_folders
from studio.runtime.settings_files import read_dotenv

__all__ = ["LLMConfig", "resolve_env_override"]

logger = logging.getLogger("studio.runtime.config")

_T = TypeVar("_T")
_OURS_TO_SEND = ("messages", "model", "n", "stream")
_NAMES_A_TOKEN = re.compile(r"(^|[_-])(key|token|auth|cookie|signature)$|headers$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True, repr=False)
class LLMConfig:
    """A model on an OpenAI-compatible endpoint, or the `id` of one in the registry.

    `provider_extra` is added to the body of each request. Blank text counts as not set.
    """

    model: str | None = None
    base_url: str | None = None
    api_key: str | None = None
    temperature: float | None = None
    provider_extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    id: str | None = None
    max_tokens: int | None = None
    max_concurrency: int | None = None
    env_prefix: str | None = None
    """Whose variables, such as JUDGE_MODEL, are read when it is called with no model or URL."""

    def __post_init__(self) -> None:
        for name in ("model", "base_url", "api_key", "id", "env_prefix"):
            object.__setattr__(self, name, _text(name, getattr(self, name)))
        for name in ("max_tokens", "max_concurrency"):
            count = getattr(self, name)
            if count is not None and (type(count) is not int or count < 1):
                raise ValueError(f"{name} must be a whole number from 1 up, or None.")
        object.__setattr__(self, "temperature", _temperature(self.temperature))
        object.__setattr__(self, "provider_extra", _extra(self.provider_extra))
        if self.id and (self.model or self.base_url or self.api_key):
            raise ValueError(
                "With a registry id, the registry gives the model, base URL and key. Pass id, or "
                "those, and not both."
            )

    @classmethod
    def from_env(
        cls, prefix: str = "JUDGE", *, source_file: str | Path | None = None, **fields: Any
    ) -> Self:
        """Read PREFIX_MODEL, PREFIX_BASE_URL and PREFIX_API_KEY, or else PREFIX_MODEL_ID.

        `fields` win over the variables. The key is taken only along with its own base URL.
        """

        def read(name: str) -> str | None:
            value = resolve_env_override(f"{prefix}_{name}", None, source_file=source_file)
            if name == "API_KEY":
                return _key_for(read("BASE_URL") or "", value, prefix, source_file)
            return value

        return cls(env_prefix=prefix, **fields_from(read, fields))

    def describe(self) -> dict[str, JsonValue]:
        """The fields that can change a reply, and nothing secret."""
        return {
            "id": self.id,
            "model": self.model,
            "base_url": shown_url(self.base_url),
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "provider_extra": _without_secrets(dict(self.provider_extra)),
        }

    def __repr__(self) -> str:
        shown = {name: value for name, value in self.describe().items() if value not in (None, {})}
        return f"LLMConfig({', '.join(f'{name}={value!r}' for name, value in shown.items())})"


def resolve_env_override(
    name: str, default: _T, *, source_file: str | Path | None = None
) -> str | _T:
    """The environment variable `name`, or `default` if it is unset or blank.

    With `source_file=__file__`, the project's `.env` supplies a variable that is unset.
    """
    value = os.environ.get(name)
    if value is None and source_file is not None:
        value = _dotenv(Path(source_file).parent).get(name)
    return (value or "").strip() or default


def fields_from(read: Callable[[str], str | None], given: Mapping[str, Any]) -> dict[str, Any]:
    """Complete a config's fields. `read` gives a variable by its name without the prefix."""
    fields = {name: value for name, value in given.items() if value not in (None, "")}
    if "id" in fields:
        return fields
    model, url = fields.get("model") or read("MODEL"), read("BASE_URL")
    if not model and not fields.keys() & {"base_url", "api_key"} and (id := read("MODEL_ID")):
        return fields | {"id": id}
    if url and "api_key" not in fields and _same(url, fields.setdefault("base_url", url)):
        fields["api_key"] = read("API_KEY")
    return fields | {"model": model}


def _dotenv(folder: Path) -> Mapping[str, str | None]:
    path = nearest_file(".env", folder)
    return read_dotenv(path) if path else {}


def _key_for(url: str, key: str | None, prefix: str, source_file: str | Path | None) -> str | None:
    folders = [*([Path(source_file).parent] if source_file else []), *running_folders()]
    if key and any(is_saved_for_another_url(_dotenv(each), prefix, url, key) for each in folders):
        logger.warning("%s_API_KEY is not sent: .env sets it for another base URL.", prefix)
        return None
    return key


def is_saved_for_another_url(
    saved: Mapping[str, str | None], prefix: str, url: str, key: str
) -> bool:
    """Overriding the URL of a `.env` file must not take that file's key to the new endpoint."""
    saved_url, saved_key = (
        (saved.get(f"{prefix}_{name}") or "").strip() for name in ("BASE_URL", "API_KEY")
    )
    return bool(saved_url) and saved_key == key.strip() and not _same(saved_url, url.strip())


def _same(url: str, other: str) -> bool:
    return url == other or (shown_url(url) is not None and shown_url(url) == shown_url(other))


def _text(name: str, value: object) -> str | None:
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{name} must be a string or None, not {type(value).__name__}.")
    return (value or "").strip() or None


def _temperature(value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e300:
        raise ValueError("temperature must be a number from 0 up, or None.")
    return float(value)


def _extra(extra: object) -> dict[str, JsonValue]:
    try:
        copy = json.loads(json.dumps({} if extra is None else extra, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        copy = None
    if not isinstance(copy, dict):
        raise TypeError("provider_extra must be a dict of JSON values.")
    if taken := [name for name in _OURS_TO_SEND if name in copy]:
        raise ValueError(f"provider_extra can't set {taken[0]!r}.")
    return copy


def _without_secrets(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {
            name: _without_secrets(item)
            for name, item in value.items()
            if not (is_secret_name(name) or _NAMES_A_TOKEN.search(name))
        }
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    if isinstance(value, str) and value.startswith(("http://", "https://")):
        return shown_url(value)
    return value
