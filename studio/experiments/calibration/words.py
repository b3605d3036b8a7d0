"""A calibration's findings as sentences, for a terminal or a page."""

from studio.experiments.calibration.agreement import Confusion, Rate
from studio.experiments.calibration.order import Order
from studio.experiments.calibration.rescored import Rescoring
from studio.experiments.calibration.rollout import (
    GUIDE_LABELS_A_ROUTE,
    GUIDE_TURNS,
    LabelledRollout,
)
from studio.experiments.comparing.words import percent, rate_span
from studio.playground.records.figures import counted

UNSCORED = {
    "errored": "errored",
    "not_evaluated": "not evaluated",
    "unscorable": "can't be scored again",
    "not_reached": "not reached",
}


def rate(found: Rate, of: str = "") -> str:
    if not found.of:
        return f"unknown: no {of or 'labels'}"
    counts = f"{found.count:,} of {found.of:,} {of}".rstrip()
    return f"{percent(found.rate)} ({rate_span(found.interval)}), {counts}"


def kappa(confusion: Confusion) -> str:
    return "undefined" if confusion.kappa is None else _signed(confusion.kappa)


def kappa_note(confusion: Confusion) -> str:
    if interval := confusion.kappa_interval:
        return f"{_signed(interval.low)} to {_signed(interval.high)}"
    if not confusion.total:
        return "no labels"
    if confusion.kappa is None:
        return f"all {'passed' if confusion.passes else 'failed'}, and should"
    return "no interval"


def coverage(found: Rescoring) -> str:
    outcomes = found.outcomes
    parts = [f"{found.scored:,} of {counted(len(found.answers), 'answer')} scored again"]
    parts += [f"{outcomes[kind]:,} {word}" for kind, word in UNSCORED.items() if outcomes[kind]]
    if found.labelled_since:
        parts.append(f"{found.labelled_since:,} more labelled since")
    return ", ".join(parts) + "."


def flips(found: Rescoring) -> str:
    if not (flipped := found.flips):
        return "No verdict flipped."
    agreeing = sum(each.agrees for each in flipped)
    return (
        f"{counted(len(flipped), 'verdict')} flipped: {len(flipped) - agreeing:,} away from the "
        f"label, and {agreeing:,} to it."
    )


def order(found: Order) -> str:
    if found.answers < 2:
        return "Fewer than two answers have both scores, so there is no order to compare."
    if not (found.inversions or found.other_reversals or found.mended):
        return f"No two of the {found.answers:,} answers changed order."
    said = []
    if found.opposed:
        said.append(
            f"An answer that should pass ranks over one that should fail in "
            f"{found.in_order_now:,} of {counted(found.opposed, 'such pair')}, and did in "
            f"{found.in_order_before:,}: {found.inversions:,} lost that order, and "
            f"{found.mended:,} gained it."
        )
    if found.other_reversals:
        said.append(f"{counted(found.other_reversals, 'other pair')} changed places.")
    return " ".join(said)


def guide(found: LabelledRollout) -> str:
    aim = f"about {GUIDE_TURNS} turns and {GUIDE_LABELS_A_ROUTE} labels a route"
    if found.meets_guide:
        return f"That meets the guide for enforcing: {aim}."
    lacking = []
    if (turns := GUIDE_TURNS - found.whole.turns) > 0:
        lacking.append(counted(turns, "more turn"))
    if found.routes_short:
        lacking.append(f"more labels on {counted(found.routes_short, 'route')}")
    return f"Before enforcing, aim for {aim}: that takes {' and '.join(lacking)}."


def _signed(value: float) -> str:
    return f"{value:.2f}".replace("-0.00", "0.00").replace("-", "−")
