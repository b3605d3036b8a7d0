"""Choosing who may judge a candidate, and asking them once."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.errors import EvaluationError
from studio.runtime.evaluation.judging.judge import EvaluationJudge
from studio.runtime.evaluation.judging.prompts import ALGORITHM_VERSION
from studio.runtime.evaluation.policy import digest_text
from studio.runtime.hiding import keyless_logger
from studio.runtime.models.errors import ModelError
from studio.runtime.models.resolving import resolve_model
from studio.runtime.models.watching import Watch
from studio.runtime.orchestrator.completion.gate import CompletionGate
from studio.runtime.orchestrator.completion.jev import ask_jev, jev_model
from studio.runtime.orchestrator.completion.llm import PROMPT_VERSION, ask_llm
from studio.runtime.orchestrator.completion.question import Opinion, Question
from studio.runtime.orchestrator.spending import watched

logger = keyless_logger("studio.runtime.orchestrator")


class PersonalDataError(EvaluationError):
    code = "personal_data_withheld"


@dataclass(frozen=True, slots=True)
class NoOpinion:
    code: str
    reason: str


@dataclass
class Hearing:
    """One candidate before the judge. What it has learnt stays, however the call ends."""

    gate: CompletionGate
    generator: LLMConfig | None
    """None for a controller in code."""
    model: str | None = None
    self_judged: bool | None = None
    watch: Watch = field(default_factory=Watch)
    _judge: LLMConfig | None = None

    async def opinion(
        self, question: Question, seconds: float, *, is_personal: bool
    ) -> Opinion | NoOpinion:
        self.watch.deadline = time.perf_counter() + seconds
        try:
            async with asyncio.timeout(seconds):
                return await watched(self.watch, self._ask(question, seconds, is_personal))
        except TimeoutError:
            found = NoOpinion("judge_timeout", f"The judge gave no verdict in {seconds:.3g} s.")
        except EvaluationError as error:
            found = NoOpinion(error.code, str(error))
        except Exception as error:
            logger.exception("The completion gate's judge could not be asked.")
            return NoOpinion("judge_failed", f"Asking the judge raised {type(error).__name__}.")
        logger.error("The completion gate has no verdict: %s", found.reason)
        return found

    async def policy_id(self, hooks_digest: str) -> str:
        """It follows the judge that is set, or that stood in for it."""
        judge: object = jev_model()
        if self.gate.judgment_engine == "llm":
            if self._judge is None:
                with suppress(ModelError, TimeoutError, ValueError):
                    async with asyncio.timeout(1):
                        self._judge = await self._configured()
            judge = self._judge and self._judge.describe()
        terms = [self.gate.digest, hooks_digest, judge, ALGORITHM_VERSION, PROMPT_VERSION]
        return digest_text(json.dumps(terms, sort_keys=True))

    async def _ask(self, question: Question, seconds: float, is_personal: bool) -> Opinion:
        is_personal = is_personal or question.may_be_personal
        if self.gate.judgment_engine == "jev":
            if is_personal:
                raise PersonalDataError("It may hold personal data, so it was not sent to Jev.")
            self.model, self.self_judged = jev_model(), False if self.generator else None
            return await ask_jev(question, seconds)
        # Also where the generator will stand in: it must not hide a judge that was never set.
        judge = self._judge = await self._configured()
        generator = self.generator and await resolve_model(self.generator)
        if is_personal:
            if generator is None:
                raise PersonalDataError(
                    "It may hold personal data, so it was not sent to the judge, and the program "
                    "has no model of its own to ask."
                )
            judge = self._judge = generator
        self.model = judge.model
        self.self_judged = None if generator is None else _named(judge) == _named(generator)
        return await ask_llm(judge, question)

    async def _configured(self) -> LLMConfig:
        return await EvaluationJudge(self.gate.judge_llm).prepare()


def _named(config: LLMConfig) -> tuple[object, object]:
    return config.model, config.describe()["base_url"]
