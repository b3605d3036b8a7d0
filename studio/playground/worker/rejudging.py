"""Putting a label's candidate before a harness's rules and judge. Its gates aren't asked."""

import time
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from studio.playground.protocol import Copy
from studio.playground.worker.code import RunProblem
from studio.playground.worker.copies import revived
from studio.runtime.evaluation.errors import EvaluationError
from studio.runtime.flow.harness import endings
from studio.runtime.flow.harness.drafts import Draft
from studio.runtime.flow.harness.evidence import chosen_evidence
from studio.runtime.flow.harness.judging import Examiner
from studio.runtime.flow.harness.metering import Meter
from studio.runtime.flow.harness.node import HarnessNode
from studio.runtime.flow.harness.policy import HarnessPolicy
from studio.runtime.flow.harness.record import HarnessStopped
from studio.runtime.flow.harness.requests import Request
from studio.runtime.flow.harness.visit import SCORE_NAME
from studio.runtime.serving.parts import checked_content
from studio.runtime.tracing.spans import observe
from studio.runtime.verification.projection import content_digest
from studio.runtime.verification.scoring import record_judgement


async def judge_again(graph: Any, copy: Copy) -> None:
    """The verdict is recorded as an attempt's would be."""
    policy = _harness_at(graph, copy.node).policy
    request = _request(policy, copy)
    draft, examiner = _draft(policy, request, copy), Examiner(policy, Meter(()))
    with observe("harness.judge"):
        began = time.perf_counter()
        judgement = await examiner.blank(1, content_digest(draft.content), draft)
        if draft.content:
            evidence = await _evidence(policy, request, draft, copy)
            judgement = await examiner.judged(judgement, draft, evidence)
        else:
            code, fault = endings.malformed(asks_for_tools=False)
            judgement = replace(judgement, code=code, reason=fault)
        record_judgement(SCORE_NAME, judgement, time.perf_counter() - began, examiner.calls)


def _harness_at(graph: Any, path: str) -> HarnessNode:
    found = graph
    for name in path.split("/"):
        found = getattr(getattr(found, "nodes", {}).get(name), "bound", None)
        # A node that also has evaluators is wrapped for them.
        while not isinstance(found, HarnessNode) and len(inner := getattr(found, "deps", [])) == 1:
            (found,) = inner
    if not isinstance(found, HarnessNode):
        raise RunProblem("node_not_found", f"Once the flow is built, {path!r} is no harness node.")
    return found


def _request(policy: HarnessPolicy, copy: Copy) -> Request:
    state = revived(copy.input)
    if isinstance(state, dict) and state.keys() == {"text", "data", "files"}:
        # A served app's review has the request, and no state.
        key, text = policy.input_key or "messages", state["text"]
        state = {
            key: [HumanMessage(text)] if key == "messages" else text,
            "input_data": state["data"],
        }
    try:
        return Request(state, policy.input_key)
    except HarnessStopped:
        message = "Its input has no request where the harness now looks for one."
        raise RunProblem("state_not_kept", message) from None


def _draft(policy: HarnessPolicy, request: Request, copy: Copy) -> Draft:
    """The copy has the candidate, and not the rest of the update that it came in."""
    candidate: Any = copy.output
    content = checked_content(candidate["text"], candidate["data"], candidate["files"])
    value = content.data[0] if len(content.data) == 1 and not content.text else content.text
    key = policy.output_key or request.chat_key
    update = {key: [AIMessage(content.text)] if key == request.chat_key else value}
    context = replace(
        request.context,
        output=update,
        output_text=content.text,
        output_data=content.data,
        output_files=content.files,
    )
    return Draft(update, content, value, context, key)


async def _evidence(
    policy: HarnessPolicy, request: Request, draft: Draft, copy: Copy
) -> dict[str, str] | EvaluationError:
    """What the first judge saw, else what today's settings find in the node's input."""
    if copy.evidence and (policy.evidence_key or policy.evidence):
        return copy.evidence
    try:
        found: dict[str, str] | EvaluationError = await chosen_evidence(policy, request, draft, ())
    except EvaluationError as error:
        found = error
    if policy.evidence_key is None or (found and isinstance(found, dict)):
        return found
    if copy.evidence is None:
        raise RunProblem("state_not_kept", "Its copy doesn't have the evidence that the judge saw.")
    return {}
