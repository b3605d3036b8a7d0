"""`[tool.studio]` in the project's `pyproject.toml`."""

import posixpath
import tomllib
from collections.abc import Callable
from dataclasses import dataclass

from studio.workspace.errors import BadSettings

SETTINGS_FILE = "pyproject.toml"


@dataclass(frozen=True, slots=True)
class Settings:
    graph: str | None = None
    policy: str | None = None
    samples: tuple[str, ...] = ()
    run_timeout_seconds: float = 600.0
    langsmith_tracing: bool = False
    min_valid_share: float = 1.0


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_seconds(value: object) -> bool:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and 0 < value < 1e300  # type: ignore[operator]


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


_RULES: dict[str, tuple[Callable[[object], bool], str]] = {
    "graph": (_is_text, 'a path, such as "app/graph.py" or "app/graph.py:graph"'),
    "policy": (_is_text, 'a path, such as "app/evaluation.py"'),
    "samples": (_is_texts, "a list of strings"),
    "run_timeout_seconds": (_is_seconds, "a positive number"),
    "langsmith_tracing": (lambda value: isinstance(value, bool), "true or false"),
    "min_valid_share": (_is_share, "a number from 0 to 1"),
}


def parse_settings(text: str) -> Settings:
    """Read the settings from the text of a `pyproject.toml` that is valid TOML."""
    tools = tomllib.loads(text).get("tool", {})
    table = tools.get("studio", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise _mistake(text, "studio", "tool.studio must be a table.")
    values = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in _RULES:
            known = ", ".join(_RULES)
            raise _mistake(text, key, f"[tool.studio] has no setting {key!r}. It knows {known}.")
        is_valid, expectation = _RULES[name]
        if not is_valid(value):
            raise _mistake(text, key, f"[tool.studio] {key} must be {expectation}.")
        values[name] = tuple(value) if isinstance(value, list) else value
    if "policy" in values:
        values["policy"] = project_path("", str(values["policy"]))
    return Settings(**values)  # type: ignore[arg-type]


def project_path(base: str, written: str) -> str:
    """A path as people write one in a config file, made relative to the project's root."""
    path = posixpath.normpath(posixpath.join(base, written.strip().replace("\\", "/")))
    return "" if path == "." else path


def line_of(text: str, fragment: str, after: str = "") -> int:
    """The first line that holds `fragment`: TOML and JSON parsers don't keep positions."""
    offset = text.find(fragment, max(text.find(after), 0))
    return text.count("\n", 0, max(offset, 0)) + 1


def _mistake(text: str, key: str, message: str) -> BadSettings:
    return BadSettings(message, file=SETTINGS_FILE, line=line_of(text, key, after="tool.studio"))
