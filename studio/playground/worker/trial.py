"""Scoring recorded visits again, through the same code that scores a node."""

import asyncio
from collections.abc import Sequence
from contextvars import ContextVar
from functools import lru_cache
from types import ModuleType

from studio.playground.protocol import Ended, Sample, Score, Tried, VisitKey
from studio.playground.worker.channel import Send
from studio.playground.worker.code import ProjectCode, RunProblem
from studio.playground.worker.journal import Began, Returned, read_journal
from studio.playground.worker.listening import listening, score_of
from studio.playground.worker.packing import Lost, Packed, unpack
from studio.runtime.evaluation.automatic import checked_scoring
from studio.runtime.flow.scoring import Visit
from studio.runtime.tracing import EvaluationReport

AT_ONCE = 4

_reports: ContextVar[list[EvaluationReport]] = ContextVar("reports")


async def try_policy(
    policy: ModuleType, samples: Sequence[Sample], code: ProjectCode, send: Send
) -> Ended:
    waiting = iter(enumerate(samples))

    async def work() -> None:
        for index, sample in waiting:
            try:
                send(Tried(index, await _scores(policy, sample, code)))
            except RunProblem as problem:
                send(Tried(index, (), problem.failure.message))

    with listening(lambda report: _reports.get([]).append(report)):
        await asyncio.gather(*(work() for _ in range(AT_ONCE)))
    return Ended("completed")


async def _scores(policy: ModuleType, sample: Sample, code: ProjectCode) -> tuple[Score, ...]:
    packed = _visits_in(sample.journal).get(sample.visit)
    if packed is None:
        raise RunProblem("state_not_kept", "The node returned no output of its own.")
    given, output = unpack("input", packed[0]), unpack("output", packed[1])
    for value in (given, output):
        if isinstance(value, Lost):
            raise RunProblem("state_not_kept", f"The {value.name} {value.reason}.")
    evaluators = [getattr(policy, ref) for ref in sample.refs if hasattr(policy, ref)]
    scoring = checked_scoring(
        evaluators, sample.timeout_seconds, sample.when, sample.input_key, sample.output_key
    )
    reports: list[EvaluationReport] = []
    _reports.set(reports)
    with Visit(scoring, sample.visit[0], given) as visit, visit.current():
        await visit.ascore(output)
    return tuple(score_of(report, sample.visit, code) for report in reports)


@lru_cache(maxsize=1)
def _visits_in(journal: str) -> dict[VisitKey, tuple[Packed, Packed]]:
    inputs, visits = {}, {}
    for entry in read_journal(journal):
        if isinstance(entry, Began):
            inputs[entry.visit] = entry.input
        elif isinstance(entry, Returned):
            visits[entry.visit] = (inputs[entry.visit], entry.output)
    return visits
