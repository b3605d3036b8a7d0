"""A run, a comparison and a gate as the JSON that commands print."""

from dataclasses import asdict
from typing import Any

from studio.experiments.comparing.gate import Gate
from studio.experiments.comparing.paired import Change, Comparison
from studio.experiments.comparing.words import case_result, conclusion
from studio.experiments.results import DatasetRun
from studio.experiments.summary import Measure, measures_of, overall


def run_json(run: DatasetRun) -> dict[str, Any]:
    """Its terms and figures, without each case's results."""
    plain = ("id", "name", "graph", "status", "started_at", "ended_at", "failure")
    whole = _measure_json(overall(run))
    del whole["name"]
    return {
        **{name: getattr(run, name) for name in plain},
        **whole,
        "population": asdict(run.population),
        "digests": {it: getattr(run, f"{it}_digest") for it in ("cases", "code", "policies")},
        "checks": [
            _measure_json(each) | {"policy_ids": list(run.policies.get(each.name, ()))}
            for each in measures_of(run)
        ],
    }


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "verdict": comparison.verdict,
        "reason": conclusion(comparison),
        "causes": list(map(asdict, comparison.causes)),
        "confidence": comparison.confidence,
        "checks": list(map(_change_json, comparison.changes)),
        "flipped": [
            {"case": it.case, "check": it.check, "kind": it.kind}
            | {"baseline": case_result(it.before), "candidate": case_result(it.after)}
            for it in comparison.flips
        ],
        "changed_files": comparison.changed_files,
        "baseline": run_json(comparison.baseline),
        "candidate": run_json(comparison.candidate),
    }


def gate_json(gate: Gate) -> dict[str, Any]:
    return {"passed": gate.passed, "conditions": list(map(asdict, gate.conditions))}


def _measure_json(measure: Measure) -> dict[str, Any]:
    figures = ("scored_cases", "pass_rate", "interval", "scored_share", "errors")
    return {
        "name": measure.name,
        **asdict(measure.total),
        **{name: getattr(measure, name) for name in figures},
    }


def _change_json(change: Change) -> dict[str, Any]:
    figures = ("name", "verdict", "note", "pairs", "delta", "interval", "interval_at_worst")
    return {
        **{name: getattr(change, name) for name in (*figures, "p_value")},
        **{"baseline": change.before, "candidate": change.after},
        **{kind: change.count(kind) for kind in ("gain", "loss", "dropped", "added")},
    }
