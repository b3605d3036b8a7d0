"""The registry in a project's `registry.toml`."""

from pathlib import Path
from typing import Any

from studio.runtime.config import LLMConfig, resolve_env_override
from studio.runtime.models.errors import RegistryError
from studio.runtime.models.registry import AgentAddress, Registry
from studio.runtime.settings_files import parse_toml, read_text

FILE_NAME = "registry.toml"
VERSION = 1

_MODEL_OPTIONS = ("temperature", "max_tokens", "max_concurrency", "provider_extra")
_TEXTS = {
    "models": ("model", "base_url", "api_key_env"),
    "prompts": ("text", "file"),
    "agents": ("url", "token_env"),
}


class FileRegistry(Registry):
    """An entry names the variable that holds its key, so that the file can be committed."""

    def __init__(self, path: str | Path = FILE_NAME) -> None:
        self.path = Path(path).absolute()

    def model(self, id: str) -> LLMConfig:
        entry = self.entry("models", id, "model", "base_url")
        key = self._secret(entry.pop("api_key_env", None), f"models.{id}")
        try:
            return LLMConfig(api_key=key, **entry)
        except (TypeError, ValueError) as error:
            raise self._wrong(f"models.{id}", str(error)) from None

    def prompt(self, id: str) -> str:
        entry = self.entry("prompts", id)
        if len(entry) != 1:
            raise self._wrong(f"prompts.{id}", "give either text or file.")
        return str(entry["text"]) if "text" in entry else _read(self.path.parent / entry["file"])

    def agent(self, id: str) -> AgentAddress:
        entry = self.entry("agents", id, "url")
        return AgentAddress(entry["url"], self._secret(entry.get("token_env"), f"agents.{id}"))

    def entry(self, kind: str, id: str, *required: str) -> dict[str, Any]:
        """One table, checked, with no variable read."""
        entries = self._document().get(kind, {})
        if id not in entries:
            known = ", ".join(list(entries)[:20]) or "none"
            raise RegistryError(f"{self.path.name} has no [{kind}.{id}]. Its {kind}: {known}.")
        entry, place = entries[id], f"{kind}.{id}"
        if not isinstance(entry, dict):
            raise self._wrong(place, "it must be a table.")
        allowed = _TEXTS[kind] + (_MODEL_OPTIONS if kind == "models" else ())
        for name, value in entry.items():
            if name not in allowed:
                raise self._wrong(place, f"{name!r} is not one of {', '.join(allowed)}.")
            if name in _TEXTS[kind] and not isinstance(value, str):
                raise self._wrong(place, f"{name} must be a string.")
        if missing := [name for name in required if not entry.get(name, "").strip()]:
            raise self._wrong(place, f"set {' and '.join(missing)}.")
        return entry

    def _document(self) -> dict[str, Any]:
        name, text = self.path.name, _read(self.path)
        try:
            document = parse_toml(text)
        except ValueError as error:
            raise RegistryError(f"{name} is not valid TOML: {error}.") from None
        if document.pop("version", VERSION) != VERSION:
            raise RegistryError(
                f"This release reads {name} with version = {VERSION}, in no quotes, not another."
            )
        for kind, entries in document.items():
            if kind not in _TEXTS or not isinstance(entries, dict):
                raise RegistryError(
                    f"{name} has {kind!r}, and takes only [models.ID], [prompts.ID], [agents.ID]."
                )
        return document

    def _secret(self, variable: str | None, place: str) -> str | None:
        if not variable:
            return None
        if value := resolve_env_override(variable, None, source_file=self.path):
            return value
        # Not the variable's name, which is the key itself when the two were mixed up.
        raise self._wrong(place, "the variable that it names for its key or token is not set.")

    def _wrong(self, place: str, problem: str) -> RegistryError:
        return RegistryError(f"[{place}] in {self.path.name}: {problem}")


def _read(path: Path) -> str:
    try:
        return read_text(path)
    except ValueError as error:
        raise RegistryError(str(error)) from None
