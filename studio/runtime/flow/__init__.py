"""LangGraph flows whose nodes are scored as they run, or verified before their answer leaves."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "END",
    "START",
    "CostLimit",
    "Criterion",
    "EvaluationStrategy",
    "ForbiddenTools",
    "GraphBuilder",
    "HarnessStopped",
    "JsonSchema",
    "NoPersonalData",
    "RequireApproval",
    "TokenLimit",
    "evaluated",
    "harnessed",
]

if TYPE_CHECKING:
    from studio.runtime.flow.builder import END, START, GraphBuilder
    from studio.runtime.flow.harness.criteria import Criterion, EvaluationStrategy
    from studio.runtime.flow.harness.gates import (
        CostLimit,
        ForbiddenTools,
        JsonSchema,
        NoPersonalData,
        RequireApproval,
        TokenLimit,
    )
    from studio.runtime.flow.harness.node import harnessed
    from studio.runtime.flow.harness.record import HarnessStopped
    from studio.runtime.flow.wrapping import evaluated
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "END": "builder",
            "START": "builder",
            "CostLimit": "harness.gates",
            "Criterion": "harness.criteria",
            "EvaluationStrategy": "harness.criteria",
            "ForbiddenTools": "harness.gates",
            "GraphBuilder": "builder",
            "HarnessStopped": "harness.record",
            "JsonSchema": "harness.gates",
            "NoPersonalData": "harness.gates",
            "RequireApproval": "harness.gates",
            "TokenLimit": "harness.gates",
            "evaluated": "wrapping",
            "harnessed": "harness.node",
        },
    )
