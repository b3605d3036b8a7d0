"""An agent that calls other agents."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = ["OrchestratorConfigError", "Turn", "build_orchestrator_app"]

if TYPE_CHECKING:
    from studio.runtime.orchestrator.config import OrchestratorConfigError
    from studio.runtime.orchestrator.server import build_orchestrator_app
    from studio.runtime.orchestrator.turn import Turn
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {"OrchestratorConfigError": "config", "Turn": "turn", "build_orchestrator_app": "server"},
    )
