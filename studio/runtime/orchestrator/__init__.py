"""An agent that calls tools and other agents, and has its answer verified before it leaves."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "AgenticExecutor",
    "CallTool",
    "Candidate",
    "Completion",
    "CompletionGate",
    "CompletionVerdict",
    "Continue",
    "ControllerState",
    "FinalResponse",
    "Finish",
    "HumanReviewPort",
    "OrchestratorConfigError",
    "ReviewDecision",
    "ReviewInbox",
    "Revise",
    "Rule",
    "RuleSource",
    "Strengthen",
    "TerminationReason",
    "Turn",
    "VerificationLoop",
    "WorkMemory",
    "WorkResult",
    "build_orchestrator_app",
    "control_run",
    "rules_workflow",
]

if TYPE_CHECKING:
    from studio.runtime.orchestrator.checks import OrchestratorConfigError
    from studio.runtime.orchestrator.completion.control_runs import control_run
    from studio.runtime.orchestrator.completion.gate import CompletionGate
    from studio.runtime.orchestrator.completion.hooks import (
        Completion,
        CompletionVerdict,
        Continue,
        Revise,
        Strengthen,
    )
    from studio.runtime.orchestrator.completion.termination import TerminationReason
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
            "Completion": "completion.hooks",
            "CompletionGate": "completion.gate",
            "CompletionVerdict": "completion.hooks",
            "Continue": "completion.hooks",
            "ControllerState": "controller",
            "FinalResponse": "hooks",
            "Finish": "controller",
            "HumanReviewPort": "hooks",
            "OrchestratorConfigError": "checks",
            "ReviewDecision": "hooks",
            "ReviewInbox": "inbox",
            "Revise": "completion.hooks",
            "Rule": "rules",
            "RuleSource": "rules",
            "Strengthen": "completion.hooks",
            "TerminationReason": "completion.termination",
            "Turn": "turn",
            "VerificationLoop": "policy",
            "WorkMemory": "memory",
            "WorkResult": "memory",
            "build_orchestrator_app": "server",
            "control_run": "completion.control_runs",
            "rules_workflow": "workflow",
        },
    )
