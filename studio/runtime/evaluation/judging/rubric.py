"""`RubricEvaluator`: the mean of a judge's scores on several criteria."""

import statistics
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from studio.runtime.bounded_json import bounded_text
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.judging import verdicts
from studio.runtime.evaluation.judging.errors import IdsMissingError
from studio.runtime.evaluation.judging.judge import EvaluationJudge, Task
from studio.runtime.evaluation.judging.judged import JudgedEvaluator
from studio.runtime.evaluation.judging.prompts import SCALE, channels, note_on_input, require_read
from studio.runtime.evaluation.result import EvaluationResult

MAX_CRITERIA = 50
MAX_ID_CHARS = 100

RUBRIC = Task(
    "rubric",
    "You are a judge. The material holds an input and the output that answered it. Score the "
    f"output on each of the criteria, which are given by id, apart from the others. {SCALE}",
    '- "scores": an object with one field for each criterion, named by its id. Each holds an '
    'object with "reason", which says why in one sentence, and "score", a number from 0 to 1.\n'
    '- "reason": your view of the whole, in one or two sentences.',
    is_only_recorded=True,
)


class RubricEvaluator(JudgedEvaluator):
    """`rubric` gives each criterion by id. One unusable score makes the whole an error."""

    def __init__(
        self,
        name: str = "rubric",
        rubric: Mapping[str, str] | None = None,
        *,
        judge_llm: LLMConfig | None = None,
        threshold: float = 0.8,
        version: str = "v1",
        reason_language: str | None = None,
        llm: LLMConfig | None = None,
    ) -> None:
        super().__init__(name, threshold, version, judge_llm, llm, reason_language)
        self.rubric = _checked_rubric(rubric)

    def _policy(self) -> list[object]:
        return [RUBRIC.name, self.rubric]

    async def _judge(self, context: EvaluationContext) -> EvaluationResult:
        require_read(context)
        material = {side: channels(context, side) for side in ("input", "output")}
        scores, reasons, reason = await ask_for_scores(self.judge, RUBRIC, self.rubric, material)
        # In decimals, or 0.7 and 0.9 would come to just under a threshold of 0.8.
        mean = statistics.mean(Fraction(repr(score)) for score in scores.values())
        details = {
            "scores": scores,
            "reasons": {i: bounded_text(r, 500) for i, r in reasons.items()},
        }
        return EvaluationResult(float(mean), reason, {**note_on_input(context), **details})


class Marked(NamedTuple):
    scores: dict[str, float]
    reasons: dict[str, str]
    reason: str


async def ask_for_scores(
    judge: EvaluationJudge, task: Task, rubric: Mapping[str, str], material: object
) -> Marked:
    """A score and a reason for every criterion, or a `ModelError`."""
    # By id and not as a list, in which a model that is held to the schema can repeat an id.
    item = verdicts.closed_object(reason=verdicts.TEXT, score=verdicts.SCORE)
    every = verdicts.closed_object(**dict.fromkeys(rubric, item))
    schema = verdicts.closed_object(scores=every, reason=verdicts.TEXT)
    verdict = await judge.ask(task, schema, rubric, material)

    named = verdicts.field(verdict, "scores", dict)
    verdicts.require_known_once(list(named), rubric, "a criterion")
    if missing := [id for id in rubric if id not in named]:
        raise IdsMissingError(f"The reply leaves out {', '.join(missing)}.")
    reasons = {id: verdicts.field(named[id], "reason", str) for id in rubric}
    scores = {id: verdicts.score_in(named[id]) for id in rubric}
    return Marked(scores, reasons, verdicts.field(verdict, "reason", str))


def _checked_rubric(rubric: object) -> dict[str, str]:
    if not isinstance(rubric, Mapping):
        raise TypeError('rubric must map ids to criteria, as {"clear": "It is easy to follow."}.')
    if not 1 <= len(rubric) <= MAX_CRITERIA:
        raise ValueError(f"A rubric needs 1 to {MAX_CRITERIA} criteria, not {len(rubric)}.")
    for id, criterion in rubric.items():
        if not (isinstance(id, str) and id.strip() and len(id) <= MAX_ID_CHARS):
            raise ValueError(f"A criterion's id must be text of 1 to {MAX_ID_CHARS} characters.")
        if not (isinstance(criterion, str) and criterion.strip()):
            raise ValueError(f"The criterion {id!r} must be text that says what to judge.")
    return dict(rubric)
