"""What the evaluators that have a judge share."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.base import Evaluator
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.judging.judge import EvaluationJudge
from studio.runtime.evaluation.result import EvaluationResult, as_result
from studio.runtime.evaluation.spec import Judged, is_async_callable


class JudgedEvaluator(Evaluator, Judged):
    def __init__(
        self,
        name: str,
        threshold: float,
        version: str,
        judge_llm: LLMConfig | None,
        llm: LLMConfig | None = None,
        reason_language: str | None = None,
    ) -> None:
        super().__init__(name, threshold=threshold, version=version)
        if judge_llm is not None and llm is not None:
            raise TypeError("llm is another name for judge_llm. Pass only judge_llm.")
        self.judge_llm = llm if judge_llm is None else judge_llm
        self.judge = EvaluationJudge(self.judge_llm, reason_language=reason_language)

    @property
    def policy_variant(self) -> str:
        return self.judge.variant(self.version, *self._policy())

    async def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        # First, so that a result which needs no judge belongs to the same policy as the others.
        await self.judge.prepare()
        return await self._judge(context)

    @abstractmethod
    def _policy(self) -> list[object]:
        """What, besides the judge, decides a score. As JSON."""

    @abstractmethod
    async def _judge(self, context: EvaluationContext) -> EvaluationResult: ...


class JudgedFunctionEvaluator(JudgedEvaluator):
    """What `@evaluator(judge_llm=...)` makes of a function."""

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        threshold: float,
        version: str,
        judge_llm: LLMConfig,
    ) -> None:
        judge = inspect.signature(function).parameters.get("judge")
        if not is_async_callable(function) or not judge or judge.kind is not judge.KEYWORD_ONLY:
            raise TypeError(
                f"Evaluator {name!r} has judge_llm, so it must be async and take a keyword-only "
                "judge: write `async def name(context, *, judge)`."
            )
        super().__init__(name, threshold, version, judge_llm)
        self.function = function
        self.__doc__ = function.__doc__

    def _policy(self) -> list[object]:
        return ["function"]

    async def _judge(self, context: EvaluationContext) -> EvaluationResult:
        return as_result(await self.function(context, judge=self.judge))
