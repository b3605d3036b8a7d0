"""`build_orchestrator_app()`: a workflow, or a function that calls child agents, as an A2A app."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from studio.runtime.evaluation.base import EvaluatorLike
from studio.runtime.evaluation.spec import DEFAULT_TIMEOUT_SECONDS
from studio.runtime.orchestrator.config import OrchestratorConfig, child_agents, load_config
from studio.runtime.orchestrator.fitting import require_own_tables
from studio.runtime.orchestrator.turn import Orchestrator, Turn
from studio.runtime.orchestrator.workflow import Workflow
from studio.runtime.serving.agents import Agent
from studio.runtime.serving.client import CALL_TIMEOUT_SECONDS, AgentClient
from studio.runtime.serving.definition import PartsPolicy
from studio.runtime.serving.server import create_server
from studio.runtime.serving.settings import (
    MAX_REQUEST_BYTES,
    RETENTION_DAYS,
    Database,
    require_positive,
)

if TYPE_CHECKING:
    from a2a.types import AgentCard
    from starlette.applications import Starlette

__all__ = ["build_orchestrator_app"]


async def build_orchestrator_app(
    *,
    card: "AgentCard | Mapping[str, Any]",
    run_turn: Callable[[Turn], object] | Workflow,
    agents: Mapping[str, str | AgentClient] | None = None,
    config: str | os.PathLike[str] | None = None,
    agent_timeout_seconds: float | None = CALL_TIMEOUT_SECONDS,
    evaluators: Iterable[EvaluatorLike] | None = None,
    evaluator_timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    evaluator_background: bool = False,
    evaluator_sample_rate: float = 1.0,
    upstream_parts_policy: PartsPolicy = "replace",
    token: str | None = None,
    database: Database = None,
    task_retention_days: float | None = RETENTION_DAYS,
    max_request_bytes: int = MAX_REQUEST_BYTES,
    trace_metadata: Mapping[str, object] | None = None,
) -> "Starlette":
    """As `create_server`, for a `run_turn` that can call `agents` and those that `config` lists."""
    if agent_timeout_seconds is not None:
        require_positive("agent_timeout_seconds", agent_timeout_seconds)
    settings = load_config(config)
    children = child_agents(agents, settings, agent_timeout_seconds)
    return await create_server(
        card=card,
        agent=_as_agent(run_turn, settings, children),
        evaluators=evaluators,
        evaluator_timeout_seconds=evaluator_timeout_seconds,
        evaluator_background=evaluator_background,
        evaluator_sample_rate=evaluator_sample_rate,
        upstream_parts_policy=upstream_parts_policy,
        token=token,
        database=database,
        task_retention_days=task_retention_days,
        max_request_bytes=max_request_bytes,
        trace_metadata=trace_metadata,
    )


def _as_agent(
    run_turn: object, config: OrchestratorConfig, children: Mapping[str, AgentClient]
) -> Agent:
    if not isinstance(run_turn, Workflow):
        require_own_tables(config, None)
        return Orchestrator(run_turn, children)
    # Only a workflow needs LangGraph.
    from studio.runtime.orchestrator.agent import WorkflowAgent
    from studio.runtime.orchestrator.plan import planned

    return WorkflowAgent(planned(run_turn, config, children))
