"""Finding an orchestrator's TOML as start-up would, and reading it with its line numbers."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from graph_ir import Diagnostic, Location
from graph_ir.declarations import Declaration, FilePath
from graph_ir.errors import error, warning
from studio.runtime.orchestrator.checks import OrchestratorConfigError
from studio.runtime.orchestrator.config import FILE_NAME, VERSION, parse_config
from studio.runtime.settings_files import MAX_BYTES
from studio.workspace.reading import Reading
from studio.workspace.settings import SETTINGS_FILE, project_path
from studio.workspace.toml_statements import KeyPath, Lines

CODE = "invalid_orchestrator"
MAX_LOCATED = 20


@dataclass(frozen=True)
class ConfigFile:
    path: str | None
    exists: bool = False
    unread: Diagnostic | None = None
    """Why nothing is known of what it holds."""
    problems: tuple[Diagnostic, ...] = ()
    document: Mapping[str, Any] = field(default_factory=dict)
    lines: Lines = field(default_factory=lambda: Lines(""))

    def place(self, *path: str | int) -> Location:
        return Location(self.path or "", self.lines.of(*path))

    def entries(self, table: str) -> Mapping[str, Any]:
        found = self.document.get(table)
        return found if isinstance(found, dict) else {}

    def declared(self, kind: str, table: object, *path: str | int) -> Declaration:
        """What is no table has been reported, and nothing more is known of it."""
        if not isinstance(table, dict):
            return Declaration(kind, self.place(*path), open=True)
        lines = {key: self.lines.of(*path, key) for key in table}
        return Declaration(kind, self.place(*path), table, lines)


def read_config(reading: Reading, call: Declaration, folder: str) -> ConfigFile:
    """`folder` is the one that the app is run in."""
    named, at = call.get("config"), call.place("config")
    if isinstance(named, str) and not posixpath.isabs(named):
        named = FilePath(named, anchored=False)
    if named is None:
        path = _nearest(reading, folder)
    elif isinstance(named, FilePath):
        path = project_path("" if named.anchored else folder, named.path)
    else:
        return _unknown("The file that config= names is not statically known.", at)
    if reading.exists(path):
        return _read(reading, path)
    if named is None or not named.anchored:
        beside = project_path(posixpath.dirname(at.file), named.path if named else FILE_NAME)
        if reading.exists(beside):
            return _unknown(f"Whether {beside} is read depends on where the app is started.", at)
    if named is None:
        return ConfigFile(path)
    if not reading.may_hold(path):
        return _unknown(f"config= names {path}, which is not a file that Studio opens.", at)
    missing = error(CODE, f"config= names {path}, and there is no such file.", at)
    return ConfigFile(path, unread=missing, problems=(missing,))


def _unknown(message: str, at: Location) -> ConfigFile:
    return ConfigFile(None, unread=warning("config_not_readable", message, at))


def _nearest(reading: Reading, start: str) -> str:
    folder = start
    while not reading.exists(path := project_path(folder, FILE_NAME)):
        if not folder or reading.exists(project_path(folder, SETTINGS_FILE)):
            return project_path(start, FILE_NAME)
        folder = posixpath.dirname(folder)
    return path


def _read(reading: Reading, path: str) -> ConfigFile:
    file, problem = reading.file(path), reading.problem(path)
    if file and len(file.content) > MAX_BYTES:
        problem = error(CODE, f"{path} is larger than 1 MiB.", Location(path, 1))
    elif file and not problem and not path.lower().endswith(".toml"):
        return _unknown(f"Studio reads {path} only if its name ends in .toml.", Location(path, 1))
    if problem or not file:
        return ConfigFile(path, True, problem, (problem,) if problem else ())
    document, lines = tomllib.loads(file.text), Lines(file.text)
    if not (first := _refusal(file.text, path)):
        return ConfigFile(path, True, None, (), document, lines)
    if (version := document.get("version", VERSION)) != VERSION or type(version) is not int:
        problem = error(CODE, first, Location(path, lines.of("version")))
        return ConfigFile(path, True, problem, (problem,))
    problems = []
    for message, key in _refusals(document, path):
        problems.append(error(CODE, message, Location(path, lines.of(*key))))
        if len(problems) == MAX_LOCATED:
            break
    return ConfigFile(path, True, None, tuple(problems), document, lines)


def _refusal(text: str, path: str) -> str | None:
    try:
        parse_config(text, path)
    except OrchestratorConfigError as refusal:
        return str(refusal).removeprefix(f"{path}: ")
    return None


def _refusals(document: Mapping[str, Any], path: str) -> Iterator[tuple[str, KeyPath]]:
    """Start-up stops at the first fault and gives no line, so it is shown one entry at a time."""
    from tomlkit import dumps  # A file with no fault is read without it.

    for table, entries in document.items():
        shell = {} if isinstance(entries, dict) else entries
        if message := _refusal(dumps({table: shell}), path):
            yield message, (table,)
        elif isinstance(entries, dict):
            for name, entry in entries.items():
                if message := _refusal(dumps({table: {name: entry}}), path):
                    detail = message[max(message.find(name), 0) + len(name) :].partition(": ")[2]
                    yield message, (table, name, *_blamed(entry, detail))


def _blamed(entry: object, detail: str) -> KeyPath:
    if isinstance(entry, list) and (rule := re.match(r"rule (\d+): ", detail)):
        index = int(rule[1]) - 1
        return (index, *_blamed(entry[index], detail[rule.end() :]))
    key = first_named(entry, detail) if isinstance(entry, dict) else None
    if isinstance(entry, dict) and key and detail.startswith(f"{key}: "):
        return (key, *_blamed(entry[key], detail.removeprefix(f"{key}: ")))
    return () if key is None else (key,)


def first_named(settings: Mapping[str, object], message: str) -> str | None:
    """The setting that a refusal is about: it names that one before any other."""
    named = ((re.search(rf"(?<!\w){re.escape(key)}(?!\w)", message), key) for key in settings)
    found = [(match.start(), -len(key), key) for match, key in named if match]
    return min(found)[2] if found else None
