"""The built-in check that there is an output at all."""

from studio.runtime.evaluation.base import Evaluator
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.result import EvaluationResult


class OutputReadyEvaluator(Evaluator):
    """Scores 1 when the output has any text, data or files, and 0 when it has none."""

    def __init__(self, name: str = "output_ready", threshold: float = 1.0) -> None:
        super().__init__(name, threshold=threshold, version="v1")

    async def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        if context.output_text.strip() or context.output_data or context.output_files:
            return EvaluationResult(1.0)
        return EvaluationResult(0.0, "The output has no text, data or files.")
