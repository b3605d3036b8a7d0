"""One visit to a harness node: each finding goes to the engine, which says what comes next."""

import time
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from studio.runtime.evaluation.errors import EvaluationError
from studio.runtime.flow.harness import endings
from studio.runtime.flow.harness.drafts import Draft
from studio.runtime.flow.harness.evidence import chosen_evidence
from studio.runtime.flow.harness.gates import Blocked, needs_approval
from studio.runtime.flow.harness.generating import Generation
from studio.runtime.flow.harness.holding import Holds, Kept, Standing
from studio.runtime.flow.harness.judging import Examiner
from studio.runtime.flow.harness.metering import Meter
from studio.runtime.flow.harness.policy import HarnessPolicy
from studio.runtime.flow.harness.record import HarnessRecord, HarnessStopped, Status
from studio.runtime.flow.harness.requests import Request
from studio.runtime.flow.harness.wording import updated
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.tracing.spans import observe, record_output
from studio.runtime.verification.engine import (
    Checked,
    Decided,
    Finding,
    Gated,
    Judged,
    Progress,
    Proposed,
    Rules,
    Unjudged,
    transition,
)
from studio.runtime.verification.judgements import Judgement
from studio.runtime.verification.projection import content_digest
from studio.runtime.verification.review.records import Held, HeldEvidence, Review
from studio.runtime.verification.scoring import record_judgement

SCORE_NAME = "harness"


@dataclass(frozen=True, slots=True)
class Released:
    update: Any


@dataclass(frozen=True, slots=True)
class Waiting:
    review_id: str


class Visit:
    def __init__(
        self,
        policy: HarnessPolicy,
        place: str,
        request: Request,
        generation: Generation,
        meter: Meter,
        holds: Holds | None,
    ) -> None:
        self._policy = policy
        self._place = place
        self._request = request
        self._generation = generation
        self._drafts = generation.drafts
        self._meter = meter
        self._holds = holds
        self._examiner = Examiner(policy, meter)
        self._progress = Progress()
        self._record = HarnessRecord()
        self._evidence: dict[str, str] = {}

    @property
    def record(self) -> HarnessRecord:
        usage = self._meter.usage
        spent = [(each.by_judge, each.input_tokens + each.output_tokens) for each in usage]
        return replace(
            self._record,
            quality_retries=self._progress.revisions,
            transport_retries=self._meter.transport_retries,
            generator_tokens=sum(tokens for by_judge, tokens in spent if not by_judge),
            judge_tokens=sum(tokens for by_judge, tokens in spent if by_judge),
            tokens_estimated=any(each.is_estimated for each in usage),
        )

    async def run(self) -> Released | Waiting:
        """Raise `HarnessStopped` if it ends with nothing to release."""
        try:
            review = await self._holds.latest() if self._holds else None
            end = await self._after(review) if review else None
            while end is None:
                end = await self._attempt()
            return end
        except Blocked as refusal:
            self._report(Gated(allowed=False))
            self._stop("blocked", refusal.code, endings.blocked(refusal))

    async def _attempt(self) -> Released | Waiting | None:
        """None if there is more to generate."""
        with observe("harness.generate"):
            draft = await self._generation.draft()
        # The flow's own tool node leads back to a new visit, which would start the count again.
        if draft.tool_calls and (self._generation.has_tools or not self._record.attempts):
            return await self._tool_round(draft, is_approved=False)
        with observe("harness.judge", input=self._request.content.text):
            record_output(draft.value)
            judgement = await self._verify(draft)
        stage, objection = self._progress.stage, self._progress.objection
        if stage == "revise":
            return None
        if stage == "accept":
            return self._release(
                draft.update, "bypassed" if objection else "passed", judgement.code
            )
        reason, explanation, stopped = endings.unaccepted(objection, judgement)
        if stage == "fail":
            self._stop("exhausted" if objection == "exhausted" else "failed", reason, stopped)
        return await self._hold(draft, draft.content, reason, explanation)

    async def _verify(self, draft: Draft) -> Judgement:
        began, digest = time.perf_counter(), content_digest(draft.content)
        judgement = await self._examiner.blank(len(self._record.attempts) + 1, digest, draft)
        self._report(Proposed(digest))
        self._report(Checked(sound=bool(draft.content), repairable=True))
        try:
            if draft.content:
                self._require_allowed(draft)
                self._report(Gated())
                judgement = await self._examiner.judged(judgement, draft, await self._gather(draft))
                self._report_verdict(judgement)
                corrections = self._examiner.corrections(judgement)
            else:
                code, fault = endings.malformed(asks_for_tools=bool(draft.tool_calls))
                judgement, corrections = replace(judgement, code=code, reason=fault), {"": fault}
        except Blocked as refusal:
            blocked = replace(
                judgement, verdict="blocked", code=refusal.code, reason=refusal.reason
            )
            self._note(blocked, began)
            raise
        if self._progress.stage == "revise":
            self._generation.corrections |= corrections
            judgement = replace(judgement, corrections=tuple(self._generation.corrections.values()))
        self._note(judgement, began)
        return judgement

    def _report_verdict(self, judgement: Judgement) -> None:
        if judgement.verdict in ("passed", "failed"):
            self._report(Judged("pass" if judgement.verdict == "passed" else "revise"))
        elif judgement.verdict == "bypassed":
            self._report(Unjudged())
        else:
            # Passing through is for a judge that is away, and not for a rule that is broken.
            self._report(Unjudged(), replace(self._policy.rules, passes_unjudged=False))

    async def _gather(self, draft: Draft) -> dict[str, str] | EvaluationError:
        generation, self._evidence = self._generation, {}
        own = [*generation.transcript, *generation.inner_messages]
        try:
            self._evidence = await chosen_evidence(self._policy, self._request, draft, own)
        except EvaluationError as error:
            return error
        return self._evidence

    async def _tool_round(self, draft: Draft, *, is_approved: bool) -> Released | Waiting | None:
        names = [str(call.get("name")) for call in draft.tool_calls]
        for name in names:
            self._meter.admit_tool(name, is_approved=True)
        if self._generation.has_tools and self._record.tool_rounds >= self._policy.max_tool_rounds:
            self._stop("failed", "tool_round_limit", endings.no_rounds_left(self._policy))
        if not is_approved and any(needs_approval(self._policy.gates, name) for name in names):
            calls = [{"name": it.get("name"), "args": it.get("args")} for it in draft.tool_calls]
            pending = checked_content("", calls)
            return await self._hold(draft, pending, *endings.awaiting_approval(names))
        self._record = replace(self._record, tool_rounds=self._record.tool_rounds + 1)
        if not self._generation.has_tools:
            return self._release(self._drafts.only_the_calls(draft), "tools_requested")
        with observe("harness.tools", metadata={"tools": names}):
            await self._generation.call_tools(draft, names if is_approved else ())
        return None

    async def _hold(self, draft: Draft, pending: Content, reason: str, explanation: str) -> Waiting:
        assert self._holds, "a policy that can hold has them"
        review_id, attempts = self._holds.next_id, self._record.attempts
        is_call = self._progress.stage != "hold"
        ids = (*self._record.review_ids, review_id)
        self._record = replace(self._record, status="held", reason=reason, review_ids=ids)
        held = Held(
            source="harness",
            kind="tool_call" if is_call else "answer",
            place=self._place,
            reason=reason,
            explanation=explanation,
            policy_id=attempts[-1].policy_id if attempts else "",
            request=self._request.content,
            pending=pending,
            is_editable=not is_call and self._drafts.edited(draft, "…") is not None,
            attempts=attempts,
            evidence=tuple(HeldEvidence(*each) for each in self._evidence.items()),
        )
        standing = Standing(
            record=self.record,
            progress=self._progress,
            usage=tuple(self._meter.usage),
            corrections=self._generation.corrections,
            key=draft.key,
            has_message=draft.message is not None,
        )
        kept = Kept(standing, self._generation.transcript, draft.update)
        await self._holds.hold(held, kept)
        return Waiting(review_id)

    async def _after(self, review: Review) -> Released | Waiting | None:
        """Go on from where an earlier pass began to wait. It generates nothing by itself."""
        assert self._holds, "it found the review"
        if review.status == "withdrawn":
            self._stop("failed", "review_withdrawn", endings.withdrawn())
        draft = self._restored(await self._holds.kept(review))
        if (decision := review.decision) is None:
            return Waiting(review.id)
        is_first, is_call = await self._holds.take(review), review.held.kind == "tool_call"
        if not decision.approved:
            self._report(Gated(allowed=False) if is_call else Decided(approved=False))
            self._stop("rejected", "review_rejected", endings.rejected(is_call=is_call))
        if not is_first and (is_call or not self._holds.has_one_runner):
            self._stop("failed", "approval_used", endings.approval_used(is_call=is_call))
        if is_call:
            return await self._tool_round(draft, is_approved=True)
        if decision.text is not None:
            if (edited := self._drafts.edited(draft, decision.text)) is None:
                self._stop("failed", "edit_not_placed", endings.edit_not_placed())
            draft, self._record = edited, replace(self._record, was_edited=True)
        if draft.tool_calls or not draft.content:
            self._stop("failed", "nothing_to_release", endings.nothing_to_release())
        self._require_allowed(draft)
        self._report(Decided(approved=True))
        return self._release(draft.update, "approved", review.held.reason)

    def _restored(self, kept: Kept) -> Draft:
        standing = kept.standing
        self._record, self._progress = standing.record, standing.progress
        self._meter.settled = list(standing.usage)
        self._meter.retries = standing.record.transport_retries
        self._generation.corrections = dict(standing.corrections)
        self._generation.transcript = list(kept.transcript)
        return self._drafts.read(kept.update, standing.key, has_message=standing.has_message)

    def _require_allowed(self, draft: Draft) -> None:
        for gate in self._policy.gates:
            gate.check_answer(draft.content, draft.value)

    def _report(self, finding: Finding, rules: Rules | None = None) -> None:
        self._progress = transition(rules or self._policy.rules, self._progress, finding)
        stages = (*self._record.transitions, self._progress.stage)
        self._record = replace(self._record, transitions=stages)

    def _note(self, judgement: Judgement, began: float) -> None:
        self._record = replace(self._record, attempts=(*self._record.attempts, judgement))
        record_judgement(SCORE_NAME, judgement, time.perf_counter() - began, self._examiner.calls)

    def _release(self, update: Any, status: Status, reason: str = "") -> Released:
        assert self._progress.stage == "accept" or status == "tools_requested", "by the engine"
        self._record = replace(self._record, status=status, reason=reason)
        if key := self._policy.record_key:
            update = updated(update, {key: self.record.without_content().as_json()})
        return Released(update)

    def _stop(self, status: Status, reason: str, stopped: HarnessStopped) -> NoReturn:
        self._record = replace(self._record, status=status, reason=reason)
        raise stopped

    def note_failure(self, stopped: HarnessStopped) -> None:
        """For one that came from below, and so has not set the record's end."""
        if self._record.status == "held" or not self._record.reason:
            reason = stopped.code.removeprefix("HARNESS_").lower()
            self._record = replace(self._record, status="failed", reason=reason)
        stopped.record = self.record.without_content().as_json()
