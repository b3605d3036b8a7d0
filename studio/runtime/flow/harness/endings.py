"""The words for each way in which a visit releases nothing. None of them quotes a candidate."""

from collections.abc import Sequence

from studio.runtime.bounded_json import bounded_text
from studio.runtime.flow.harness.gates import Blocked
from studio.runtime.flow.harness.policy import HarnessPolicy
from studio.runtime.flow.harness.record import HarnessStopped
from studio.runtime.verification.engine import Objection
from studio.runtime.verification.judgements import Judgement


def unaccepted(objection: Objection | None, last: Judgement) -> tuple[str, str, HarnessStopped]:
    """The reason's code, what a reviewer is told, and what is raised if nobody is asked."""
    if objection == "exhausted":
        tries = "its one attempt" if last.attempt == 1 else f"{last.attempt} attempts"
        said = f"The answer did not meet its criteria in {tries}."
        return "retries_exhausted", said, HarnessStopped(said, code="HARNESS_RETRIES_EXHAUSTED")
    stopped = HarnessStopped(
        f"The answer could not be judged ({last.code}), and was not released.",
        code="HARNESS_NOT_JUDGED",
    )
    if last.verdict == "bypassed":
        return "judge_bypassed", f"The judge gave no verdict. {last.reason}", stopped
    return "rule_failed", last.reason, stopped


def malformed(*, asks_for_tools: bool) -> tuple[str, str]:
    if asks_for_tools:
        return "tools_in_retry", "Call no more tools. Answer from what you have."
    return "empty_answer", "The answer was empty. Give one."


def awaiting_approval(tools: Sequence[str]) -> tuple[str, str]:
    named = bounded_text(", ".join(dict.fromkeys(tools)), 200)
    return "approval_required", f"It wants to call {named}, and needs approval first."


def blocked(refusal: Blocked) -> HarnessStopped:
    return HarnessStopped(f"A policy gate stopped it. {refusal.reason}", code="HARNESS_BLOCKED")


def no_rounds_left(policy: HarnessPolicy) -> HarnessStopped:
    message = f"The generator gave no answer in {policy.max_tool_rounds} rounds of tools."
    return HarnessStopped(message, code="HARNESS_TOOL_ROUND_LIMIT")


def rejected(*, is_call: bool) -> HarnessStopped:
    what = "call to a tool" if is_call else "answer"
    return HarnessStopped(f"A reviewer turned the {what} down.", code="REVIEW_REJECTED")


def withdrawn() -> HarnessStopped:
    return HarnessStopped("The review was withdrawn.", code="REVIEW_WITHDRAWN")


def approval_used(*, is_call: bool) -> HarnessStopped:
    if is_call:
        message = (
            "The approved call was begun before, and may have taken effect. It was not repeated."
        )
        return HarnessStopped(message, code="SIDE_EFFECT_UNCONFIRMED")
    return HarnessStopped("This answer has been released already.", code="REVIEW_ALREADY_RELEASED")


def edit_not_placed() -> HarnessStopped:
    message = "The reviewer's text no longer fits what the generator returned."
    return HarnessStopped(message, code="HARNESS_NOT_KEPT")


def nothing_to_release() -> HarnessStopped:
    message = "The approved answer is empty, so nothing was released."
    return HarnessStopped(message, code="HARNESS_RETRIES_EXHAUSTED")
