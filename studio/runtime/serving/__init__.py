"""Serve an agent or a flow over A2A, and call others."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "AgentCallError",
    "AgentClient",
    "AgentFailedError",
    "AgentProtocolError",
    "AgentRequest",
    "AgentTimeoutError",
    "AgentUnavailableError",
    "InputRequired",
    "TurnFailed",
    "agent_card",
    "create_server",
    "serve",
]

if TYPE_CHECKING:
    from studio.runtime.serving.call_errors import (
        AgentCallError,
        AgentFailedError,
        AgentProtocolError,
        AgentTimeoutError,
        AgentUnavailableError,
    )
    from studio.runtime.serving.cards import agent_card
    from studio.runtime.serving.client import AgentClient
    from studio.runtime.serving.running import serve
    from studio.runtime.serving.server import create_server
    from studio.runtime.serving.turns import AgentRequest, InputRequired, TurnFailed
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "AgentCallError": "call_errors",
            "AgentClient": "client",
            "AgentFailedError": "call_errors",
            "AgentProtocolError": "call_errors",
            "AgentRequest": "turns",
            "AgentTimeoutError": "call_errors",
            "AgentUnavailableError": "call_errors",
            "InputRequired": "turns",
            "TurnFailed": "turns",
            "agent_card": "cards",
            "create_server": "server",
            "serve": "running",
        },
    )
