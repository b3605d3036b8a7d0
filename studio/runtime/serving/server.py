"""`create_server()`: an agent or a compiled flow as an ASGI app that speaks A2A."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from studio.runtime.evaluation.automatic import checked_scoring
from studio.runtime.evaluation.base import EvaluatorLike
from studio.runtime.evaluation.spec import DEFAULT_TIMEOUT_SECONDS
from studio.runtime.serving.agents import as_agent
from studio.runtime.serving.cards import card_name
from studio.runtime.serving.definition import PartsPolicy, ServedAgent, yield_to_capture
from studio.runtime.serving.sdk import require_sdk
from studio.runtime.serving.settings import (
    MAX_REQUEST_BYTES,
    RETENTION_DAYS,
    Database,
    checked_settings,
)

if TYPE_CHECKING:
    from a2a.types import AgentCard
    from starlette.applications import Starlette


async def create_server(
    *,
    card: "AgentCard | Mapping[str, Any]",
    agent: object,
    evaluators: Iterable[EvaluatorLike] | None = None,
    evaluator_timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    evaluator_background: bool = False,
    evaluator_sample_rate: float = 1.0,
    upstream_parts_policy: PartsPolicy = "replace",
    output_key: str | None = None,
    stream_from: Sequence[str] | None = None,
    token: str | None = None,
    database: Database = None,
    task_retention_days: float | None = RETENTION_DAYS,
    max_request_bytes: int = MAX_REQUEST_BYTES,
    trace_metadata: Mapping[str, object] | None = None,
) -> "Starlette":
    """Make the app. It belongs to no event loop until it serves, and binds nothing.

    The evaluators score each completed answer once, and can't fail it.
    """
    scoring = checked_scoring(
        () if evaluators is None else evaluators,
        evaluator_timeout_seconds,
        background=evaluator_background,
        sample_rate=evaluator_sample_rate,
    )
    runner = as_agent(agent, output_key=output_key, stream_from=stream_from)
    served = ServedAgent(runner, scoring, card_name(card), upstream_parts_policy)
    settings = checked_settings(
        token, database, task_retention_days, max_request_bytes, trace_metadata
    )
    await yield_to_capture(served)
    require_sdk()
    from studio.runtime.serving.protocol.app import build_app

    return build_app(served, card, settings)
