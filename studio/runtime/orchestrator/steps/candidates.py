"""The answer as it stands, and as the application's hooks are shown it."""

from copy import deepcopy

from studio.runtime.orchestrator.hooks import Candidate
from studio.runtime.orchestrator.state import Work
from studio.runtime.serving.parts import Content
from studio.runtime.verification.review.records import Held


def candidate_in(work: Work) -> Content:
    """With what reviewers have changed."""
    versions = (work.approved, work.released, work.execution.candidate)
    candidate = next((each for each in versions if each is not None), None)
    assert candidate is not None, "the execution has completed"
    return candidate


def shown(work: Work, held: Held | None = None, suffix: str = "") -> Candidate:
    """A copy, so that what a hook changes is not what was verified and will be sent."""
    content, memory, held = deepcopy((candidate_in(work), work.memory, held))
    return Candidate(
        id=work.turn.id + suffix,
        text=content.text,
        data=content.data,
        files=content.files,
        request=work.turn.request.text,
        route=work.turn.route,
        memory=memory,
        held=held,
    )


def misbehaved(hook: str, wanted: str, returned: object) -> TypeError:
    return TypeError(f"{hook} must return {wanted}, and returned a {type(returned).__name__}.")
