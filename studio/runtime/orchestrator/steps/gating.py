"""The completion gate's steps. Each finds one thing out, and the engine says what follows."""

import asyncio
import time
from dataclasses import replace

from studio.runtime.orchestrator.completion.gate import CompletionGate, Hook
from studio.runtime.orchestrator.completion.hooks import (
    Completion,
    CompletionVerdict,
    Continue,
    Revise,
    Strengthen,
)
from studio.runtime.orchestrator.completion.judging import Hearing, NoOpinion
from studio.runtime.orchestrator.completion.question import Opinion, Question
from studio.runtime.orchestrator.completion.records import record_decision
from studio.runtime.orchestrator.completion.structure import faults_in
from studio.runtime.orchestrator.completion.termination import TerminationReason
from studio.runtime.orchestrator.completion.verdict import (
    HOOK_ERROR,
    escalation_of,
    feedback_of,
    judgement_of,
    verdict_of,
)
from studio.runtime.orchestrator.controller import generator_of
from studio.runtime.orchestrator.state import Fault, GateCheckpoint, Work
from studio.runtime.orchestrator.steps.candidates import candidate_in, misbehaved, shown
from studio.runtime.orchestrator.steps.controlling import observations_of
from studio.runtime.orchestrator.steps.evidence import evidence_texts, in_words, without_secrets
from studio.runtime.orchestrator.steps.limits import is_spent, seconds_left
from studio.runtime.orchestrator.steps.moves import Move, Run, logger
from studio.runtime.orchestrator.steps.snapshots import drift
from studio.runtime.orchestrator.tools import without_bytes
from studio.runtime.serving.threads import called
from studio.runtime.verification.engine import (
    Checked,
    Gated,
    Judged,
    PostVerified,
    Proposed,
    Stopped,
    Unjudged,
    transition,
)
from studio.runtime.verification.evidence import content_digest
from studio.runtime.verification.scoring import record_judgement

SCORE_NAME = "completion_gate"

_ACTIONS = {
    "accept": PostVerified("accept"),
    "revise": PostVerified("revise"),
    "escalate": PostVerified("escalate"),
}


class _BrokenHook(Exception):
    """It has been logged."""


async def pre_verify(work: Work, run: Run) -> Move:
    gate, before = _terms(work, run)
    state = GateCheckpoint(
        termination=before.termination or TerminationReason.NATURAL,
        digest=gate.digest,
        progress=transition(gate.rules, before.progress, Proposed(_digest(work))),
        requirements=tuple(gate.requirements),
        faults=faults_in(work.execution, gate),
    )
    try:
        more = await _heard("pre_verify", gate.pre_verify, work, run, state)
    except _BrokenHook:
        fault = Fault(HOOK_ERROR, "The pre_verify hook failed.", is_repairable=False)
        state = replace(state, faults=(*state.faults, fault))
    else:
        if isinstance(more, Strengthen):
            requirements = tuple(dict.fromkeys([*state.requirements, *more.requirements]))
            faults = (*state.faults, *map(Fault, more.rubric_misses))
            state = replace(state, requirements=requirements, faults=faults)
    checked = Checked(not state.faults, all(each.is_repairable for each in state.faults))
    progress = transition(gate.rules, state.progress, checked)
    if progress.stage == "gates":
        progress = transition(gate.rules, progress, Gated())
        return Move("judge", replace(work, gate=replace(state, progress=progress)))
    hearing = Hearing(gate, generator_of(run.program(work).executor))
    return await _concluded(work, run, replace(state, progress=progress), hearing, None, 0.0)


async def judge(work: Work, run: Run) -> Move:
    gate, state = _terms(work, run)
    bounds, began = run.program(work).executor, time.perf_counter()
    hearing = Hearing(gate, generator_of(bounds))
    seconds = min(gate.judge_timeout_seconds, seconds_left(bounds, work.execution))
    found: Opinion | NoOpinion
    if seconds <= 0:
        found = NoOpinion("time_limit", "The program's max_seconds left no time for the judge.")
    elif is_spent(bounds, work.execution):
        found = NoOpinion("cost_limit", "The program's max_cost left nothing for the judge.")
    else:
        question = Question(
            request=without_secrets(work.turn.request),
            answer=in_words(candidate_in(work)),
            termination_reason=str(state.termination),
            evidence=evidence_texts(work),
            requirements=state.requirements,
        )
        found = await hearing.opinion(question, seconds, is_personal=_is_personal(work, run))
    finding: Judged | Unjudged = Unjudged()
    if isinstance(found, Opinion):
        finding = Judged("pass" if not found.misses else "revise" if found.retryable else "review")
    state = replace(state, progress=transition(gate.rules, state.progress, finding))
    return await _concluded(work, run, state, hearing, found, time.perf_counter() - began)


async def post_verify(work: Work, run: Run) -> Move:
    gate, state = _terms(work, run)
    try:
        said = await _heard("post_verify", gate.post_verify, work, run, state)
    except _BrokenHook:
        said, state = "escalate", replace(state, escalation=HOOK_ERROR)
    if isinstance(said, Revise):
        state = replace(state, instructions=(said.instruction,))
        said = "revise"
    finding = _ACTIONS[said] if isinstance(said, str) else PostVerified()
    state = replace(state, progress=transition(gate.rules, state.progress, finding))
    if state.progress.stage == "stop":
        return Move("stop", replace(work, gate=state))
    return _escalated(work, state)


async def stop(work: Work, run: Run) -> Move:
    gate, state = _terms(work, run)
    rules = gate.rules
    try:
        said = await _heard("stop", gate.stop, work, run, state)
        finding = Stopped(continues=said is not None)
        if isinstance(said, Continue):
            state = replace(state, instructions=(*state.instructions, said.instruction))
    except _BrokenHook:
        # It may have wanted more, and nobody knows what: that is an objection with no remedy.
        finding, rules = Stopped(continues=True), replace(rules, max_revisions=0)
        state = replace(state, escalation=HOOK_ERROR)
    state = replace(state, progress=transition(rules, state.progress, finding))
    if state.progress.stage == "accept":
        record_decision(work, state, "accept", evidence_texts(work))
        return Move("finalize", replace(work, gate=state))
    return _revised(work, state) if state.progress.stage == "revise" else _escalated(work, state)


def _terms(work: Work, run: Run) -> tuple[CompletionGate, GateCheckpoint]:
    """A turn is never verified partly under one gate and partly under another."""
    gate, state = run.gate(work), work.gate
    assert state, "the turn was sent to the gate"
    if gate is None or state.digest not in ("", gate.digest):
        raise drift("VERIFICATION_POLICY_DRIFT", "The completion gate")
    is_new = state.progress.stage in ("candidate", "revise")
    if not is_new and state.progress.candidate_digest != _digest(work):
        raise drift("VERIFICATION_CANDIDATE_DRIFT", "The stored answer")
    return gate, state


def _digest(work: Work) -> str:
    return content_digest(candidate_in(work))


def _is_personal(work: Work, run: Run) -> bool:
    """The results are read too, for a source that was listed after it was called."""
    sources = [each.call.source for each in work.execution.observations if each.call]
    sources += [each.source for each in work.memory.committed]
    listed = run.plan.personal_sources
    return work.has_personal_source or any(each.partition(":")[2] in listed for each in sources)


async def _heard(name: str, hook: Hook, work: Work, run: Run, state: GateCheckpoint) -> object:
    """Its reply, if it is one that this hook may give."""
    if not callable(hook):
        return None
    assert state.termination, "a candidate has one"
    completion = Completion(
        candidate=shown(work),
        termination_reason=state.termination,
        attempt=state.progress.revisions + 1,
        observations=observations_of(work.execution),
        verdict=state.verdict,
    )
    try:
        async with asyncio.timeout(run.program(work).executor.timeout_seconds):
            return _checked_reply(name, await called(hook, completion))
    except Exception:
        logger.exception("The completion gate's %s hook failed.", name)
        raise _BrokenHook from None


def _checked_reply(name: str, reply: object) -> object:
    if name == "post_verify" and isinstance(reply, str) and reply.lower() in _ACTIONS:
        return reply.lower()
    kind, wanted = {
        "pre_verify": (Strengthen, "Strengthen(...) or None"),
        "post_verify": (Revise, '"accept", "revise", Revise(...), "escalate" or None'),
        "stop": (Continue, "Continue(...) or None"),
    }[name]
    if reply is None or isinstance(reply, kind):
        return reply
    raise misbehaved(name, wanted, reply)


async def _concluded(
    work: Work,
    run: Run,
    state: GateCheckpoint,
    hearing: Hearing,
    found: Opinion | NoOpinion | None,
    seconds: float,
) -> Move:
    state = replace(state, verdict=verdict_of(state.faults, found))
    judgement = replace(
        judgement_of(state, found),
        policy_id=await hearing.policy_id(run.program(work).hooks_digest),
        judge_model=hearing.model,
        self_judged=hearing.self_judged,
        candidate=without_bytes(candidate_in(work)),
    )
    record_judgement(SCORE_NAME, judgement, seconds, [each.read() for each in hearing.watch.calls])
    return Move("post_verify", replace(work, gate=state, attempts=(*work.attempts, judgement)))


def _revised(work: Work, state: GateCheckpoint) -> Move:
    record_decision(work, state, "revise", evidence_texts(work))
    *earlier, last = work.attempts
    verdict = state.verdict or CompletionVerdict(passed=False)
    corrections = filter(None, ["" if verdict.passed else verdict.reflection, *state.instructions])
    return Move(
        "control",
        replace(
            work,
            gate=replace(state, termination=None),
            execution=work.execution.again(feedback_of(state)),
            attempts=(*earlier, replace(last, corrections=tuple(corrections))),
            memory=work.memory.withdraw_answer(),
        ),
    )


def _escalated(work: Work, state: GateCheckpoint) -> Move:
    assert state.progress.stage == "hold", "a gate holds every objection"
    state = replace(state, escalation=escalation_of(state), pending_text=candidate_in(work).text)
    record_decision(work, state, "escalate", evidence_texts(work))
    return Move("hold", replace(work, gate=state))
