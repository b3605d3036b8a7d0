"""Scoring one candidate. The judge knows nothing of the generator or of earlier attempts."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from studio.runtime.bounded_json import bounded_text
from studio.runtime.evaluation.batch import run_async
from studio.runtime.evaluation.errors import EvaluationError
from studio.runtime.evaluation.identity import policy_of
from studio.runtime.evaluation.judging.judge import EvaluationJudge, Task
from studio.runtime.evaluation.judging.prompts import channels
from studio.runtime.evaluation.judging.rubric import RUBRIC, ask_for_scores
from studio.runtime.evaluation.policy import digest_text
from studio.runtime.flow.harness.criteria import best_total, has_failed, rule_of, scored
from studio.runtime.flow.harness.drafts import Draft
from studio.runtime.flow.harness.gates import Blocked
from studio.runtime.flow.harness.metering import CallWatch, Meter
from studio.runtime.flow.harness.policy import HarnessPolicy
from studio.runtime.langchain_run import context_outside_run
from studio.runtime.tracing.records import JudgeCall
from studio.runtime.verification.judgements import CriterionScore, Judgement, Verdict

logger = logging.getLogger("studio.runtime.flow")

MAX_REASON_CHARS = 500
MAX_CORRECTION_CHARS = 300

_TASK = Task(
    "harness",
    f"{RUBRIC.instructions} If the material has evidence, that is what the output could draw on.",
    RUBRIC.shape,
)


@dataclass(slots=True)
class _Marks:
    scores: dict[str, float | None] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    summary: str = ""
    fault: tuple[Verdict, str, str] | None = None


class Examiner:
    """The rules and the judge of one visit."""

    def __init__(self, policy: HarnessPolicy, meter: Meter) -> None:
        self._policy = policy
        self._meter = meter
        self._rules = {it.name: rule for it in policy.criteria if (rule := rule_of(it))}
        self._rubric = {it.name: it.description for it in policy.criteria if not rule_of(it)}
        self._judge = EvaluationJudge(policy.judge_config()) if self._rubric else None
        self._model: str | None = None
        self._has_warned = False
        self.calls: tuple[JudgeCall, ...] = ()
        """Those made for the latest candidate."""

    async def blank(self, attempt: int, digest: str, draft: Draft) -> Judgement:
        """A judgement's terms, for a candidate that has no verdict yet."""
        self.calls = ()
        if self._judge and self._model is None:
            try:
                async with asyncio.timeout(self._policy.timeout_seconds):
                    self._model = (await self._judge.prepare()).model
            except (EvaluationError, TimeoutError):
                pass  # Asking it gives the reason.
        return Judgement(
            attempt=attempt,
            candidate_digest=digest,
            verdict="failed",
            threshold=self._policy.threshold,
            policy_id=self._policy_id(),
            criteria_version=self._policy.criteria_version,
            judge_model=self._model,
            self_judged=self._is_self_judged(),
            candidate=draft.content,
        )

    async def judged(
        self, blank: Judgement, draft: Draft, evidence: Mapping[str, str] | EvaluationError
    ) -> Judgement:
        """Raise `Blocked` if a gate refuses a call."""
        policy, marks, variables = self._policy, _Marks(), context_outside_run()
        deadline = time.perf_counter() + (policy.timeout_seconds or math.inf)
        watch = CallWatch(self._meter, deadline, by_judge=True)
        variables.run(watch.begin)
        try:
            await asyncio.create_task(self._mark(marks, draft, evidence), context=variables)
        finally:
            self.calls = tuple(call.read() for call in watch.calls)
        self._meter.raise_refusal()
        scores = tuple(
            scored(it, policy.threshold, marks.scores.get(it.name), _short(marks, it.name))
            for it in policy.criteria
        )
        verdict, code, reason = marks.fault or ("passed", "", marks.summary)
        if has_failed(scores, policy.threshold):
            missed = ", ".join(each.name for each in scores if each.passed is False)
            verdict, reason = "failed", f"Not met: {missed or 'the total'}. {reason}".strip()
        total = None if marks.fault else best_total(scores)
        return replace(
            blank, verdict=verdict, code=code, reason=reason, score=total, criteria=scores
        )

    def corrections(self, judgement: Judgement) -> dict[str, str]:
        """By criterion. If each met its own bar, for those that pulled the total down."""
        described = {each.name: each.description for each in self._policy.criteria}
        missed = [each for each in judgement.criteria if each.passed is False]
        low = [it for it in judgement.criteria if (it.score or 0) < self._policy.threshold]
        return {
            each.name: _correction(each, described[each.name])
            for each in missed or low
            if each.score is not None
        }

    async def _mark(
        self, marks: _Marks, draft: Draft, evidence: Mapping[str, str] | EvaluationError
    ) -> None:
        rules, seconds = list(self._rules.values()), self._policy.timeout_seconds
        attempts = await run_async(rules, draft.context, timeout=seconds, isolated=True)
        for name, attempt in zip(self._rules, attempts, strict=True):
            marks.scores[name], marks.reasons[name] = (
                attempt.result.score,
                attempt.result.reason or "",
            )
            if attempt.result.score is None:
                # The type alone, as the text may quote the candidate.
                cause = type(attempt.error).__name__ if attempt.error else "it returned None"
                logger.error("The rule of %r gave no score: %s.", name, cause)
                code = attempt.result.error_code or "rule_gave_no_score"
                marks.fault = "error", code, f"The rule of {name!r} gave no score."
        if self._judge is None:
            return
        try:
            if isinstance(evidence, EvaluationError):
                raise evidence
            material: dict[str, object] = {
                side: channels(draft.context, side) for side in ("input", "output")
            }
            if evidence:
                material["evidence"] = evidence
            async with asyncio.timeout(seconds):
                marked = await ask_for_scores(self._judge, _TASK, self._rubric, material)
        except Blocked:
            raise
        except Exception as error:
            marks.fault = marks.fault or ("bypassed", *_why_unusable(error))
            if not self._has_warned:
                logger.warning("The harness's judge was bypassed: %s", _why_unusable(error)[1])
            self._has_warned = True
        else:
            marks.scores |= marked.scores
            marks.reasons |= marked.reasons
            marks.summary = bounded_text(marked.reason, MAX_REASON_CHARS)

    def _policy_id(self) -> str:
        policy = self._policy
        criteria = [
            (it.name, it.description, float(it.weight), it.required, it.min_score)
            for it in policy.criteria
        ]
        rules = {name: policy_of(rule).id for name, rule in self._rules.items()}
        judge = self._judge and self._judge.variant(_TASK.instructions)
        terms = (policy.criteria_version, policy.threshold, policy.evidence_key)
        return digest_text(ascii((*terms, sorted(criteria), sorted(rules.items()), judge)))

    def _is_self_judged(self) -> bool | None:
        if self._judge is None:
            return False
        seen = (each.model for each in self._meter.usage if not each.by_judge)
        models = {name.casefold() for name in (*seen, self._policy.generator_model) if name}
        return self._model.casefold() in models if models and self._model else None


def _short(marks: _Marks, name: str) -> str:
    return bounded_text(marks.reasons.get(name, ""), MAX_REASON_CHARS)


def _correction(missed: CriterionScore, description: str) -> str:
    """On one line. A description alone reads as a fact, and not as something to bring about."""
    wanted, fault = (bounded_text(it, MAX_CORRECTION_CHARS) for it in (description, missed.reason))
    said = f"{missed.name}: Wanted: {wanted}" + (f" Found: {fault}" if fault else "")
    return " ".join(said.split())


def _why_unusable(error: Exception) -> tuple[str, str]:
    if isinstance(error, EvaluationError):
        return error.code, str(error)
    if isinstance(error, TimeoutError):
        return "judge_timeout", "The judge did not answer in time."
    return "judge_request_failed", f"Asking the judge raised {type(error).__name__}."
