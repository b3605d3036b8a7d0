"""Rates, changes and verdicts as people read them, in a terminal, a report or a page."""

from studio.experiments.comparing.paired import Comparison
from studio.experiments.statistics import Interval
from studio.experiments.summary import Tally
from studio.playground.records.figures import counted


def percent(rate: float | None, bar: float | None = None) -> str:
    """With decimals where none would show it on the wrong side of `bar`, or as all or none."""
    if rate is None:
        return "–"
    for digits in range(7):
        shown = round(rate, digits + 2)
        is_clear = shown not in (0, 1) or shown == rate
        if is_clear and (bar is None or (shown >= bar) == (rate >= bar)):
            break
    return f"{shown * 100:.{digits}f}%"


def exact_percent(share: float) -> str:
    """For what the user set, which rounding would misquote."""
    return f"{share * 100:.10g}%"


def confidence(level: float) -> str:
    return exact_percent(round(level, 4))


def points(change: float | None) -> str:
    if change is None:
        return "–"
    return f"{change * 100:+.1f}".replace("-", "−") if change else "0.0"


def span(interval: Interval | None) -> str:
    return f"{points(interval.low)} to {points(interval.high)}" if interval else "–"


def rate_span(interval: Interval | None) -> str:
    return f"{percent(interval.low)} to {percent(interval.high)}" if interval else "–"


def case_result(tally: Tally) -> str:
    """One case under one check."""
    counts = {
        "passed": tally.passed,
        "failed": tally.failed,
        "errored": tally.errored,
        "not evaluated": tally.not_evaluated - tally.not_reached,
        "not reached": tally.not_reached,
    }
    present = {word: count for word, count in counts.items() if count}
    if len(present) == 1:
        return next(iter(present))
    return ", ".join(f"{count} {word}" for word, count in present.items())


def conclusion(comparison: Comparison) -> str:
    """What follows the verdict: its grounds, and what it leaves out."""
    if comparison.causes:
        return " ".join(cause.message for cause in comparison.causes)
    said = [
        f"{verdict.capitalize()} on {', '.join(names)}."
        for verdict in ("worse", "better")
        if (names := [each.name for each in comparison.changes if each.verdict == verdict])
    ]
    if said and comparison.verdict == "inconclusive":
        said.append("But another check lost too many of its verdicts.")
    cases = counted(len(comparison.baseline.cases), "case")
    notes = [f"{each.name}: {each.note}" for each in comparison.changes if each.note]
    if not said and any(flip.kind in ("gain", "loss") for flip in comparison.flips):
        said = [f"On {cases}, what changed could be chance{', or missing verdicts' * bool(notes)}."]
    elif not said:
        is_whole = not (notes or comparison.flips)
        said = [f"No result changed on {cases}." if is_whole else "No paired verdict changed."]
    return " ".join([*said, *notes])
