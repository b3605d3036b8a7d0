"""Score one output from 0 to 1 with plain Python functions or a judge."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "AgentCallResult",
    "EvaluationBatchError",
    "EvaluationContext",
    "EvaluationJudge",
    "EvaluationResult",
    "Evaluator",
    "EvidenceItem",
    "EvidenceUnavailableError",
    "GroundednessEvaluator",
    "ObservedAgentCallResult",
    "OutputReadyEvaluator",
    "RubricEvaluator",
    "RuntimeOutput",
    "background_stats",
    "drain_background",
    "evaluate",
    "evaluator",
    "pass_status",
]

if TYPE_CHECKING:
    from studio.runtime.evaluation.background import background_stats, drain_background
    from studio.runtime.evaluation.base import Evaluator
    from studio.runtime.evaluation.context import EvaluationContext
    from studio.runtime.evaluation.decorator import evaluator
    from studio.runtime.evaluation.direct import evaluate
    from studio.runtime.evaluation.errors import EvaluationBatchError
    from studio.runtime.evaluation.judging.errors import EvidenceUnavailableError
    from studio.runtime.evaluation.judging.evidence import EvidenceItem
    from studio.runtime.evaluation.judging.groundedness import GroundednessEvaluator
    from studio.runtime.evaluation.judging.judge import EvaluationJudge
    from studio.runtime.evaluation.judging.rubric import RubricEvaluator
    from studio.runtime.evaluation.output_ready import OutputReadyEvaluator
    from studio.runtime.evaluation.outputs import (
        AgentCallResult,
        ObservedAgentCallResult,
        RuntimeOutput,
    )
    from studio.runtime.evaluation.result import EvaluationResult, pass_status
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "AgentCallResult": "outputs",
            "EvaluationBatchError": "errors",
            "EvaluationContext": "context",
            "EvaluationResult": "result",
            "Evaluator": "base",
            "EvaluationJudge": "judging.judge",
            "EvidenceItem": "judging.evidence",
            "EvidenceUnavailableError": "judging.errors",
            "GroundednessEvaluator": "judging.groundedness",
            "RubricEvaluator": "judging.rubric",
            "ObservedAgentCallResult": "outputs",
            "OutputReadyEvaluator": "output_ready",
            "RuntimeOutput": "outputs",
            "background_stats": "background",
            "drain_background": "background",
            "evaluate": "direct",
            "evaluator": "decorator",
            "pass_status": "result",
        },
    )
