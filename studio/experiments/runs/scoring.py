"""From what a flow did with a case to its result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from studio.experiments.cases.case import Case
from studio.experiments.results import Check, Repeat
from studio.experiments.runs.conduct import Conduct, Visit
from studio.experiments.runs.episodes import check_invariants
from studio.experiments.runs.findings import MAX_REASON, Finding, Kind
from studio.experiments.runs.paths import check_paths, kinds_of, paths_of
from studio.experiments.runs.patterns import Patterns
from studio.experiments.runs.values import quoted
from studio.playground.protocol import Failure, Score
from studio.playground.records.attempts import GATE, attempted
from studio.runtime.bounded_json import bounded_text

MAX_ANSWER = 4_000
"""The run's own record has all of it."""


def expected_kinds(document: Mapping[str, Any]) -> list[Kind]:
    return ["invariants"] if "episode" in document else kinds_of(paths_of(document))


def score_repeat(case: Case, repetition: int, conduct: Conduct, patterns: Patterns) -> Repeat:
    if episode := case.document.get("episode"):
        findings = [check_invariants(episode, conduct)]
    else:
        findings = check_paths(paths_of(case.document), conduct, patterns)
    scores = _final(conduct.scores)
    return Repeat(
        case=case.key,
        repetition=repetition,
        status=cast(Any, conduct.status),
        checks=(*(each.as_check() for each in findings), *map(_check_of, scores)),
        answer=conduct.answer[:MAX_ANSWER],
        failure=bounded_text(failure_of(conduct), MAX_REASON),
        first_failing_node=_first_failing_node(conduct, findings, scores),
    )


def failure_of(conduct: Conduct) -> str:
    if call := conduct.diverged_at:
        return f"The case has no output for {call.tool} with {quoted(call.parameters)} here."
    failure = conduct.last.ended.failure
    return located(failure) if failure else ""


def located(failure: Failure) -> str:
    place = f"{failure.place.file}:{failure.place.line}: " if failure.place else ""
    return f"{place}{failure.message} {failure.cause}".rstrip()


def _final(scores: Sequence[Score]) -> list[Score]:
    """Less the verdicts on attempts that a later one took the place of."""
    kept: list[Score] = []
    later: dict[tuple[object, ...], int] = {}
    for score in reversed(scores):
        if attempt := attempted(score.details):
            # Each of a gate's attempts is a visit of its own, and each turn counts from the start.
            place = (score.name,) if score.name == GATE else (score.name, score.node, score.visit)
            is_revised = later.get(place, attempt.number) > attempt.number
            later[place] = attempt.number
            if is_revised:
                continue
        kept.append(score)
    return kept[::-1]


def _check_of(score: Score) -> Check:
    reason = located(score.failure) if score.failure else score.reason or ""
    return Check(
        name=score.name,
        outcome=score.outcome,
        policy_id=score.policy_id,
        node=score.node,
        score=score.score,
        reason=bounded_text(reason, MAX_REASON),
        error_code=score.error_code,
    )


def _first_failing_node(
    conduct: Conduct, findings: Sequence[Finding], scores: Sequence[Score]
) -> str | None:
    failed = [each for each in findings if each.outcome == "failed"]
    keys = [
        *((score.node, score.visit) for score in scores if score.outcome == "failed"),
        *(each.visit for each in failed if each.visit),
    ]
    blamed = [conduct.visits[key] for key in keys if key in conduct.visits]
    if conduct.status == "failed":
        blamed += _raisers(conduct)
    if not blamed and failed:
        blamed += _answerer(conduct)
    # Of those that never ended, the inner one began last.
    first = min(blamed, key=lambda visit: (visit.rank, -visit.start.time), default=None)
    return first.start.node if first else None


def _raisers(conduct: Conduct) -> list[Visit]:
    """A node that raised and was tried again has got over it."""
    latest = {visit.start.node: visit for visit in conduct.visits.values() if visit.end}
    raised = [it for it in conduct.visits.values() if it.status == "failed"]
    lasting = [it for it in raised if latest[it.start.node].status != "completed"]
    return lasting or raised or conduct.open_visits


def _answerer(conduct: Conduct) -> list[Visit]:
    ended = sorted((it for it in conduct.visits.values() if it.end), key=lambda it: it.rank)
    if conduct.status != "completed":
        return [it for it in reversed(ended) if it.status == "interrupted"][:2][-1:]
    answer = conduct.last.ended.answer
    wrote = (it for it in ended if answer and it.end and answer in _texts(it.end.output))
    return [first] if (first := next(wrote, None)) else ended[-1:]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
