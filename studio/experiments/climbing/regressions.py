"""The requests behind the findings, as rows for `studio cases import`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from studio.experiments.cases.importing.rows import MAX_ROWS
from studio.experiments.climbing.call import Call, digest
from studio.experiments.climbing.clusters import Cluster, Findings
from studio.runtime.bounded_json import bounded_text

_MARKS = ("…", "[truncated]", "[url]", "[base64]", " more]")
_REFERENCE_CHARS = 400


@dataclass(slots=True)
class Regressions:
    rows: list[dict[str, Any]] = field(default_factory=list)
    without_content: int = 0
    """Findings whose request wasn't recorded, so that no case can be made of them."""
    repeated: int = 0
    """Findings on a request that already has its row."""
    over_limit: int = 0
    """Findings past the rows that one import takes."""


def regressions_of(policies: Sequence[Findings]) -> Regressions:
    """One row a request, with its gravest finding. What to expect is for its reviewer to say."""
    found, seen = Regressions(), set[str]()
    clusters = (it for each in policies for it in each.clusters if it.key.kind != "error")
    for cluster in clusters:
        for call in cluster.calls:
            request = call.replay_request
            if not request or not (given := input_of(request)):
                found.without_content += 1
            elif (id := f"trace-{digest(given)}") in seen:
                found.repeated += 1
            elif len(seen) >= MAX_ROWS:
                found.over_limit += 1
            else:
                seen.add(id)
                provenance = _provenance(call, request["request"])
                finding = _finding(cluster, call, request["candidate"]["text"])
                found.rows.append(
                    {"id": id, "input": given, "provenance": provenance, "finding": finding}
                )
    return found


def input_of(replay_request: dict[str, Any]) -> str | dict[str, Any] | None:
    """What the user asked, as an orchestrator's Playground takes it."""
    text: str = replay_request["request"]["text"]
    if data := replay_request["request"]["data"]:
        return {"text": text, "data": data}
    # On its own, it would be read as the flow's fields.
    if text.lstrip().startswith("{"):
        return {"text": text}
    return text if text.strip() else None


def _provenance(call: Call, asked: dict[str, Any]) -> dict[str, str]:
    reference = f"verification event {bounded_text(call.reference, _REFERENCE_CHARS)}"
    provenance = {"source": "trace", "reference": reference}
    if asked["files"] or any(mark in str(asked) for mark in _MARKS):
        provenance["note"] = (
            "The input is the evaluator's copy, which lacks files, links or an end."
        )
    return provenance


def _finding(cluster: Cluster, call: Call, candidate: str) -> dict[str, Any]:
    return {
        "kind": cluster.key.kind,
        "cluster": cluster.id,
        "policy_id": call.policy_id,
        "agentic_program": call.program,
        "route_decision": call.route,
        "decision": call.decision,
        "failed_criteria": list(cluster.key.criteria),
        "should_pass": call.opinion and call.opinion.should_pass,
        "summary": call.summary,
        "candidate": candidate,
    }
