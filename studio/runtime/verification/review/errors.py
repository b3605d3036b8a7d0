"""Why a decision was not recorded. Each message is written for the reviewer."""


class ReviewError(Exception):
    pass


class UnknownReview(ReviewError):
    pass


class AlreadyDecided(ReviewError):
    """Someone else came first, or the review was withdrawn."""


class InvalidDecision(ReviewError):
    pass
