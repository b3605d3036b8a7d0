"""A model that is asked for verdicts."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.judging import verdicts
from studio.runtime.evaluation.judging.errors import JudgeInputError
from studio.runtime.evaluation.judging.prompts import (
    ALGORITHM_VERSION,
    SCALE,
    checked_language,
    messages_for,
)
from studio.runtime.evaluation.policy import digest_text
from studio.runtime.evaluation.result import EvaluationResult
from studio.runtime.evaluation.spec import Judged
from studio.runtime.models.chat import complete
from studio.runtime.models.resolving import resolve_model
from studio.runtime.tracing.backend import current_backend

logger = logging.getLogger("studio.runtime.evaluation")

_warned_unheard = False


class Task(NamedTuple):
    """One kind of verdict: what to do, and the form of the reply in words."""

    name: str
    instructions: str
    shape: str
    is_only_recorded: bool = False
    """Whether its verdict decides nothing, and so is wasted where no backend listens."""


SCORING = Task(
    "score",
    f"You are a judge. Score how well the material meets the criteria. {SCALE}",
    '- "reason": why, in one or two sentences.\n'
    '- "details": an object. Leave it as {} unless the criteria ask you to note something.\n'
    '- "score": a number from 0 to 1.',
    is_only_recorded=True,
)
_SCORE_SCHEMA = verdicts.closed_object(
    reason=verdicts.TEXT, details={"type": "object"}, score=verdicts.SCORE
)


class EvaluationJudge(Judged):
    """What an evaluator with `judge_llm=` is given as `judge`.

    The JUDGE_* variables fill in what `judge_llm` leaves unset.
    """

    def __init__(
        self, judge_llm: LLMConfig | None = None, *, reason_language: str | None = None
    ) -> None:
        if not isinstance(judge_llm, LLMConfig | None):
            raise TypeError(f"judge_llm must be an LLMConfig, not {type(judge_llm).__name__}.")
        config = judge_llm or LLMConfig()
        self.config = config if config.env_prefix else replace(config, env_prefix="JUDGE")
        self.reason_language = checked_language(reason_language)
        self._resolved: LLMConfig | None = None

    async def score(self, *, criteria: str, input: Mapping[str, object]) -> EvaluationResult:
        """Ask for one score. `input` is sent as JSON, and no trace keeps it."""
        if not isinstance(criteria, str) or not criteria.strip():
            raise JudgeInputError("criteria must be text that says what to judge.")
        if not isinstance(input, Mapping):
            raise JudgeInputError(f"input must be a mapping, not {type(input).__name__}.")
        # No strict schema can hold details of any form.
        verdict = await self.ask(SCORING, _SCORE_SCHEMA, criteria, input, strict=False)
        score, reason = verdicts.score_in(verdict), verdicts.field(verdict, "reason", str)
        has_details = verdict.get("details") is not None
        details = verdicts.field(verdict, "details", dict) if has_details else {}
        return EvaluationResult(score, reason, details)

    async def ask(
        self,
        task: Task,
        schema: Mapping[str, object],
        criteria: object,
        material: object,
        *,
        strict: bool = True,
    ) -> dict[str, Any]:
        language = self.reason_language
        messages = messages_for(task.instructions, task.shape, criteria, material, language)
        config = await self.prepare()
        if task.is_only_recorded:
            _warn_if_unheard()
        form = {"name": task.name, "strict": strict, "schema": schema}
        return verdicts.read_object((await complete(config, messages, json_schema=form)).text)

    async def prepare(self) -> LLMConfig:
        """Settle which model judges, and so the policy variant."""
        self._resolved = resolved = await resolve_model(self.config)
        return resolved

    @property
    def policy_variant(self) -> str:
        return self.variant("judge")

    def variant(self, version: str, *policy: object) -> str:
        model = (self._resolved or self.config).describe()
        language = (self.reason_language or "").lower()
        described = json.dumps([ALGORITHM_VERSION, model, language, *policy], sort_keys=True)
        return f"{version}-{digest_text(described)}"


def _warn_if_unheard() -> None:
    global _warned_unheard
    if not _warned_unheard and current_backend() is None:
        _warned_unheard = True
        logger.warning(
            "A judge is being called with no trace backend, so its scores are recorded nowhere. "
            "Set TRACE_BACKEND, or STUDIO_EVALUATION=off to stop automatic scoring. "
            "This is logged once."
        )
