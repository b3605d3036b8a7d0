"""Finding the candidate that one attempt's verdict is about.

A node's output is only its last candidate, so nothing is taken for it without a matching digest.
"""

from contextlib import suppress
from dataclasses import replace

from pydantic import JsonValue, ValidationError

from studio.playground.records.labels.label import Judged
from studio.playground.records.labels.texts import as_json, in_words
from studio.playground.reviews.held_runs import reviews_of_run
from studio.playground.reviews.sources import Unusable
from studio.runtime.flow.harness.record import RECORDS
from studio.runtime.serving.parts import Content
from studio.runtime.verification.evidence import content_digest
from studio.runtime.verification.judgements import Judgement
from studio.runtime.verification.review.records import Held
from studio.workspace.project import Project


def with_candidate(project: Project, judged: Judged, harness: JsonValue = None) -> Judged:
    """`judged` comes with its node's output for an answer, and never leaves with a wrong one."""
    if at_a_gate := _in_workflow_state(judged):
        return at_a_gate
    with suppress(Unusable):
        for review in reviews_of_run(project, judged.run_id) if judged.run_id else ():
            if _candidate_of(review.held, judged) is not None:
                return as_held(judged, review.held)
    with suppress(ValidationError):
        if (kept := _among(RECORDS.validate_python(harness).attempts, judged)) is not None:
            return _answered(judged, kept)
    return _answered(judged, _if_judged(Content(judged.answer or ""), judged))


def as_held(judged: Judged, held: Held) -> Judged:
    """With the request, the candidate and the evidence of a review that has its attempt."""
    return replace(
        _answered(judged, _candidate_of(held, judged)),
        request=in_words(held.request),
        evidence=held.evidence,
        input=judged.input or as_json(held.request),
    )


def _in_workflow_state(judged: Judged) -> Judged | None:
    """A completion gate's step is given the whole turn."""
    if not (isinstance(judged.input, dict) and {"turn", "execution"} <= judged.input.keys()):
        return None
    # Most projects have no orchestrator, and needn't import one.
    from studio.runtime.orchestrator.state import read_work
    from studio.runtime.orchestrator.steps.evidence import evidence_texts

    try:
        work = read_work(judged.input)
    except ValueError:  # It was too large to record whole.
        return None
    if (candidate := _if_judged(work.execution.candidate, judged)) is None:
        return None
    return replace(
        _answered(judged, candidate),
        route=work.turn.route,
        request=in_words(work.turn.request),
        evidence=evidence_texts(work),
        input=as_json(work.turn.request),
    )


def _answered(judged: Judged, candidate: Content | None) -> Judged:
    if candidate is None:
        return replace(judged, answer=None, output=None)
    return replace(judged, answer=in_words(candidate), output=as_json(candidate))


def _candidate_of(held: Held, judged: Judged) -> Content | None:
    kept = _among(held.attempts, judged)
    return _if_judged(held.pending, judged) if kept is None else kept


def _among(attempts: tuple[Judgement, ...], judged: Judged) -> Content | None:
    same = (each for each in attempts if each.candidate_digest == judged.candidate_digest)
    return next((each.candidate for each in same if each.candidate is not None), None)


def _if_judged(content: Content | None, judged: Judged) -> Content | None:
    is_it = content is not None and content_digest(content) == judged.candidate_digest
    return content if is_it else None
