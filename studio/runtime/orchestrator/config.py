"""An orchestrator's child agents: from `orchestrator.toml`, and from code."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studio.runtime.project_files import nearest_file
from studio.runtime.serving.client import AgentClient

FILE_NAME = "orchestrator.toml"
VERSION = 1
MAX_BYTES = 2**20


class OrchestratorConfigError(ValueError):
    """`orchestrator.toml` or `agents=` can't be used as it stands."""


def child_agents(
    agents: Mapping[str, str | AgentClient] | None,
    config: str | os.PathLike[str] | None,
    timeout_seconds: float | None,
) -> dict[str, AgentClient]:
    """An alias in `agents` replaces the file's, as a test's stand-in does."""
    path = nearest_file(FILE_NAME, Path.cwd()) if config is None else Path(config)
    listed = _read(path) if path else {}
    clients = {}
    for source, targets in ((f"{path}: [agents]", listed), ("agents:", agents or {})):
        for alias, target in targets.items():
            try:
                clients[alias] = (
                    target
                    if isinstance(target, AgentClient)
                    else AgentClient(target, timeout_seconds=timeout_seconds)
                )
            except (TypeError, ValueError) as error:
                raise OrchestratorConfigError(f"{source} {alias}: {error}") from None
    return clients


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OrchestratorConfigError(f"{path} is larger than 1 MiB.")
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise OrchestratorConfigError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise OrchestratorConfigError(f"{path} is not UTF-8. Save it as that.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise OrchestratorConfigError(f"{path} is not valid TOML: {error}") from None
    version = document.get("version", VERSION)
    if type(version) is not int or version != VERSION:
        raise OrchestratorConfigError(
            f"{path} has version {version!r}, and this release reads version {VERSION}. If it is "
            "newer, upgrade Flow Eval Studio."
        )
    # A table that we passed over might be a policy that its writer believes to be in force.
    if unknown := [key for key in document if key not in ("version", "agents")]:
        raise OrchestratorConfigError(
            f"{path} has `{unknown[0]}`, but may hold only `version` and [agents]."
        )
    agents = document.get("agents", {})
    if not isinstance(agents, dict):
        raise OrchestratorConfigError(f'{path}: [agents] is a table of alias = "address" lines.')
    return agents
