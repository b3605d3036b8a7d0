"""A round's figures as JSON. They have ids, counts and codes, and none of the events' content."""

import hashlib
from collections import Counter
from dataclasses import asdict
from typing import Any, get_args

from studio.experiments.climbing.clusters import DISAGREEMENTS, KINDS, Cluster, Findings
from studio.experiments.climbing.replayed import Replayed
from studio.experiments.climbing.round import Round
from studio.experiments.statistics import rate_interval
from studio.runtime.verification.event import EventDecision

FORMAT = "flow-eval-studio hill climb"
VERSION = 1
LISTED_EVENTS = 100

_LEFT_OUT = ("no_request", "needs_files", "repeated", "over_limit")


def metrics_of(round: Round) -> dict[str, Any]:
    reading, prompt, cases = round.reading, round.prompt, round.regressions
    return {
        "format": FORMAT,
        "version": VERSION,
        "target_agent": round.target_agent,
        "current_version": round.current_version,
        "input": {
            "sources": reading.sources,
            "events": len(reading.calls),
            "flattened": sum(call.is_flattened for call in reading.calls),
            "duplicates": reading.duplicates,
            "skipped": reading.skipped,
            "other_policies": reading.other_policies.total(),
            "damaged": reading.damaged,
            "damage": list(map(asdict, reading.first_damage)),
        },
        "policies": list(map(_policy, round.policies)),
        "patch": {
            "policy_id": round.policies[0].policy_id,
            "prompt": prompt.name,
            "prompt_sha256": prompt.text and hashlib.sha256(prompt.text.encode()).hexdigest(),
            "notes": [
                {"text": note.text, "clusters": [each.id for each in note.clusters]}
                for note in round.notes
            ],
        },
        "regression_cases": {
            "rows": len(cases.rows),
            "without_content": cases.without_content,
            "repeated": cases.repeated,
            "over_limit": cases.over_limit,
        },
        "replay": round.endpoints
        and {
            "role": round.endpoints.role,
            "baseline_url": round.endpoints.baseline.target,
            "candidate_url": round.endpoints.candidate.target,
            "policies": list(map(_replay, round.replays)),
        },
    }


def _policy(findings: Findings) -> dict[str, Any]:
    decisions, verdicts = findings.decisions, findings.verdicts
    return {
        "policy_id": findings.policy_id,
        "events": len(findings.calls),
        "decisions": {name: decisions[name] for name in get_args(EventDecision)},
        "pass_rate": decisions["pass"] / verdicts if verdicts else None,
        "pass_rate_interval": rate_interval(decisions["pass"], verdicts),
        "error_rate": decisions["error"] / len(findings.calls),
        "labelled": findings.labelled,
        "disagreements": findings.count(*DISAGREEMENTS),
        "findings": {kind: findings.count(kind) for kind in KINDS},
        "failed_criteria": findings.failed_criteria,
        "clusters": list(map(_cluster, findings.clusters)),
    }


def _cluster(cluster: Cluster) -> dict[str, Any]:
    return {
        "id": cluster.id,
        "kind": cluster.key.kind,
        "agentic_program": cluster.key.program,
        "route_decision": cluster.key.route,
        "failed_criteria": cluster.key.criteria,
        "error_code": cluster.key.error_code or None,
        "count": len(cluster.calls),
        "events": [call.reference for call in cluster.calls[:LISTED_EVENTS]],
    }


def _replay(result: Replayed) -> dict[str, Any]:
    def side(name: str, successes: int) -> dict[str, Any]:
        outcomes = Counter(reply.outcome for reply in result.replies(name))
        counts = dict(sorted(outcomes.items()))
        return {"successes": successes, "outcomes": counts, "errors": result.errors(name)}

    return {
        "policy_id": result.plan.policy_id,
        "verdict": result.verdict,
        "note": result.note,
        "sent": len(result.pairs),
        "left_out": {why: result.plan.left_out[why] for why in _LEFT_OUT},
        "scored": result.scored,
        "baseline": side("baseline", result.baseline_successes),
        "candidate": side("candidate", result.candidate_successes),
        "gained": result.gained,
        "lost": result.lost,
        "delta": result.delta,
        "interval": result.interval,
        "confidence": result.confidence,
        "p_value": result.p_value,
        "requests": [
            {
                "event": pair.request.calls[0].reference,
                "baseline": {"outcome": pair.baseline.outcome, "code": pair.baseline.code},
                "candidate": {"outcome": pair.candidate.outcome, "code": pair.candidate.code},
            }
            for pair in result.pairs
        ],
    }
