"""An agent that calls tools and other agents, and has its answer verified before it leaves."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "AgenticExecutor",
    "CallTool",
    "Candidate",
    "ControllerState",
    "FinalResponse",
    "Finish",
    "HumanReviewPort",
    "OrchestratorConfigError",
    "ReviewDecision",
    "ReviewInbox",
    "Rule",
    "RuleSource",
    "Turn",
    "VerificationLoop",
    "WorkMemory",
    "WorkResult",
    "build_orchestrator_app",
    "rules_workflow",
]

if TYPE_CHECKING:
    from studio.runtime.orchestrator.checks import OrchestratorConfigError
    from studio.runtime.orchestrator.controller import CallTool, ControllerState, Finish
    from studio.runtime.orchestrator.executor import AgenticExecutor
    from studio.runtime.orchestrator.hooks import (
        Candidate,
        FinalResponse,
        HumanReviewPort,
        ReviewDecision,
    )
    from studio.runtime.orchestrator.inbox import ReviewInbox
    from studio.runtime.orchestrator.memory import WorkMemory, WorkResult
    from studio.runtime.orchestrator.policy import VerificationLoop
    from studio.runtime.orchestrator.rules import Rule, RuleSource
    from studio.runtime.orchestrator.server import build_orchestrator_app
    from studio.runtime.orchestrator.turn import Turn
    from studio.runtime.orchestrator.workflow import rules_workflow
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "AgenticExecutor": "executor",
            "CallTool": "controller",
            "Candidate": "hooks",
            "ControllerState": "controller",
            "FinalResponse": "hooks",
            "Finish": "controller",
            "HumanReviewPort": "hooks",
            "OrchestratorConfigError": "checks",
            "ReviewDecision": "hooks",
            "ReviewInbox": "inbox",
            "Rule": "rules",
            "RuleSource": "rules",
            "Turn": "turn",
            "VerificationLoop": "policy",
            "WorkMemory": "memory",
            "WorkResult": "memory",
            "build_orchestrator_app": "server",
            "rules_workflow": "workflow",
        },
    )
