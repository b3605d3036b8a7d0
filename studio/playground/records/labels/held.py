"""The attempts of a held answer, as things to label. A served app's database may hold it."""

from dataclasses import replace

from studio.playground.records.labels.candidates import as_held
from studio.playground.records.labels.copies import Item, read_item
from studio.playground.records.labels.label import Judged
from studio.playground.records.labels.pools import targets_in_run
from studio.playground.records.labels.targets import OUTCOMES, HeldAttempt, Target, held_label_id
from studio.playground.records.labels.texts import within_limits
from studio.playground.reviews.queue import find_review
from studio.playground.reviews.sources import find_sources
from studio.runtime.verification.judgements import Judgement
from studio.runtime.verification.review.records import Review
from studio.workspace.errors import InvalidInput, NotFound
from studio.workspace.project import Project


def read_held_item(project: Project, wanted: HeldAttempt) -> Item:
    review = find_review(find_sources(project, wanted.database), wanted.review_id).review
    attempts = [each for each in review.held.attempts if each.attempt == wanted.attempt]
    if not attempts:
        raise NotFound(f"The review {review.id} has no attempt {wanted.attempt}.")
    for judgement in reversed(attempts):
        if label_id := held_label_id(review, judgement):
            if item := _in_its_run(project, review, label_id):
                return replace(item, judged=replace(item.judged, review_id=review.id))
            return Item(Target(label_id), None, within_limits(_copy(review, judgement)))
    raise InvalidInput(
        f"Attempt {wanted.attempt} has no judge's verdict under a policy, so it can't be right or "
        "wrong."
    )


def _in_its_run(project: Project, review: Review, label_id: str) -> Item | None:
    """A run's record also has the score's name, its route and its place in the queues."""
    if review.owner.run_id is None or not project.has_records:
        return None
    with project.database.session() as session:
        targets = targets_in_run(session, review.owner.run_id)
    return next((read_item(project, t) for _, t in targets if t.label_id == label_id), None)


def _copy(review: Review, judgement: Judgement) -> Judged:
    held = review.held
    is_verification = held.source in ("verification", "result_gate")
    judged = Judged(
        kind="verification" if is_verification else "attempt",
        source="playground" if review.owner.run_id else "production",
        name="verification" if is_verification else held.source,
        policy_id=judgement.policy_id or held.policy_id,
        policy_version=judgement.criteria_version,
        recorded_at=review.held_at,
        run_id=review.owner.run_id,
        review_id=review.id,
        node=held.place,
        attempt=judgement.attempt,
        candidate_digest=judgement.candidate_digest,
        outcome=OUTCOMES[judgement.verdict],
        verdict=judgement.verdict,
        score=judgement.score,
        threshold=judgement.threshold,
        judge_model=judgement.judge_model,
        reason=judgement.reason,
        criteria=judgement.criteria,
    )
    return as_held(judged, held)
