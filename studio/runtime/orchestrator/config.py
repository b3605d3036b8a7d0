"""Reading `orchestrator.toml`."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from studio.runtime.config import LLMConfig
from studio.runtime.orchestrator.checks import (
    OrchestratorConfigError,
    checked_name,
    checked_names,
    require_known,
)
from studio.runtime.orchestrator.completion.gate import CompletionGate
from studio.runtime.orchestrator.executor import AgenticExecutor
from studio.runtime.orchestrator.policy import VerificationLoop
from studio.runtime.orchestrator.rules import Rule
from studio.runtime.project_files import nearest_file, running_folders
from studio.runtime.serving.client import AgentClient
from studio.runtime.settings_files import UnreadableFile, parse_toml, read_text

FILE_NAME = "orchestrator.toml"
VERSION = 1

_TOP_KEYS = ("version", "agents", "agentic", "rules", "verification")
_ONLY_IN_CODE = ("name", "llm", "controller", "when", "judge_llm")

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class OrchestratorConfig:
    source: str = FILE_NAME
    """What messages call the file."""
    agents: Mapping[str, str] = field(default_factory=dict)
    programs: Mapping[str, AgenticExecutor] = field(default_factory=dict)
    rules: Mapping[str, Sequence[Rule]] = field(default_factory=dict)
    """By workflow, as `verification` is."""
    verification: Mapping[str, VerificationLoop] = field(default_factory=dict)


def load_config(config: str | os.PathLike[str] | None) -> OrchestratorConfig:
    """The named file, else the project's, else no settings."""
    found = filter(None, (nearest_file(FILE_NAME, folder) for folder in running_folders()))
    path = next(found, None) if config is None else Path(config)
    if path is None:
        return OrchestratorConfig()
    try:
        return parse_config(read_text(path), str(path))
    except UnreadableFile as error:
        raise OrchestratorConfigError(str(error)) from None


def parse_config(text: str, source: str = FILE_NAME) -> OrchestratorConfig:
    """Check all that the file alone can show. How it fits the code is checked at start-up."""
    try:
        document = parse_toml(text)
    except ValueError as error:
        raise OrchestratorConfigError(f"{source} is not valid TOML: {error}") from None
    version = document.get("version", VERSION)
    if type(version) is not int:
        raise OrchestratorConfigError(
            f"{source}: version is a whole number with no quotes, as in version = {VERSION}."
        )
    if version != VERSION:
        raise OrchestratorConfigError(
            f"{source} has version {version}, and this release reads version {VERSION}. If it "
            "is newer, upgrade Flow Eval Studio."
        )
    # A table that we passed over might be a policy that its writer believes to be in force.
    for key in document:
        require_known(f"{source}:", key, _TOP_KEYS, "a table or setting of this file")

    def each(table: str, shape: str, read: Callable[[str, Any], _T]) -> dict[str, _T]:
        if not isinstance(entries := document.get(table, {}), dict):
            raise OrchestratorConfigError(f"{source}: [{table}] is {shape}.")
        found = {}
        for name, value in entries.items():
            place = f"[agents] {name}" if table == "agents" else f"[{table}.{name}]"
            with placed(f"{source}: {place}"):
                found[name] = read(name, value)
        return found

    return OrchestratorConfig(
        source,
        each("agents", 'a table of alias = "address" lines', lambda _, it: AgentClient(it).target),
        each("agentic", "written as [agentic.PROGRAM]", _program),
        each("rules", "written as [[rules.WORKFLOW]]", _rules),
        each("verification", "written as [verification.WORKFLOW]", _policy),
    )


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Say where a refused setting stands."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise OrchestratorConfigError(f"{place}: {error}") from None


def child_agents(
    agents: Mapping[str, str | AgentClient] | None,
    config: OrchestratorConfig,
    timeout_seconds: float | None,
) -> dict[str, AgentClient]:
    """An alias in `agents` replaces the file's, as a test's stand-in does."""
    clients = {}
    for alias, target in {**config.agents, **(agents or {})}.items():
        with placed(f"agents: {alias}"):
            clients[alias] = (
                target
                if isinstance(target, AgentClient)
                else AgentClient(target, timeout_seconds=timeout_seconds)
            )
    return clients


def _program(name: str, table: object) -> AgenticExecutor:
    settings = _settings(table, AgenticExecutor, "model", "model_env")
    checked_names("tools", settings.get("tools", ()))
    if "completion_gate" in settings:
        with placed("completion_gate"):
            settings["completion_gate"] = _gate(settings["completion_gate"])
    llm = _taken_model(settings)
    return AgenticExecutor(name, llm=llm, **settings)


def _gate(table: object) -> CompletionGate:
    settings = _settings(table, CompletionGate, "model", "model_env")
    llm = _taken_model(settings)
    return CompletionGate(judge_llm=llm, **settings)


def _taken_model(settings: dict[str, Any]) -> LLMConfig | None:
    if "model" in settings and "model_env" in settings:
        raise OrchestratorConfigError("Give model or model_env, and not both.")
    if "model" in settings:
        return LLMConfig(id=checked_name("model", settings.pop("model"), 256))
    if "model_env" in settings:
        return LLMConfig(env_prefix=checked_name("model_env", settings.pop("model_env")))
    return None


def _rules(workflow: str, tables: object) -> list[Rule]:
    if not isinstance(tables, list):
        raise OrchestratorConfigError(f"Start each rule with [[rules.{workflow}]].")
    rules = []
    for number, table in enumerate(tables, 1):
        with placed(f"rule {number}"):
            rules.append(Rule(**_settings(table, Rule, "name")))
    return rules


def _policy(workflow: str, table: object) -> VerificationLoop:
    if not isinstance(table, dict):
        raise OrchestratorConfigError(f"Put `{workflow}` under a [verification.WORKFLOW] line.")
    return VerificationLoop(**_settings(table, VerificationLoop))


def _settings(table: object, kind: type, *others: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise OrchestratorConfigError("This must be a table of settings.")
    known = [each for each in fields(kind) if each.name not in _ONLY_IN_CODE]
    for key in table:
        require_known("The key", key, [*(each.name for each in known), *others], "a setting")
    for each in known:
        if each.default is each.default_factory is MISSING and each.name not in table:
            raise OrchestratorConfigError(f"`{each.name}` is missing.")
    return dict(table)
