"""Asking each of a policy's judges about one right answer and one wrong answer."""

from types import ModuleType

from studio.playground.protocol import Ended, Tried
from studio.playground.worker.channel import Send
from studio.playground.worker.code import ProjectCode
from studio.playground.worker.listening import listening, score_of
from studio.runtime.evaluation import (
    EvaluationContext,
    EvaluationJudge,
    EvaluationResult,
    Evaluator,
    evaluate,
)
from studio.runtime.tracing import EvaluationReport

_QUESTION = "How many days are there in a week?"
_ANSWERS = {"A right answer": "A week has seven days.", "A wrong answer": "A week has twelve days."}


class _Probe(Evaluator):
    def __init__(self, name: str, judge: EvaluationJudge) -> None:
        super().__init__(name)
        self._judge = judge

    async def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        asked = {"question": _QUESTION, "answer": _ANSWERS[self.name]}
        return await self._judge.score(criteria="The answer is correct.", input=asked)


async def try_judges(policy: ModuleType | None, code: ProjectCode, send: Send) -> Ended:
    """A score's `node` lists the evaluators that ask its judge."""
    reports: list[EvaluationReport] = []
    with listening(reports.append):
        for index, (judge, refs) in enumerate(_judges_in(policy)):
            probes = [_Probe(name, judge) for name in _ANSWERS]
            await evaluate(None, using=probes, on_error="record")
            send(
                Tried(index, tuple(score_of(each, (", ".join(refs), 1), code) for each in reports))
            )
            reports.clear()
    return Ended("completed")


def _judges_in(policy: ModuleType | None) -> list[tuple[EvaluationJudge, list[str]]]:
    found: list[tuple[EvaluationJudge, list[str]]] = []
    for ref, value in vars(policy).items() if policy else ():
        judge = getattr(value, "judge", None) if isinstance(value, Evaluator) else value
        if isinstance(judge, EvaluationJudge):
            if not any(known.config == judge.config for known, _ in found):
                found.append((judge, []))
            next(refs for known, refs in found if known.config == judge.config).append(ref)
    return found or [(EvaluationJudge(), [])]
