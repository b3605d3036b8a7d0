"""Calibrations as JSON. Fields may be added."""

from dataclasses import asdict
from datetime import UTC, datetime

from studio.experiments.calibration.agreement import Confusion, Rate
from studio.experiments.calibration.order import Order
from studio.experiments.calibration.report import Calibration
from studio.experiments.calibration.rescored import Answer, Rescoring
from studio.experiments.calibration.rollout import (
    GUIDE_LABELS_A_ROUTE,
    GUIDE_TURNS,
    LabelledRollout,
    Route,
)
from studio.experiments.calibration.threshold import Suggestion
from studio.playground.records.verification.ratings import SAYS

_Json = dict[str, object]


def calibration_json(found: Calibration) -> _Json:
    policy, rescoring = found.policy, found.rescoring
    return {
        "policy_id": policy.id,
        "name": policy.name,
        "node": policy.node or None,
        "judge_model": found.judge,
        "threshold": policy.latest.threshold,
        "labels": found.labels,
        **_figures(found.confusion),
        "unjudged": {"labels": found.unjudged.of, "right": found.unjudged.count},
        **_suggested(found.suggestion),
        "warnings": list(map(asdict, found.cautions)),
        "change": found.change and asdict(found.change),
        "needs_rescoring": found.needs_rescoring,
        "why_not_rescorable": found.obstacle,
        "rescoring": rescoring
        and _rescoring(rescoring) | {"is_outdated": bool(found.change_since_rescoring)},
    }


def rollout_json(found: LabelledRollout) -> _Json:
    return {
        **_labelled(found.whole),
        "hand_picked_labels": found.hand_picked,
        "routes": [
            {"route": each.name, "turns": each.turns, "has_enough_labels": each.has_enough}
            | _labelled(each)
            for each in found.routes
        ],
        "guide": {
            "turns": GUIDE_TURNS,
            "labels_per_route": GUIDE_LABELS_A_ROUTE,
            "is_met": found.meets_guide,
        },
        "revisions": {"turns": found.revised_turns, "rated": found.ratings.total()}
        | {says: found.ratings[says] for says in SAYS},
    }


def _labelled(route: Route) -> _Json:
    rates = ("needless_revise", "needless_review", "wrong_passes")
    return {"labels": route.labels} | {name: _rate(getattr(route, name)) for name in rates}


def _rate(rate: Rate) -> _Json:
    return {"rate": rate.rate, "interval": rate.interval, "count": rate.count, "of": rate.of}


def _figures(confusion: Confusion) -> _Json:
    rates = ("agreement", "false_pass_rate", "wrong_passes", "false_fail_rate", "wrong_fails")
    return {
        "confusion": asdict(confusion),
        "kappa": confusion.kappa,
        "kappa_interval": confusion.kappa_interval,
        **{name: _rate(getattr(confusion, name)) for name in rates},
    }


def _suggested(suggestion: Suggestion | None) -> _Json:
    return {
        "suggested_threshold": suggestion and suggestion.threshold,
        "suggestion": suggestion and asdict(suggestion),
    }


def _rescoring(found: Rescoring) -> _Json:
    new, outcomes = found.policy, found.outcomes
    return {
        "policy_id": new.policy_id,
        "judge_model": new.judge_model,
        "threshold": new.threshold,
        "rescored_at": datetime.fromtimestamp(new.rescored_at, UTC).isoformat(),
        "scored": found.scored,
        **{n: outcomes[n] for n in ("errored", "not_evaluated", "unscorable", "not_reached")},
        "labelled_since": found.labelled_since,
        "before": _figures(found.before),
        "after": _figures(found.after),
        **_suggested(found.suggestion),
        "flipped": [each.labelled.label.id for each in found.flips],
        "order": _order(found.order),
        "answers": list(map(_answer, found.answers.values())),
    }


def _order(order: Order) -> _Json:
    return {
        "answers": order.answers,
        "opposed_pairs": order.opposed,
        "in_order_before": order.in_order_before,
        "in_order_now": order.in_order_now,
        "inversions": order.inversions,
        "other_reversals": order.other_reversals,
        "pairs": [
            {
                "was_higher": each.was_higher.label_id,
                "was_lower": each.was_lower.label_id,
                "is_inversion": each.is_inversion,
            }
            for each in order.pairs
        ],
    }


def _answer(answer: Answer) -> _Json:
    judged, now = answer.labelled.judged, answer.now
    return {
        "label_id": answer.labelled.label.id,
        "should_pass": answer.labelled.should_pass,
        "answer": judged.answer,
        "before": {"outcome": judged.outcome, "score": judged.score},
        "after": {"outcome": now.outcome, "score": now.score, "reason": now.reason},
    }
