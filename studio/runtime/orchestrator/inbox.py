"""The port that leads to the review inbox."""

from studio.runtime.orchestrator.hooks import Candidate, HumanReviewPort, ReviewDecision
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.verification.review.desk import current_desk


class ReviewInbox(HumanReviewPort):
    """Keeps the answer in the app's database, for Studio and `studio review`. It tells nobody."""

    sources = ("result_gate", "verification", "completion_gate")

    def review_id(self, candidate: Candidate) -> str:
        return current_desk().review_id(candidate.id)

    async def review(self, candidate: Candidate) -> ReviewDecision | None:
        if candidate.held is None:
            raise TypeError("ReviewInbox takes the Candidate that a workflow gave to its port.")
        desk, review_id = current_desk(), self.review_id(candidate)
        if (review := await desk.find(review_id)) is None:
            await desk.hold(review_id, candidate.held)
            return None
        if review.status == "withdrawn":
            raise TurnFailed("The answer's review was withdrawn.", code="REVIEW_WITHDRAWN")
        if review.decision is None:
            return None
        # Not being the first is no fault: the turn's checkpoints release it once, crash or not.
        await desk.take(review_id)
        return ReviewDecision(review.decision.approved, review.decision.text)
