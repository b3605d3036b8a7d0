"""Fixing the terms of a verification, and refusing to go on under others."""

from dataclasses import replace

from studio.runtime.models.errors import RegistryError
from studio.runtime.orchestrator.plan import Plan
from studio.runtime.orchestrator.policy import VerificationLoop
from studio.runtime.orchestrator.state import VerifyCheckpoint, Work
from studio.runtime.orchestrator.steps.moves import Move, Run, logger
from studio.runtime.serving.turns import TurnFailed
from studio.runtime.verification.engine import Checked, Gated, Progress, Proposed, transition
from studio.runtime.verification.projection import content_digest


def awaits_verification(work: Work, plan: Plan) -> bool:
    """For a candidate whose verification has not begun."""
    return plan.policy is not None and plan.policy.covers(work.turn.program)


async def snapshot(work: Work, run: Run) -> Move:
    """A step of its own, so that the terms are on disk before the evaluator is called."""
    if work.verification is None:
        if not (policy := run.plan.policy) or not awaits_verification(work, run.plan):
            return Move("finalize", work)
        checkpoint = VerifyCheckpoint(
            policy_id=policy.policy_id,
            policy_digest=policy.digest,
            evaluator=policy.evaluator,
            progress=_before_the_judge(policy, Progress(), work),
        )
    else:
        _, checkpoint = reconciled(work, run.plan)
    target = await present_target(checkpoint, run.plan)
    checkpoint = replace(checkpoint, target=checkpoint.target or target)
    return Move("verify", replace(work, verification=checkpoint))


def reconciled(work: Work, plan: Plan) -> tuple[VerificationLoop, VerifyCheckpoint]:
    """The executor may be ahead of the checkpoint by the one revision that was asked of it."""
    checkpoint, execution, policy = work.verification, work.execution, plan.policy
    assert checkpoint, "the verification has begun"
    if policy is None or policy.digest != checkpoint.policy_digest:
        raise drift("VERIFICATION_POLICY_DRIFT", "The verification policy")
    progress = checkpoint.progress
    if execution.candidate is not None and execution.status == "completed":
        found = (execution.revisions, content_digest(execution.candidate))
        if found == (progress.revisions, progress.candidate_digest):
            return policy, checkpoint
        if progress.stage == "revise" and execution.revisions == progress.revisions + 1:
            return policy, replace(checkpoint, progress=_before_the_judge(policy, progress, work))
    raise drift("VERIFICATION_CANDIDATE_DRIFT", "The stored answer")


def require_still_accepted(work: Work, plan: Plan) -> None:
    """Nothing is judged again, so another policy matters only to an answer that did not pass."""
    assert work.verification, "the verification has ended"
    progress, candidate = work.verification.progress, work.execution.candidate
    if candidate is None or content_digest(candidate) != progress.candidate_digest:
        raise drift("VERIFICATION_CANDIDATE_DRIFT", "The stored answer")
    is_enforced = plan.policy and plan.policy.rules.blocking and awaits_verification(work, plan)
    if progress.objection and is_enforced and not progress.is_decided:
        raise drift("VERIFICATION_POLICY_DRIFT", "The verification policy")


async def present_target(checkpoint: VerifyCheckpoint, plan: Plan) -> str | None:
    """None while the registry can't say, which is no drift."""
    try:
        target = await plan.agents[checkpoint.evaluator].address()
    except (RegistryError, TimeoutError, ValueError) as error:
        logger.error("The evaluator %s has no address: %r", checkpoint.evaluator, error)
        return None
    if checkpoint.target and checkpoint.target.rstrip("/") != target.rstrip("/"):
        raise drift("VERIFICATION_TARGET_DRIFT", "The evaluator")
    return target


def _before_the_judge(policy: VerificationLoop, progress: Progress, work: Work) -> Progress:
    """This loop sets no structural check or gate: its controller can't finish with nothing."""
    execution = work.execution
    assert execution.candidate, "the executor has completed"
    proposed = Proposed(content_digest(execution.candidate), revisable=not execution.side_effects)
    for finding in (proposed, Checked(), Gated()):
        progress = transition(policy.rules, progress, finding)
    return progress


def drift(code: str, what: str) -> TurnFailed:
    return TurnFailed(
        f"{what} changed while this answer was being verified, so it was not released.",
        code=code,
    )
