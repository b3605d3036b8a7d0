"""Everything that is settled before a run starts: its request, command and environment."""

import json
import os
import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from studio.playground.claims import journal_path
from studio.playground.interpreter import Interpreter, project_interpreter
from studio.playground.protocol import Request
from studio.runtime.config import is_saved_for_another_url
from studio.runtime.hiding import Keys
from studio.runtime.nesting import is_too_deep
from studio.runtime.settings_files import UnreadableFile, read_dotenv
from studio.workspace.errors import BadSettings, InvalidInput, NotRunnable, TooLarge
from studio.workspace.flow import Flow
from studio.workspace.project import Project
from studio.workspace.settings import Settings

MAX_INPUT_BYTES = 1024 * 1024
MAX_INPUT_DEPTH = 64

# This must parse on any Python 3, and must not find `studio` in the project's folder.
_BOOT = """\
import sys
sys.path[:] = filter(None, sys.path)
try:
    from studio.playground.worker.main import main
except Exception as error:
    import json
    version = sys.version_info[:2]
    print(json.dumps({"kind": "unusable", "python_version": version, "error": str(error)}))
else:
    main()
"""
_STUDIO_ONLY = ("STUDIO_TOKEN", "STUDIO_DATABASE_URL")
_LANGSMITH_SWITCHES = [
    f"{prefix}_{name}"
    for prefix in ("LANGSMITH", "LANGCHAIN")
    for name in ("TRACING", "TRACING_V2")
]


@dataclass(frozen=True, slots=True)
class Setup:
    """How a worker for one flow is started."""

    graph: str
    root: Path
    interpreter: Interpreter
    folder: Path
    environment: dict[str, str] = field(repr=False)
    timeout_seconds: float
    keys: Keys = field(compare=False)
    """Hidden in all that the worker says. It may read those of `.env` that the shell overrides."""

    @property
    def command(self) -> list[str]:
        return [str(self.interpreter.path), "-u", "-c", _BOOT]


@dataclass(frozen=True, slots=True)
class Launch:
    setup: Setup
    typed: str
    request: Request
    previous: str | None = None
    """The run that was the chat's turn before."""
    rerun_of: str | None = None


def prepare_setup(
    project: Project, settings: Settings, flow: Flow, python: Interpreter | None = None
) -> Setup:
    saved = _project_variables(project, flow.home.env)
    return Setup(
        flow.name,
        project.root,
        python or project_interpreter(project.root, flow.home.folder),
        project.root / flow.home.folder,
        _environment(saved, settings),
        settings.run_timeout_seconds,
        Keys.among(saved, os.environ.copy()),
    )


def prepare_launch(
    project: Project, settings: Settings, flow: Flow, typed: str, python: Interpreter | None = None
) -> Launch:
    entry, at = flow.graph.entry, flow.graph.location
    if entry is None and flow.graph.is_server:
        raise NotRunnable(
            f"Nothing that Studio can start leads to this {flow.graph.kind}'s call first, so it "
            "can't be run. Make the call in a top-level function that takes no arguments.",
            file=at.file,
            line=at.line,
        )
    if entry is None:
        raise NotRunnable(
            f"No module-level name gives the flow {flow.name}, so it can't be run. Assign the "
            "compiled graph to one, or return it from a function that takes no arguments.",
            file=at.file,
            line=at.line,
        )
    run_id = secrets.token_hex(6)
    given, journal = read_input(typed), str(journal_path(project, run_id))
    request = Request(str(project.root), flow.roots, entry.file, entry.name, given, run_id, journal)
    request = replace(request, served=flow.graph.is_server)
    return Launch(prepare_setup(project, settings, flow, python), typed, request)


def read_input(typed: str) -> str | dict[str, JsonValue]:
    """What starts with `{` is a JSON object. Anything else is text."""
    text = require_size(typed, "input")
    if not text:
        raise InvalidInput("The input is empty. Give text, or a JSON object such as {}.")
    return cast("dict[str, JsonValue]", read_json(text, "input")) if text[0] == "{" else text


def require_size(typed: str, what: str) -> str:
    """The text, without a BOM or the blanks around it."""
    # Before the encoding, as standard input is cut at the limit, maybe inside a character.
    if len(typed.encode(errors="replace")) > MAX_INPUT_BYTES:
        raise TooLarge(f"The {what} is over 1 MiB, the limit for a run.")
    try:
        typed.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"The {what} is not valid UTF-8.") from None
    return typed.removeprefix("\ufeff").strip()


def read_json(text: str, what: str) -> JsonValue:
    try:
        value: JsonValue = json.loads(text, parse_constant=_refuse_constant)
        if is_too_deep(value, MAX_INPUT_DEPTH):
            raise RecursionError
    except RecursionError:
        raise TooLarge(f"The {what} is nested more than {MAX_INPUT_DEPTH} levels deep.") from None
    except ValueError as error:
        starts = f"starts with {text[0]} but " if text.startswith(("{", "[")) else ""
        raise InvalidInput(f"The {what} {starts}is not valid JSON: {error}.") from None
    return value


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")


def _environment(saved: dict[str, str], settings: Settings) -> dict[str, str]:
    """The shell's variables win over the project's, as they do with `load_dotenv()`."""
    environment = saved | dict(os.environ)
    url, key = (environment.get(f"JUDGE_{name}", "") for name in ("BASE_URL", "API_KEY"))
    if is_saved_for_another_url(saved, "JUDGE", url, key):
        environment["JUDGE_API_KEY"] = ""
    for name in _STUDIO_ONLY:
        environment.pop(name, None)
    if not settings.langsmith_tracing:
        environment |= dict.fromkeys(_LANGSMITH_SWITCHES, "false")
    return environment | {"PYTHONIOENCODING": "utf-8:backslashreplace"}


def _project_variables(project: Project, env: str | tuple[tuple[str, str], ...]) -> dict[str, str]:
    if not isinstance(env, str):
        return dict(env)
    try:
        values = read_dotenv(project.root / env)
    except UnreadableFile as error:
        raise BadSettings(str(error)) from None
    return {name: value for name, value in values.items() if value is not None}
