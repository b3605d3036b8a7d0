"""Sending the same recorded requests to a baseline and a candidate."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from studio.experiments.climbing.call import Call, digest
from studio.experiments.climbing.clusters import Findings
from studio.experiments.climbing.regressions import input_of
from studio.runtime.bounded_json import bounded_text
from studio.runtime.evaluation.outputs import AgentCallResult
from studio.runtime.serving.call_errors import (
    AgentCallError,
    AgentFailedError,
    AgentTimeoutError,
    AgentUnavailableError,
)
from studio.runtime.serving.client import AgentClient
from studio.runtime.verification.adapter import INVALID_REQUEST
from studio.runtime.verification.decision import VerificationDecision
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.request import MAX_TEXT_CHARS
from studio.runtime.verification.scrubbing import scrubbed

Role: TypeAlias = Literal["orchestrator", "evaluator"]
Outcome: TypeAlias = Literal[
    "released", "rejected_again", "stopped", "asked", "pass", "revise", "review", "error"
]

_KEPT_CHARS = 500
_STOPS = {
    "VERIFICATION_EXHAUSTED",
    "VERIFICATION_REVIEW_REQUIRED",
    "VERIFICATION_REVISION_TOOL_BLOCKED",
    "VERIFICATION_REVISION_UNSAFE",
    "RESULT_REJECTED",
    "RESULT_REVIEW_REQUIRED",
    "REVIEW_REJECTED",
    "OUTPUT_BLOCKED",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoints:
    baseline: AgentClient
    candidate: AgentClient
    role: Role = "orchestrator"
    limit: int = 50
    concurrency: int = 4
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Taken out of whatever an endpoint says."""


@dataclass(frozen=True, slots=True)
class Request:
    id: str
    calls: tuple[Call, ...]
    """All that recorded it, those with a label first. It is sent once."""


@dataclass(frozen=True, slots=True)
class Plan:
    """What is to be replayed for one policy."""

    policy_id: str
    requests: tuple[Request, ...]
    left_out: Counter[str]
    """Events that have `no_request`, `needs_files` or are `repeated`; requests `over_limit`."""


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Outcome
    code: str | None = None
    text: str = ""


@dataclass(frozen=True, slots=True)
class Pair:
    request: Request
    baseline: Reply
    candidate: Reply


def plans_for(policies: Sequence[Findings], role: Role, limit: int) -> list[Plan]:
    """Passes are replayed too, or a candidate that breaks them would go unseen."""
    plans = []
    for findings in policies:
        plans.append(_plan(findings, role, limit))
        limit -= len(plans[-1].requests)
    return plans


def replay(
    requests: Sequence[Request], endpoints: Endpoints, on_reply: Callable[[], None] = lambda: None
) -> list[Pair]:
    """Each call is a new conversation, and none is tried again: it may have had its effects."""

    async def all_pairs() -> list[Pair]:
        slots = asyncio.Semaphore(endpoints.concurrency)

        async def ask(client: AgentClient, request: Request) -> Reply:
            async with slots:
                reply = await _reply(client, request, endpoints.role)
            on_reply()
            code = reply.code and _kept(reply.code, endpoints.secrets)
            return Reply(reply.outcome, code, _kept(reply.text, endpoints.secrets))

        # Side by side, so that a provider's bad minute falls on both.
        clients = endpoints.baseline, endpoints.candidate
        replies = await asyncio.gather(*(ask(it, each) for each in requests for it in clients))
        return list(map(Pair, requests, replies[::2], replies[1::2]))

    return asyncio.run(all_pairs())


def _plan(findings: Findings, role: Role, limit: int) -> Plan:
    left_out: Counter[str] = Counter()
    recorded = defaultdict(list)
    for call in sorted(findings.calls, key=lambda call: call.opinion is None):
        request = call.replay_request
        if request and role == "orchestrator" and request["request"]["files"]:
            left_out["needs_files"] += 1
        elif request and (sent := request if role == "evaluator" else input_of(request)):
            recorded[digest(sent)].append(call)
        else:
            left_out["no_request"] += 1
    # A digest's order is as good as random. Only a label can tell which evaluator is right.
    requests = [Request(id, tuple(recorded[id])) for id in sorted(recorded)]
    if role == "evaluator":
        requests.sort(key=lambda request: request.calls[0].opinion is None)
    left_out["repeated"] = sum(len(request.calls) - 1 for request in requests)
    left_out["over_limit"] = len(requests[limit:])
    return Plan(findings.policy_id, tuple(requests[:limit]), left_out)


async def _reply(client: AgentClient, request: Request, role: Role) -> Reply:
    recorded: dict[str, Any] = request.calls[0].replay_request or {}
    try:
        if role == "evaluator":
            return _verdict(await client.call(data=recorded))
        asked = recorded["request"]
        return _answer(await client.call(asked["text"], data=asked["data"]), request)
    except AgentFailedError as error:
        if role == "orchestrator" and error.code in _STOPS:
            return Reply("stopped", error.code)
        return Reply("error", error.code or "FAILED", str(error))
    except AgentTimeoutError as error:
        return Reply("error", "TIMEOUT", str(error))
    except AgentUnavailableError as error:
        return Reply("error", "UNAVAILABLE", str(error))
    except AgentCallError as error:
        return Reply("error", "REFUSED", str(error))


def _verdict(result: AgentCallResult) -> Reply:
    if result.input_required or result.files or len(result.data_parts) != 1:
        return Reply(
            "error", "NO_DECISION", f"The reply is no decision part. {result.text}".strip()
        )
    try:
        decision = VerificationDecision.from_dict(result.data_parts[0])
    except VerificationContractError as error:
        return Reply("error", "NO_DECISION", str(error))
    return Reply(decision.decision, text=decision.summary)


def _answer(result: AgentCallResult, request: Request) -> Reply:
    if result.text == INVALID_REQUEST:
        return Reply("error", "IS_EVALUATOR", "It is an evaluator. Add --replay-as evaluator.")
    if result.input_required:
        is_held = any(part.get("code") == "REVIEW_PENDING" for part in result.data_parts)
        return Reply("stopped", "REVIEW_PENDING") if is_held else Reply("asked", text=result.text)
    rejected = (call for call in request.calls if call.opinion and not call.opinion.should_pass)
    texts = {asked["candidate"]["text"] for call in rejected if (asked := call.replay_request)}
    # The record is the evaluator's copy, without links and cut to length.
    is_rejected = bool(result.text) and scrubbed(result.text, MAX_TEXT_CHARS).text in texts
    return Reply("rejected_again" if is_rejected else "released", text=result.text)


def _kept(text: str, secrets: Sequence[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[token]")
    return bounded_text(text, _KEPT_CHARS)
